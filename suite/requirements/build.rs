//! `include_dir!` cannot tell cargo that a new file in the folder needs a new build.

fn main() {
    println!("cargo::rerun-if-changed=areas");
}

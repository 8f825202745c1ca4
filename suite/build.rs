//! rstest wraps its cases in `#[cfg(test)]`. The scenarios are the product, so they are in every build.

fn main() {
    println!("cargo::rustc-cfg=test");
    // A new folder is a new area.
    println!("cargo::rerun-if-changed=src");
}

//! rstest wraps its cases in `#[cfg(test)]`. The scenarios are the product, so they are in every build.

fn main() {
    println!("cargo::rustc-cfg=test");
    println!("cargo::rerun-if-changed=build.rs");
}

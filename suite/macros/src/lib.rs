//! rstest hands its cases to an attribute, and only a procedural macro can be an attribute with arguments.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Registers an rstest case with the runner: `#[test_attr(scenario(proves = ["SUS-01"]))]`.
///
/// After `proves` may follow, in this order:
/// - `kinds = Kind::is_job`: it runs once for each kind of which this holds, and takes `kind: Kind`;
/// - `inputs = inputs`: with `kinds`, a function from a kind to its `Inputs`; it takes `input: Input`;
/// - `needs = [MultiKueue]`: features, besides those that the kinds of its objects imply;
/// - `alone = [Controller]`: what it cannot share: `Controller`, `Worker1` or `Worker2`;
/// - `profile = CollectionOff`: the configuration of the manager's controller;
/// - `waives = [StartedOnlyWhenAdmitted: "why"]`: invariants that it breaks on purpose.
#[proc_macro_attribute]
pub fn scenario(arguments: TokenStream, function: TokenStream) -> TokenStream {
    let arguments = TokenStream::from(TokenTree::from(Group::new(Delimiter::Parenthesis, arguments)));
    let input = Group::new(Delimiter::Brace, [arguments, function].into_iter().collect());
    let register: TokenStream = "::harness::register!".parse().expect("this is a path");
    register.into_iter().chain([input.into()]).collect()
}

/// Declares a module for each folder in the calling package's `src`, so that a new area needs no line of its own.
#[proc_macro]
pub fn areas(_: TokenStream) -> TokenStream {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo names the package's folder");
    let entries =
        std::fs::read_dir(std::path::Path::new(&package).join("src")).expect("a package has sources");
    let folders = entries.flatten().filter(|entry| entry.path().join("mod.rs").exists());
    let mut modules: Vec<_> =
        folders.map(|folder| format!("mod {};", folder.file_name().display())).collect();
    modules.sort();
    modules.concat().parse().expect("an area's folder is named like a module")
}

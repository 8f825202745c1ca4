//! rstest hands its cases to an attribute, and only a procedural macro can be an attribute with arguments.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Registers an rstest case with the runner: `#[test_attr(scenario(proves = ["SUS-01"]))]`.
///
/// After `proves` may follow, in this order:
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

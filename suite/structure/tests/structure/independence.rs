//! The ways in which code under `controllers/` could get into a crate under `suite/`.

use std::collections::{BTreeSet, VecDeque};
use std::fs;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::workspace::{DependencyKind, Package, Workspace, rust_files};

const SUITE: &str = "suite";
const CONTROLLERS: &str = "controllers";

pub fn violations(workspace: &Workspace) -> Vec<String> {
    let suite = workspace.root.join(SUITE);
    let packages = workspace.packages.iter().filter(|package| package.manifest_path.starts_with(&suite));
    let mut found: Vec<_> = packages.filter_map(|package| dependency_chain(workspace, package)).collect();
    for file in rust_files(&suite) {
        for (line, path) in inclusions(fs::read_to_string(&file).unwrap().parse().unwrap()) {
            // Wherever the path starts, it must climb to the root of the workspace to leave the suite.
            let path = path.rsplit("../").next().unwrap();
            if path.split('/').next() == Some(CONTROLLERS) && workspace.root.join(path).exists() {
                found.push(format!("{} includes {path}", workspace.position(&file, line)));
            }
        }
    }
    found
}

/// The shortest chain of normal and build dependencies that leads to a crate of the controllers.
fn dependency_chain(workspace: &Workspace, start: &Package) -> Option<String> {
    let mut reached = BTreeSet::new();
    let mut chains = VecDeque::from([(start, start.name.clone())]);
    while let Some((package, chain)) = chains.pop_front() {
        for dependency in package.dependencies.iter().filter(|it| it.kind != Some(DependencyKind::Dev)) {
            let Some(folder) = dependency.path.as_deref().filter(|&it| reached.insert(it)) else { continue };
            let chain = format!("{chain} -> {}", dependency.name);
            if folder.starts_with(workspace.root.join(CONTROLLERS)) {
                return Some(chain);
            }
            let next = workspace.packages.iter().find(|it| it.manifest_path.parent() == Some(folder));
            chains.extend(next.map(|next| (next, chain)));
        }
    }
    None
}

/// The line and the path of each `#[path]` and `include!`, also inside macros.
fn inclusions(tokens: TokenStream) -> Vec<(usize, String)> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let includes = match &tokens[..index] {
            [.., TokenTree::Ident(name), TokenTree::Punct(_)] if name == "include" => true,
            [.., TokenTree::Punct(sign)]
                if sign.as_char() == '#' && group.delimiter() == Delimiter::Bracket =>
            {
                leaves(group.stream()).iter().any(|it| matches!(it, TokenTree::Ident(name) if name == "path"))
            }
            _ => false,
        };
        if includes {
            let strings = leaves(group.stream()).into_iter().map(|it| syn::parse2::<syn::LitStr>(it.into()));
            found.push((group.span().start().line, strings.flatten().map(|it| it.value()).collect()));
        } else {
            found.extend(inclusions(group.stream()));
        }
    }
    found
}

fn leaves(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) => leaves(group.stream()),
        leaf => vec![leaf],
    };
    tokens.into_iter().flat_map(open).collect()
}

mod tests {
    use super::*;

    /// The violations of a suite with this in its manifest and in its source. The crate `shared` uses `api`.
    fn violations_with(manifest: &str, source: &str) -> Vec<String> {
        let package = |name: &str, rest: &str| format!("[package]\nname = '{name}'\n{rest}");
        let (_folder, workspace) = Workspace::of_files(&[
            ("Cargo.toml", "[workspace]\nmembers = ['suite', 'shared', 'controllers/api']"),
            ("controllers/api/Cargo.toml", &package("api", "")),
            ("controllers/api/src/lib.rs", ""),
            ("shared/Cargo.toml", &package("shared", "[dependencies]\napi.path = '../controllers/api'")),
            ("shared/src/lib.rs", ""),
            ("suite/Cargo.toml", &package("suite", manifest)),
            ("suite/src/lib.rs", source),
            ("suite/src/controllers/own.rs", ""),
        ]);
        violations(&workspace)
    }

    #[test]
    fn a_dependency_is_named_with_its_chain() {
        for (manifest, chain) in [
            ("[dependencies]\napi.path = '../controllers/api'", "suite -> api"),
            ("[dependencies]\nx = { package = 'api', path = '../controllers/api' }", "suite -> api"),
            ("[build-dependencies]\napi.path = '../controllers/api'", "suite -> api"),
            ("[target.'cfg(unix)'.dependencies]\nshared.path = '../shared'", "suite -> shared -> api"),
        ] {
            assert_eq!(violations_with(manifest, ""), [chain]);
        }
    }

    #[test]
    fn an_included_file_is_named() {
        for source in [
            r#"#[path = "../../controllers/api/src/lib.rs"] mod api;"#,
            r#"#[cfg_attr(unix, path = "../../controllers/api/src/lib.rs")] mod api;"#,
            r#"mod api { include!("../../controllers/api/src/lib.rs"); }"#,
            r#"include!(concat!(env!("CARGO_MANIFEST_DIR"), "/../controllers", "/api/src/lib.rs"));"#,
        ] {
            assert_eq!(
                violations_with("", source),
                ["suite/src/lib.rs:1 includes controllers/api/src/lib.rs"]
            );
        }
    }

    #[test]
    fn tests_may_use_the_controllers_and_the_suite_its_own_files() {
        let manifest = "[dev-dependencies]\napi.path = '../controllers/api'";
        assert_eq!(violations_with(manifest, r#"#[path = "controllers/own.rs"] mod own;"#), [""; 0]);
    }
}

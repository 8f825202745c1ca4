//! Cycles among the children of a module. A module counts with all that is below it, and may use its ancestors.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;

use crate::modules::Modules;
use crate::parse::Reference;
use crate::workspace::{TargetKind, Workspace};

/// From one module to a sibling.
type Edge<'a> = (&'a [String], &'a [String]);

/// Describes each cycle, with a reference for each of its edges.
pub fn in_workspace(workspace: &Workspace) -> Vec<String> {
    let mut found = Vec::new();
    for package in &workspace.packages {
        let products =
            package.targets.iter().filter(|target| !matches!(target.kind[..], [TargetKind::Other]));
        let folders: BTreeSet<_> = products.filter_map(|target| target.src_path.parent()).collect();
        for modules in folders.into_iter().map(Modules::read) {
            let edges = edges(&modules);
            for cycle in cycles(&edges.keys().copied().collect()) {
                let names: Vec<_> = cycle.iter().map(|(from, _)| from.join("::")).collect();
                let mut text = format!("{}: {} -> {}\n", package.name, names.join(" -> "), names[0]);
                for Reference { file, line, path, .. } in cycle.iter().map(|edge| edges[edge]) {
                    writeln!(text, "  {} uses {}", workspace.position(file, *line), path.join("::")).unwrap();
                }
                found.push(text);
            }
        }
    }
    found
}

/// Each edge, with the first reference that makes it.
fn edges(modules: &Modules) -> BTreeMap<Edge<'_>, &Reference> {
    let mut edges = BTreeMap::new();
    for (from, reference, to) in modules.dependencies() {
        if let Some(fork) = from.iter().zip(to).position(|(a, b)| a != b) {
            edges.entry((&from[..=fork], &to[..=fork])).or_insert(reference);
        }
    }
    edges
}

/// Short cycles that together hold every edge that is on any cycle.
fn cycles<'a>(edges: &BTreeSet<Edge<'a>>) -> Vec<Vec<Edge<'a>>> {
    let mut all: Vec<_> = edges.iter().filter_map(|&edge| shortest_cycle(edges, edge)).collect();
    all.sort_by_key(Vec::len);
    let mut named = BTreeSet::<Edge>::new();
    all.retain(|cycle| {
        let is_new = !named.contains(&cycle[0]);
        if is_new {
            named.extend(cycle);
        }
        is_new
    });
    all
}

fn shortest_cycle<'a>(edges: &BTreeSet<Edge<'a>>, first: Edge<'a>) -> Option<Vec<Edge<'a>>> {
    let mut reached = BTreeSet::from([first.1]);
    let mut paths = VecDeque::from([vec![first]]);
    while let Some(path) = paths.pop_front() {
        let (_, end) = *path.last()?;
        if end == first.0 {
            return Some(path);
        }
        let onward = edges.iter().filter(|(from, to)| *from == end && reached.insert(to));
        paths.extend(onward.map(|&edge| [&path[..], &[edge]].concat()));
    }
    None
}

mod tests {
    use super::*;

    /// The cycles of a crate in which `a` uses `b`, and which has these files too.
    fn cycles_with(files: &[(&str, &str)]) -> String {
        let manifest = "[package]\nname = 'it'\nedition = '2024'\n[workspace]";
        let a = "use crate::b::B;\npub struct A;";
        let base = [("Cargo.toml", manifest), ("src/lib.rs", ""), ("src/a.rs", a), ("src/b.rs", "")];
        let (_folder, workspace) = Workspace::of_files(&[&base, files].concat());
        in_workspace(&workspace).concat()
    }

    #[test]
    fn a_cycle_is_named_with_a_line_for_each_edge() {
        let found =
            cycles_with(&[("src/b.rs", "use crate::c::C;"), ("src/c/mod.rs", "\n\nuse super::a::A;")]);
        let expected = [
            "it: a -> b -> c -> a",
            "  src/a.rs:1 uses crate::b::B",
            "  src/b.rs:1 uses crate::c::C",
            "  src/c/mod.rs:3 uses super::a::A",
        ];
        assert_eq!(found.lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_cycle_is_found_at_any_level() {
        let found = cycles_with(&[
            ("src/b/x.rs", "use super::y::Y;"),
            ("src/b/y.rs", "mod inner { use crate::b; fn f(_: b::x::X) {} }"),
        ]);
        assert!(found.starts_with("it: b::x -> b::y -> b::x\n"), "{found}");
    }

    #[test]
    fn every_way_to_name_an_item_makes_an_edge() {
        for (root, b) in [
            ("", "use crate::{a::{self}};"),
            ("", "use crate::a::*;"),
            ("", "fn f() { use crate::a::A as _; }"),
            ("", "fn f() -> Vec<super::a::A> {}"),
            ("", "fn f() { println!(\"{}\", [crate::a::f::<u8>()]); }"),
            ("", "m! { use crate::{b::B, a::A}; }"),
            ("", "macro_rules! m { () => { $crate::a::A } }"),
            ("", "#[case(crate::a::A)] fn f() {}"),
            ("", "#[cfg(not(test))] use crate::a::A;"),
            ("", "mod inner { use super::super::a::A; }"),
            ("pub use a::A;", "use crate::A;"),
            ("pub use a::A as Renamed;", "use crate::Renamed;"),
            ("pub use a::*;", "use crate::A;"),
            ("use a::A;", "use super::*; fn f(_: A) {}"),
            ("pub use a::defined_by_a_macro;", "use crate::defined_by_a_macro;"),
            ("pub mod prelude { pub use crate::a::*; }", "use crate::prelude::*; fn f(_: A) {}"),
        ] {
            let found = cycles_with(&[("src/lib.rs", root), ("src/b.rs", b)]);
            assert!(found.starts_with("it: a -> b -> a\n"), "`{b}` under `{root}` gives `{found}`");
        }
    }

    #[test]
    fn an_exported_macro_counts_as_the_module_that_defines_it() {
        let a = "use crate::b::B; #[macro_export] macro_rules! m { () => {} }";
        let found = cycles_with(&[("src/a.rs", a), ("src/b.rs", "crate::m!();")]);
        assert!(found.starts_with("it: a -> b -> a\n"), "{found}");
    }

    #[test]
    fn parents_tests_and_other_crates_make_no_edge() {
        for (root, b) in [
            ("use a::A; use b::B; pub struct Shared(A, B);", "use crate::Shared;"),
            ("pub use a::A; pub use other::Thing;", "use crate::Thing;"),
            ("pub use a::f;", "use super::*; fn g(a: u8, f: u8) -> u8 { a + f }"),
            ("pub mod prelude { pub use crate::{a::A, b::B}; }", "use crate::prelude::*;"),
            ("pub mod c { use crate::a::Option; }", "use crate::c::*; fn f(_: Option<u8>) {}"),
            ("pub use b::*;", "pub use crate::*; fn f(_: Unknown) {}"),
            ("", "/// See [`crate::a::A`].\nuse other::a::A;"),
            ("", "#[cfg(test)] use crate::a::A;"),
            ("", "#[cfg(test)] mod tests { use crate::a::A; }"),
            ("", "impl B { #[cfg(test)] fn f(_: crate::a::A) {} }"),
            ("#[cfg(test)] mod b;", "use crate::a::A;"),
        ] {
            assert_eq!(cycles_with(&[("src/lib.rs", root), ("src/b.rs", b)]), "", "`{b}` under `{root}`");
        }
    }
}

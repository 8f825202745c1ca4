//! The modules of a crate, and which of them defines what a path names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::parse::{Module, Reference, ReferenceKind, Segments, parse};
use crate::workspace::rust_files;

pub struct Modules(BTreeMap<Segments, Module>);

/// What a path names.
#[derive(Clone, Copy)]
enum Named<'a> {
    Module(&'a [String]),
    /// An item that this module defines.
    ItemOf(&'a [String]),
}

/// A module and a function may have the same name. A segment that is not the last of its path means the module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prefer {
    Module,
    Item,
}

/// The lookups under way, since imports may lead in a circle.
type Pending<'a> = BTreeSet<(&'a [String], &'a str, Prefer)>;

impl Modules {
    /// Finds the modules by their files, since a macro may write the `mod` lines.
    pub fn read(folder: &Path) -> Self {
        let mut modules = BTreeMap::new();
        for file in rust_files(folder) {
            let relative = file.strip_prefix(folder).unwrap().with_extension("");
            let mut module: Segments = relative.iter().map(|part| part.to_str().unwrap().into()).collect();
            if relative.ends_with("mod") || module == ["lib"] || module == ["main"] {
                module.pop();
            }
            parse(&file, module, &mut modules);
        }
        let tests = modules.iter().filter(|(_, module)| module.is_test);
        let tests: Vec<_> = tests.map(|(path, _)| path.clone()).collect();
        modules.retain(|path, _| !tests.iter().any(|test| path.starts_with(test)));
        Self(modules)
    }

    /// Each reference to something in this crate, between the module that has it and the one that defines it.
    pub fn dependencies(&self) -> impl Iterator<Item = (&[String], &Reference, &[String])> {
        self.0.iter().flat_map(move |(from, module)| {
            module.references.iter().filter_map(move |reference| {
                Some((from.as_slice(), reference, self.definer(from, reference)?))
            })
        })
    }

    fn definer<'a>(&'a self, from: &'a [String], reference: &'a Reference) -> Option<&'a [String]> {
        let Reference { path, kind, .. } = reference;
        let is_lone_name = *kind == ReferenceKind::Code && path.len() == 1;
        if is_lone_name && self.0[from].variables.contains(&path[0]) {
            return None;
        }
        let prefer = if *kind == ReferenceKind::Glob { Prefer::Module } else { Prefer::Item };
        match self.resolve(from, path, prefer, &mut Pending::new())? {
            Named::Module(_) if is_lone_name => None,
            // Of a module that only passes names on, those count that the code uses.
            Named::Module(module) if *kind == ReferenceKind::Glob && self.0[module].items.is_empty() => None,
            Named::Module(module) | Named::ItemOf(module) => Some(module),
        }
    }

    /// None for what another crate defines.
    fn resolve<'a>(
        &'a self,
        from: &'a [String],
        path: &'a [String],
        prefer: Prefer,
        pending: &mut Pending<'a>,
    ) -> Option<Named<'a>> {
        let mut named = Named::Module(from);
        for (index, segment) in path.iter().enumerate() {
            let Named::Module(module) = named else { break };
            let prefer = if index + 1 == path.len() { prefer } else { Prefer::Module };
            named = match segment.as_str() {
                "crate" => Named::Module(&[]),
                "super" => Named::Module(module.split_last()?.1),
                "self" => named,
                name => match self.look_up(module, name, from, prefer, pending) {
                    Some(found) => found,
                    None if index == 0 || self.imports(module, name) => return None,
                    // A macro defines it.
                    None => Named::ItemOf(module),
                },
            };
        }
        Some(named)
    }

    fn imports(&self, module: &[String], name: &str) -> bool {
        self.0[module].imports.iter().any(|import| import.name.as_deref() == Some(name))
    }

    /// What `name` means in `module`, as far as the module `user` may see it.
    fn look_up<'a>(
        &'a self,
        module: &'a [String],
        name: &'a str,
        user: &[String],
        prefer: Prefer,
        pending: &mut Pending<'a>,
    ) -> Option<Named<'a>> {
        let child = self.0.get_key_value(&[module, &[name.to_owned()]].concat());
        let child = child.map(|(path, _)| Named::Module(path));
        if prefer == Prefer::Module && child.is_some() || !pending.insert((module, name, prefer)) {
            return child;
        }
        let Module { items, imports, .. } = &self.0[module];
        let is_visible = |is_public: bool| is_public || user.starts_with(module);
        let imports = || imports.iter().filter(|import| is_visible(import.is_public));

        let found = if items.get(name).is_some_and(|&is_public| is_visible(is_public)) {
            Some(Named::ItemOf(module))
        } else if let Some(import) = imports().find(|import| import.name.as_deref() == Some(name)) {
            self.resolve(module, &import.path, prefer, pending).or(child)
        } else {
            child.or_else(|| {
                imports().filter(|import| import.name.is_none()).find_map(|glob| {
                    match self.resolve(module, &glob.path, Prefer::Module, pending)? {
                        Named::Module(source) => self.look_up(source, name, module, prefer, pending),
                        Named::ItemOf(_) => None,
                    }
                })
            })
        };
        pending.remove(&(module, name, prefer));
        found
    }
}

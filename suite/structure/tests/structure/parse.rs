//! What a source file defines, imports and refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// The segments of a path. Those of a module start below `crate`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub is_test: bool,
    /// The names of its own items, each with whether it has a `pub` of any sort.
    pub items: BTreeMap<String, bool>,
    pub imports: Vec<Import>,
    pub references: Vec<Reference>,
    /// The names of its variables and parameters, which hide those that a glob brings.
    pub variables: BTreeSet<String>,
}

pub struct Import {
    /// A glob has none.
    pub name: Option<String>,
    pub path: Segments,
    pub is_public: bool,
}

pub struct Reference {
    pub path: Segments,
    pub kind: ReferenceKind,
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceKind {
    Use,
    Glob,
    Code,
}

/// Adds the module that `file` holds, and the inline ones in it.
pub fn parse(file: &Path, module: Segments, modules: &mut BTreeMap<Segments, Module>) {
    let syntax = syn::parse_file(&fs::read_to_string(file).unwrap())
        .unwrap_or_else(|error| panic!("{}:{}: {error}", file.display(), error.span().start().line));
    let mut collector = Collector { file, current: module, modules };
    collector.module().is_test |= syntax.attrs.iter().any(is_cfg_test);
    collector.visit_file(&syntax);
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
    text == "cfg(test)" || text.starts_with("cfg(all(test,")
}

fn is_for_tests(node: &impl ToTokens) -> bool {
    let attributes = |input: ParseStream| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().and(Ok(attributes))
    };
    attributes.parse2(node.to_token_stream()).unwrap().iter().any(is_cfg_test)
}

fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

fn definition(item: &Item) -> Option<(&Ident, bool)> {
    let (name, visibility) = match item {
        Item::Const(item) => (&item.ident, &item.vis),
        Item::Enum(item) => (&item.ident, &item.vis),
        Item::Fn(item) => (&item.sig.ident, &item.vis),
        Item::Static(item) => (&item.ident, &item.vis),
        Item::Struct(item) => (&item.ident, &item.vis),
        Item::Trait(item) => (&item.ident, &item.vis),
        Item::Type(item) => (&item.ident, &item.vis),
        Item::Union(item) => (&item.ident, &item.vis),
        Item::Macro(item) => return Some((item.ident.as_ref()?, true)),
        _ => return None,
    };
    Some((name, is_public(visibility)))
}

struct Collector<'a> {
    file: &'a Path,
    current: Segments,
    modules: &'a mut BTreeMap<Segments, Module>,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn refer(&mut self, path: &[&Ident], kind: ReferenceKind) -> Segments {
        let (file, line) = (self.file.to_owned(), path.last().map_or(0, |last| last.span().start().line));
        let path: Segments = path.iter().map(ToString::to_string).collect();
        self.module().references.push(Reference { path: path.clone(), kind, file, line });
        path
    }

    fn import(&mut self, tree: &UseTree, prefix: &[&Ident], is_public: bool) {
        let (last, name) = match tree {
            UseTree::Path(path) => {
                return self.import(&path.tree, &[prefix, &[&path.ident]].concat(), is_public);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, prefix, is_public));
            }
            UseTree::Name(name) if name.ident == "self" => (None, prefix.last().copied()),
            UseTree::Name(name) => (Some(&name.ident), Some(&name.ident)),
            UseTree::Rename(rename) => (Some(&rename.ident), Some(&rename.rename)),
            UseTree::Glob(_) => (None, None),
        };
        let kind = if name.is_some() { ReferenceKind::Use } else { ReferenceKind::Glob };
        let path = self.refer(&[prefix, last.as_slice()].concat(), kind);
        self.module().imports.push(Import { name: name.map(ToString::to_string), path, is_public });
    }

    /// Finds the paths in the input of a macro or an attribute, which need not be Rust.
    fn scan(&mut self, tokens: TokenStream, prefix: &[&Ident]) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is = |token: &TokenTree, sign| matches!(token, TokenTree::Punct(it) if it.as_char() == sign);
        let mut path = prefix.to_vec();
        for (index, token) in tokens.iter().enumerate() {
            let is_member = matches!(&tokens[..index], [.., a, b] if is(b, '.') && !is(a, '.'));
            let goes_on = matches!(&tokens[index + 1..], [a, b, ..] if is(a, ':') && is(b, ':'));
            match token {
                TokenTree::Ident(name) if !is_member => {
                    path.push(name);
                    if goes_on {
                        continue;
                    }
                    self.refer(&path, ReferenceKind::Code);
                }
                TokenTree::Group(group) => self.scan(group.stream(), &path),
                _ if is(token, ':') => continue,
                // As in `a::f::<T>` and `a::*`.
                _ if path.len() > prefix.len() => drop(self.refer(&path, ReferenceKind::Code)),
                _ => {}
            }
            path.truncate(prefix.len());
        }
    }
}

macro_rules! outside_tests {
    ($($method:ident: $node:ident),*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            if !is_for_tests(node) {
                visit::$method(self, node);
            }
        }
    )*};
}

impl Visit<'_> for Collector<'_> {
    outside_tests!(visit_impl_item: ImplItem, visit_trait_item: TraitItem, visit_stmt: Stmt);
    outside_tests!(visit_field: Field, visit_field_value: FieldValue, visit_variant: Variant, visit_arm: Arm);

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) => {
                self.current.push(module.ident.to_string());
                self.module().is_test |= module.attrs.iter().any(is_cfg_test);
                visit::visit_item_mod(self, module);
                self.current.pop();
            }
            _ if is_for_tests(item) => {}
            Item::Use(item) if item.leading_colon.is_none() => {
                self.import(&item.tree, &[], is_public(&item.vis));
            }
            _ => {
                self.module().items.extend(definition(item).map(|(name, public)| (name.to_string(), public)));
                visit::visit_item(self, item);
            }
        }
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        // An exported macro has its name in the root of the crate.
        if let Some(name) = item.ident.as_ref().map(ToString::to_string)
            && item.attrs.iter().any(|attribute| attribute.path().is_ident("macro_export"))
        {
            let path = [self.current.clone(), vec![name.clone()]].concat();
            let import = Import { name: Some(name), path, is_public: true };
            self.modules.entry(Segments::new()).or_default().imports.push(import);
        }
        visit::visit_item_macro(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            let segments: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
            self.refer(&segments, ReferenceKind::Code);
        }
        visit::visit_path(self, path);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.module().variables.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.scan(tokens.clone(), &[]);
    }
}

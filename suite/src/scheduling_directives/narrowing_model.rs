//! Generated updates of Pods, with the API server's answer compared to a model of the narrowing rule.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeSelectorTerm, PodSchedulingGate, PodSpec};
use proptest::collection::{btree_map, vec};
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::directives::{pod_spec, prefer, require, requirement, strings};
use crate::prelude::*;

const CASES: usize = 40;

/// The API server accepts an update of a Pod's placement exactly when the model does.
#[rstest]
#[test_attr(scenario(proves = ["DIR-01", "DIR-02", "DIR-03", "DIR-04", "DIR-05", "DIR-06", "DIR-07"]))]
async fn generated_updates_follow_the_narrowing_rule(cx: Scenario) -> Result {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(cx.seed()), ..Config::default() });
    let cases = (placement(), vec(edit(), 1..4)).prop_map(|(stored, edits)| Case { stored, edits });
    for _ in 0..CASES {
        let mut tree = cases.new_tree(&mut runner).map_err(|why| Stop::Inconclusive(why.to_string()))?;
        if !tree.current().agrees(&cx.manager).await? {
            Err(shrink(&mut tree, &cx.manager).await?.into_failure(cx.seed()))?;
        }
    }
    Ok(())
}

/// The model: whether a Pod that is stored as `old` may become `new`.
fn may_become(old: &Placement, new: &Placement) -> bool {
    if !old.gated {
        return old == new;
    }
    let narrows = |(old, new): (&Term, &Term)| {
        if *old == Term::default() {
            return old == new;
        }
        new.expressions.starts_with(&old.expressions) && new.fields.starts_with(&old.fields)
    };
    let keeps_selector = old.selector.iter().all(|(key, value)| new.selector.get(key) == Some(value));
    let keeps_terms = old.terms.len() == new.terms.len() && old.terms.iter().zip(&new.terms).all(narrows);
    keeps_selector && (old.terms.is_empty() || keeps_terms)
}

type Word = &'static str;

#[derive(Clone, Debug, PartialEq)]
struct Placement {
    gated: bool,
    selector: BTreeMap<Word, Word>,
    terms: Vec<Term>,
    preferred: Option<Word>,
}

/// Each word stands for one requirement.
#[derive(Clone, Debug, Default, PartialEq)]
struct Term {
    expressions: Vec<Word>,
    fields: Vec<Word>,
}

#[derive(Clone, Debug)]
enum Edit {
    Select(Word, Word),
    Unselect(Word),
    AppendExpression(usize, Word),
    PrependExpression(usize, Word),
    AppendField(usize, Word),
    DropExpression(usize),
    AddTerm(Term),
    DropTerm,
    ReverseTerms,
    Prefer(Option<Word>),
    ToggleGate,
}

#[derive(Clone, Debug)]
struct Case {
    stored: Placement,
    edits: Vec<Edit>,
}

fn word() -> impl Strategy<Value = Word> {
    select(&["a", "b", "c"][..])
}

fn term() -> impl Strategy<Value = Term> {
    (vec(word(), 0..3), vec(word(), 0..2)).prop_map(|(expressions, fields)| Term { expressions, fields })
}

fn placement() -> impl Strategy<Value = Placement> {
    let parts =
        (proptest::bool::weighted(0.8), btree_map(word(), word(), 0..3), vec(term(), 0..3), any::<bool>());
    parts.prop_map(|(gated, selector, terms, prefers)| Placement {
        gated,
        selector,
        terms,
        preferred: prefers.then_some("a"),
    })
}

fn edit() -> impl Strategy<Value = Edit> {
    let position = || 0..2_usize;
    let of_a_term = prop_oneof![
        (position(), word()).prop_map(|(at, word)| Edit::AppendExpression(at, word)),
        (position(), word()).prop_map(|(at, word)| Edit::PrependExpression(at, word)),
        (position(), word()).prop_map(|(at, word)| Edit::AppendField(at, word)),
        position().prop_map(Edit::DropExpression),
    ];
    prop_oneof![
        2 => (word(), word()).prop_map(|(key, value)| Edit::Select(key, value)),
        1 => word().prop_map(Edit::Unselect),
        5 => of_a_term,
        1 => term().prop_map(Edit::AddTerm),
        1 => Just(Edit::DropTerm),
        1 => Just(Edit::ReverseTerms),
        1 => proptest::option::of(word()).prop_map(Edit::Prefer),
        1 => Just(Edit::ToggleGate),
    ]
}

impl Placement {
    fn edited(mut self, edit: &Edit) -> Self {
        match *edit {
            Edit::Select(key, value) => drop(self.selector.insert(key, value)),
            Edit::Unselect(key) => drop(self.selector.remove(key)),
            Edit::AppendExpression(at, word) => self.edit_term(at, |term| term.expressions.push(word)),
            Edit::PrependExpression(at, word) => self.edit_term(at, |term| term.expressions.insert(0, word)),
            Edit::AppendField(at, word) => self.edit_term(at, |term| term.fields.push(word)),
            Edit::DropExpression(at) => self.edit_term(at, |term| _ = term.expressions.pop()),
            Edit::AddTerm(ref term) => self.terms.push(term.clone()),
            Edit::DropTerm => drop(self.terms.pop()),
            Edit::ReverseTerms => self.terms.reverse(),
            Edit::Prefer(word) => self.preferred = word,
            Edit::ToggleGate => self.gated = !self.gated,
        }
        self
    }

    fn edit_term(&mut self, position: usize, change: impl FnOnce(&mut Term)) {
        if let Some(term) = position.checked_rem(self.terms.len()).map(|at| &mut self.terms[at]) {
            change(term);
        }
    }

    fn write(&self, spec: &mut PodSpec) {
        spec.scheduling_gates = self.gated.then(|| vec![PodSchedulingGate { name: OWN_GATE.to_owned() }]);
        spec.node_selector = Some(strings(&Vec::from_iter(self.selector.clone())));
        spec.affinity = None;
        if !self.terms.is_empty() {
            require(spec, self.terms.iter().map(Term::to_api).collect());
        }
        if let Some(word) = self.preferred {
            prefer(spec, &[("label", word)]);
        }
    }
}

impl Term {
    fn to_api(&self) -> NodeSelectorTerm {
        let each = |key, words: &[Word]| Some(words.iter().map(|word| requirement(key, &[word])).collect());
        NodeSelectorTerm {
            match_expressions: each("label", &self.expressions),
            match_fields: each("metadata.name", &self.fields),
        }
    }
}

impl Case {
    fn updated(&self) -> Placement {
        self.edits.iter().fold(self.stored.clone(), Placement::edited)
    }

    async fn agrees(&self, cluster: &Cluster) -> Step<bool> {
        let updated = self.updated();
        let pod = Kind::Pod.build("case").generate_name().pod_spec(|spec| self.stored.write(spec));
        let answer = cluster.create(pod).await?.dry_edit(pod_spec(|spec| updated.write(spec))).await;
        Ok(answer.accepted()? == may_become(&self.stored, &updated))
    }

    fn into_failure(self, seed: u64) -> Stop {
        let updated = self.updated();
        let message = format!(
            "The API server and the narrowing rule disagree (--seed {seed}).\nstored:  {:?}\nedits:   {:?}\nupdated: {updated:?}",
            self.stored, self.edits
        );
        let (expected, actual) = if may_become(&self.stored, &updated) {
            ("accepted", "refused")
        } else {
            ("refused", "accepted")
        };
        Stop::mismatch(message, expected, actual)
    }
}

/// The simplest case that still disagrees. proptest's own runner cannot await an answer.
async fn shrink(tree: &mut impl ValueTree<Value = Case>, cluster: &Cluster) -> Step<Case> {
    let mut simplest = tree.current();
    let mut has_next = tree.simplify();
    while has_next {
        has_next = if tree.current().agrees(cluster).await? {
            tree.complicate()
        } else {
            simplest = tree.current();
            tree.simplify()
        };
    }
    Ok(simplest)
}

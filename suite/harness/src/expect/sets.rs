//! Expectations about several objects together.

use super::{Expect, has};

pub fn count<K: 'static>(count: usize) -> Expect<Vec<K>> {
    has("count", Vec::len, count)
}

/// There is at least one, and all are so.
pub fn each<K: 'static>(expect: Expect<K>) -> Expect<Vec<K>> {
    let shown = expect.clone();
    Expect::new(
        expect.wanted(),
        move |objects: &Vec<K>| !objects.is_empty() && objects.iter().all(|object| expect.holds(object)),
        move |objects| describe(objects, &shown),
    )
}

/// Exactly `count` are so.
pub fn exactly<K: 'static>(count: usize, expect: Expect<K>) -> Expect<Vec<K>> {
    let shown = expect.clone();
    Expect::new(
        format!("exactly {count} with:\n{}", expect.wanted()),
        move |objects: &Vec<K>| objects.iter().filter(|object| expect.holds(object)).count() == count,
        move |objects| describe(objects, &shown),
    )
}

fn describe<K: 'static>(objects: &[K], expect: &Expect<K>) -> String {
    if objects.is_empty() {
        return "there is none".to_owned();
    }
    objects.iter().map(|object| expect.actual_or_wanted(object)).collect::<Vec<_>>().join("\n")
}

//! Small containers for the bookkeeping.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    hash::Hash,
};

/// First in, first out, without duplicates.
#[derive(Debug)]
pub(super) struct Backlog<T> {
    order: VecDeque<T>,
    present: HashSet<T>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { order: VecDeque::new(), present: HashSet::new() }
    }
}

impl<T: Clone + Eq + Hash> Backlog<T> {
    pub fn push(&mut self, item: T) {
        if self.present.insert(item.clone()) {
            self.order.push_back(item);
        }
    }

    pub fn pop(&mut self) -> Option<T> {
        let item = self.order.pop_front()?;
        self.present.remove(&item);
        Some(item)
    }
}

/// Who refers to what.
#[derive(Debug)]
pub(super) struct Index<K, V>(HashMap<K, BTreeSet<V>>);

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Clone + Ord> Index<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        self.0.entry(key).or_default().insert(value);
    }

    pub fn remove(&mut self, key: &K, value: &V) {
        if let Some(values) = self.0.get_mut(key) {
            values.remove(value);
            if values.is_empty() {
                self.0.remove(key);
            }
        }
    }

    pub fn contains(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Vec<V>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).into_iter().flatten().cloned().collect()
    }
}

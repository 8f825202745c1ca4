//! Dispatches Workloads to worker clusters.

use crate::runtime::{Context, Hook, Rule};

pub fn rules() -> Vec<Rule> {
    Vec::new()
}

pub fn hooks() -> Vec<Hook> {
    Vec::new()
}

pub fn start(_context: &Context) {}

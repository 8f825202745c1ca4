//! Gives each Pod of a topology assignment its domain, and removes its topology gate.
//!
//! `queueing` chooses the domains. Plain Pods get theirs from `pods`, in the write that removes the admission gate.

mod plan;
mod reconcile;

use batch_api::kueue::{Topology, Workload};
use k8s_openapi::api::core::v1::Pod;

pub(crate) use self::plan::Vacancies;
pub use self::reconcile::start;
use crate::config::Config;
use crate::runtime::Verb::Patch;
use crate::runtime::{Hook, Rule};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![Rule::watch::<Topology>(), Rule::watch::<Workload>(), Rule::watch::<Pod>().and(&[Patch])]
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    Vec::new()
}

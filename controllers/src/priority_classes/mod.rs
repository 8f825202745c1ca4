//! Gives the Workloads of a WorkloadPriorityClass its new value.

mod plan;
mod reconcile;

use batch_api::kueue::{Workload, WorkloadPriorityClass};

pub use self::reconcile::start;
use crate::config::Config;
use crate::runtime::Verb::Patch;
use crate::runtime::{Hook, Rule};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![Rule::watch::<WorkloadPriorityClass>(), Rule::watch::<Workload>().and(&[Patch])]
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    Vec::new()
}

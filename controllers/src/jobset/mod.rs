//! The JobSet controller and its webhooks.

mod child;
mod defaults;
mod directives;
#[cfg(test)]
mod fixtures;
mod immutability;
mod plan;
mod reconcile;
mod startup_rules;
mod validation;

use batch_api::jobset::JobSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Service;

pub use reconcile::start;

use crate::config::Config;
use crate::runtime::{Hook, Operation, Refusal, Review, Rule, Verb};

pub fn rules(_: &Config) -> Vec<Rule> {
    vec![
        Rule::watch::<JobSet>().and(&[Verb::Delete]),
        Rule::status::<JobSet>(),
        Rule::owner::<JobSet>(),
        Rule::watch::<Job>().and(&[Verb::Create, Verb::Patch, Verb::Delete]),
        Rule::status::<Job>(),
        Rule::watch::<Service>().and(&[Verb::Create]),
    ]
}

pub fn hooks(_: &Config) -> Vec<Hook> {
    const WRITES: &[Operation] = &[Operation::Create, Operation::Update];
    vec![
        Hook::mutating("jobset", WRITES, |_, review: Review<JobSet>| async {
            Ok(defaults::applied(review.object))
        }),
        Hook::validating("jobset", WRITES, |_, Review::<JobSet> { object, old }| async move {
            Refusal::all(match old {
                None => validation::of_new(&object),
                // One stored without the webhooks has no defaults, and the update brings them.
                Some(old) => immutability::of_update(&defaults::applied(old), &object),
            })
        }),
    ]
}

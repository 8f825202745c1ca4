//! Cohorts and fair sharing (COH).

mod borrowing;
mod fair_sharing;
mod fungibility;
mod hierarchy;
mod reclaiming;
mod seeded;

use objects::kueue::ConditionType::{Evicted, Preempted};
use objects::kueue::{BorrowWithinCohort, PreemptionPolicy};

use crate::prelude::*;

/// A queue in the cohort `all`.
fn member(cx: &Scenario, name: &str, flavor: Flavor) -> QueueBuilder {
    cx.manager.queue().named(name).flavor(flavor).cohort("all")
}

fn job(name: &str, queue: &Queue, millicpu: i64) -> Draft {
    Kind::Job.build(name).queue(queue).millicpu(millicpu)
}

async fn ranked(cx: &Scenario, job: Draft, priority: i32) -> Step<Draft> {
    let name = job.job().meta().name.clone().unwrap_or_default();
    Ok(job.label(names::PRIORITY_CLASS_LABEL, &cx.manager.priority_class(&name, priority).await?))
}

/// Creates the job, and returns its Workload once that is as expected.
async fn submit(cx: &Scenario, job: Draft, expect: Expect<Workload>) -> Step<Handle<Workload>> {
    let workload = cx.manager.create(job).await?.workload();
    workload.eventually(expect).await?;
    Ok(workload)
}

fn preempted(reason: Reason) -> Expect<Workload> {
    true_because(Evicted, Reason::Preempted).and(true_because(Preempted, reason))
}

/// Sets `borrowWithinCohort`: which other borrowers the queue's jobs preempt in order to borrow.
fn displacing(queue: QueueBuilder, policy: PreemptionPolicy, threshold: Option<i32>) -> QueueBuilder {
    let rule = BorrowWithinCohort {
        policy: Some(policy),
        max_priority_threshold: threshold,
        ..BorrowWithinCohort::default()
    };
    queue.edit(|spec| spec.preemption.get_or_insert_default().borrow_within_cohort = Some(rule))
}

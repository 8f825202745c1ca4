//! A Job that borrows, has a topology, is admitted in part or has a time limit returns from an eviction as it was.

use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::names::{
    HOSTNAME_LABEL, MAX_EXEC_TIME_LABEL, MIN_PARALLELISM_ANNOTATION, REQUIRED_TOPOLOGY_ANNOTATION,
};
use strum::{IntoStaticStr, VariantArray};

use super::{finish, reads};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Uses {
    Borrowing,
    Topology,
    PartialAdmission,
    TimeLimit,
}

fn inputs(_: Kind) -> Inputs {
    Inputs::default()
        .any_of::<Uses>()
        .only(|input| input.choices().len() > 1)
        .with_pairs()
        .with([Input::of(Uses::VARIANTS)])
}

/// There is room for two Pods.
#[rstest]
#[test_attr(scenario(
    proves = ["CON-13"],
    kinds = |kind| kind == Kind::Job,
    inputs = inputs,
    needs = [Cohorts, Topology, PartialAdmission, MaxExecutionTime],
))]
async fn evicted_job_gets_the_same_admission(cx: Scenario, kind: Kind, input: Input) -> Result {
    let (mut job, mut flavor, mut queue) = (kind.build("train").pods(2), Flavor::pool(2), cx.manager.queue());
    if input.has(Uses::Topology) {
        cx.manager.add_node(cx.manager.node("a11", 2)).await?;
        cx.manager.create(cx.manager.topology(&[RACK, HOSTNAME_LABEL])).await?;
        (job, flavor) =
            (job.pod_annotation(REQUIRED_TOPOLOGY_ANNOTATION, RACK), cx.manager.site_flavor().millicpu(3));
    }
    if input.has(Uses::Borrowing) {
        cx.manager.queue().named("lender").flavor(flavor.clone()).cohort("all").create().await?;
        (queue, flavor) = (queue.cohort("all"), flavor.millicpu(0));
    }
    if input.has(Uses::PartialAdmission) {
        job = job.pods(3).annotation(MIN_PARALLELISM_ANNOTATION, "1");
    }
    if input.has(Uses::TimeLimit) {
        job = job.label(MAX_EXEC_TIME_LABEL, "3600");
    }
    let job = cx.manager.start(job.queue(&queue.flavor(flavor).create().await?)).await?;
    let (workload, running) = (job.workload().pin().await?, job.get().await?);
    let first = workload.get().await?;
    let (decision, spec) = (|it: &Workload| yaml(&it.admission()), |it: &AnyJob| yaml(it.field("/spec")));

    workload.set_active(false).await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    job.eventually(reads(spec, spec(job.reply()))).await?;
    workload.set_active(true).await?;

    workload.eventually(admitted()).await?.should(reads(decision, decision(&first)))?;
    job.eventually(started()).await?.should(reads(spec, spec(&running)))?;
    finish(&job, kind).await
}

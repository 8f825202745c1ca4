//! Admission gates, by which other controllers keep a job out of its queue for a while.

use objects::kueue::QueueingStrategy;
use objects::kueue::names::ADMISSION_GATED_BY_ANNOTATION as GATED_BY;

use super::reserved;
use crate::prelude::*;

const BOTH: &str = "example.com/budget,example.com/data";

fn is_common(kind: Kind) -> bool {
    [Kind::Job, Kind::JobSet, Kind::MpiJob, Kind::Pod].contains(&kind)
}

fn gated_by(gates: Option<&'static str>) -> impl Fn(&mut AnyJob) {
    move |job| {
        let annotations = job.meta_mut().annotations.get_or_insert_default();
        annotations.remove(GATED_BY);
        annotations.extend(gates.map(|gates| (GATED_BY.to_owned(), gates.to_owned())));
    }
}

/// It does not even block a queue that nobody may overtake in.
#[rstest]
#[test_attr(scenario(proves = ["ADM-37"], kinds = is_common, needs = [AdmissionGates]))]
async fn gated_job_waits_for_its_last_gate(cx: Scenario, kind: Kind) -> Result {
    let strict = cx.manager.queue().edit(|spec| spec.queueing_strategy = Some(QueueingStrategy::StrictFifo));
    let queue = strict.create().await?;
    let job = cx.manager.create(kind.build("a").queue(&queue).annotation(GATED_BY, BOTH)).await?;
    let workload = job.workload();
    workload.eventually(false_because(ConditionType::QuotaReserved, Reason::AdmissionGated)).await?;

    job.edit(gated_by(Some("example.com/data"))).await?;
    workload.eventually(has_annotation(GATED_BY, "example.com/data")).await?;
    cx.manager.start(Kind::Job.build("later").queue(&queue)).await.under_test()?;
    workload.never(reserved()).await?;

    job.edit(gated_by(None)).await?;
    job.eventually(started()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-37"], kinds = is_common, needs = [AdmissionGates]))]
async fn gates_are_well_formed_and_never_added(cx: Scenario, kind: Kind) -> Result {
    let job = |gates| kind.build("a").queue("nowhere").edit(gated_by(gates));
    let too_long = "example.com/a-path-that-makes-the-whole-name-longer-than-it-may-be";
    for gates in ["no-domain", "example.com/a,,example.com/b", "example.com/a,example.com/a", too_long] {
        cx.manager.dry_run(job(Some(gates))).await.refused_for(GATED_BY)?;
    }

    let job = cx.manager.create(job(Some("example.com/data"))).await?;
    job.dry_edit(gated_by(Some(BOTH))).await.refused_for(GATED_BY)?;
    job.edit(gated_by(None)).await?;
    job.dry_edit(gated_by(Some("example.com/data"))).await.refused_for(GATED_BY)?;
    Ok(())
}

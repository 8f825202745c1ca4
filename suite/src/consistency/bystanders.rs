//! An object that shares a job's name, its Workload's name or its owner's does not disturb it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use objects::kueue::ConditionType::{Evicted, Finished};
use objects::kueue::WorkloadSpec;
use strum::{IntoStaticStr, VariantArray};

use self::Bystander::{
    ChildOfPredecessor, GroupNamedAsWorkload, OtherKind, OtherNamespace, PodNamedAsWorkload,
    WorkloadOfPredecessor,
};
use super::finish;
use crate::prelude::*;

/// No object has this uid.
const PREDECESSOR: &str = "00000000-0000-4000-8000-000000000000";

#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Bystander {
    OtherKind,
    OtherNamespace,
    PodNamedAsWorkload,
    GroupNamedAsWorkload,
    /// These two name an owner that had the job's name before it.
    WorkloadOfPredecessor,
    ChildOfPredecessor,
}

fn inputs(kind: Kind) -> Inputs {
    let inputs =
        Inputs::default().any_of::<Bystander>().only(move |it| kind.is_job() || !it.has(ChildOfPredecessor));
    if kind.is_played() {
        return inputs.with([Input::of(&[OtherKind, WorkloadOfPredecessor, ChildOfPredecessor])]);
    }
    inputs.with_each()
}

#[rstest]
#[test_attr(scenario(proves = ["CON-05"], kinds = Kind::is_job_or_pod, inputs = inputs))]
async fn bystander_disturbs_no_job(cx: Scenario, kind: Kind, input: Input) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(kind.build("train").queue(&queue)).await?;
    let (workload, running) = (job.workload().pin().await?, job.from_here().await?);

    for bystander in input.all() {
        come_and_go(&cx, bystander, &job, &queue).await?;
    }

    cx.manager.await_job_controller(kind).await?;
    workload.never_deleted().await?;
    workload
        .always(lacks(Evicted).and(lacks(Finished)).and(has_finalizer(names::RESOURCE_IN_USE_FINALIZER)))
        .await?;
    workload
        .is(has("owners", |it: &Workload| it.metadata.owner_references.as_ref().map(Vec::len), Some(1)))
        .await?;
    running.always(started().and(not(terminating()))).await?;
    finish(&job, kind).await
}

async fn come_and_go(cx: &Scenario, bystander: Bystander, job: &Handle<AnyJob>, queue: &Queue) -> Result {
    let (kind, workload) = (job.reply().kind(), job.workload().pin().await?);
    let predecessor = OwnerReference { uid: PREDECESSOR.to_owned(), ..job.controller_reference().await? };
    match bystander {
        OtherKind => {
            let other = if kind == Kind::Job { Kind::Pod } else { Kind::Job };
            run_and_delete(&cx.manager, other.build(job.name()).queue(queue)).await
        }
        OtherNamespace => {
            let elsewhere = cx.manager.other_namespace("elsewhere");
            let queue = elsewhere.queue().named("elsewhere").create().await?;
            run_and_delete(&elsewhere, kind.build(job.name()).queue(&queue)).await
        }
        PodNamedAsWorkload => {
            run_and_delete(&cx.manager, Kind::Pod.build(workload.name()).queue(queue)).await
        }
        GroupNamedAsWorkload => {
            let pod = cx.manager.pod_group(workload.name(), 1, queue).add(0).await?;
            cx.manager.await_job_controller(Kind::Pod).await?;
            pod.always(gated()).await?;
            pod.delete().await?;
            cx.manager.await_job_controller(Kind::Pod).await?;
            Ok(())
        }
        WorkloadOfPredecessor => {
            let spec = WorkloadSpec { queue_name: "nowhere".to_owned(), ..workload.get().await?.spec };
            let mut stale = Workload::new("stale", spec);
            stale.metadata.owner_references = Some(vec![predecessor]);
            stale.metadata.finalizers = Some(vec![names::RESOURCE_IN_USE_FINALIZER.to_owned()]);
            Ok(cx.manager.create(stale).await?.gone().await?)
        }
        ChildOfPredecessor => {
            let child =
                cx.manager.create(Kind::Job.build("child").queue("nowhere").owner(predecessor)).await?;
            // The garbage collector is about to delete it, and until then no admission covers it.
            child.reply().should(suspended())?;
            Ok(child.gone().await?)
        }
    }
}

async fn run_and_delete(cluster: &Cluster, bystander: Draft) -> Result {
    let bystander = cluster.start(bystander).await.under_test()?;
    let workload = bystander.workload().pin().await?;
    bystander.delete().await?;
    workload.gone().await?;
    Ok(())
}

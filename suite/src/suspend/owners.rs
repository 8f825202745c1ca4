//! Only the topmost queued job is queued. What it owns runs under its admission.

use k8s_openapi::api::batch::v1::{CronJob, CronJobSpec, JobSpec, JobTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use objects::kueue::names::QUEUE_NAME_LABEL;

use super::NOWHERE;
use crate::prelude::*;

/// A job whose children are the scenario's: no controller adopts, releases or resumes them.
fn parent(kind: Kind) -> Draft {
    kind.build("parent").managed_by("example.com/scenario")
}

/// The child of an admitted job is left as sent, whether or not it has a queue label or a default queue.
#[rstest]
#[case::job_of_job_set(Kind::Job, Kind::JobSet)]
#[case::job_of_mpi_job(Kind::Job, Kind::MpiJob)]
#[case::pod_of_job(Kind::Pod, Kind::Job)]
#[case::pod_of_mpi_job(Kind::Pod, Kind::MpiJob)]
#[test_attr(scenario(
    proves = ["SUS-11"],
    waives = [StartedOnlyWhenAdmitted: "a labelled child runs on its owner's admission"],
))]
async fn child_of_a_queued_job_is_not_queued(cx: Scenario, #[case] kind: Kind, #[case] of: Kind) -> Result {
    let queue = cx.manager.queue().named("default").create().await?;
    let owner = cx.manager.start(parent(of).queue(&queue)).await?.controller_reference().await?;

    let labelled = cx.manager.create(kind.build("labelled").owner(owner.clone()).queue(&queue)).await?;
    let unlabelled = cx.manager.create(kind.build("unlabelled").owner(owner)).await?;
    cx.manager.await_job_controller(kind).await?;

    unlabelled.always(lacks_label(QUEUE_NAME_LABEL)).await?;
    for child in [labelled, unlabelled] {
        child.always(started()).await?;
        child.workload().never_exists().await?;
    }
    Ok(())
}

/// The Pod that an operator makes for its admitted job is left as sent, though it has the job's queue label.
#[rstest]
#[test_attr(scenario(proves = ["SUS-11"], kinds = Kind::is_played, needs = [Pods]))]
async fn operators_pod_is_not_queued(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let owner = cx.manager.start(parent(kind).queue(&queue)).await?.controller_reference().await?;

    let pod = cx.manager.create(Kind::Pod.build("child").owner(owner).queue(&queue)).await?;

    assert_snapshot!(marks_of(pod.reply().meta()), @r"
    labels:
      queue-name: main
    ");
    cx.manager.await_job_controller(Kind::Pod).await?;
    pod.always(started()).await?;
    pod.workload().never_exists().await?;
    Ok(())
}

/// A child Job cannot run ahead of its owner.
#[rstest]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["SUS-11", "SUS-12"]))]
async fn child_of_a_waiting_job_is_suspended(cx: Scenario, #[case] of: Kind) -> Result {
    let owner = cx.manager.create(parent(of).queue(NOWHERE)).await?;
    owner.workload().eventually(exists()).await?;

    let child =
        cx.manager.create(Kind::Job.build("child").owner(owner.controller_reference().await?)).await?;

    assert_snapshot!(child.reply().contract(), @"suspend: false");
    child.eventually(suspended()).await?;
    child.workload().never_exists().await?;
    Ok(())
}

/// A child Job stops when its owner loses its admission, with no event of its own. A finished one is left alone.
#[rstest]
#[test_attr(scenario(proves = ["SUS-12"]))]
async fn child_of_an_evicted_job_is_suspended(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let owner = cx.manager.start(parent(Kind::MpiJob).queue(&queue)).await?;
    let reference = owner.controller_reference().await?;
    let finished = cx.manager.create(Kind::Job.build("finished").owner(reference.clone())).await?;
    let child = cx.manager.create(Kind::Job.build("child").owner(reference)).await?;
    child.pods().one(active()).await?;
    finished.succeed().await?;
    cx.manager.await_job_controller(Kind::Job).await?;

    owner.workload().set_active(false).await?;

    child.eventually(suspended()).await?;
    cx.manager.await_job_controller(Kind::Job).await?;
    child.workload().never_exists().await?;
    finished.always(started()).await?;
    Ok(())
}

#[derive(Clone, Copy)]
enum Bystander {
    UnqueuedMpiJob,
    CronJob,
    QueuedJobThatIsNoController,
}

/// An owner that is not a queued controller owner has no say.
#[rstest]
#[case::unqueued_mpi_job(Bystander::UnqueuedMpiJob)]
#[case::cron_job(Bystander::CronJob)]
#[case::no_controller(Bystander::QueuedJobThatIsNoController)]
#[test_attr(scenario(proves = ["SUS-13"]))]
async fn job_with_another_owner_stands_alone(cx: Scenario, #[case] bystander: Bystander) -> Result {
    let queue = cx.manager.queue().create().await?;
    let draft = Kind::Job.build("child").owner(bystander.create(&cx.manager).await?).queue(&queue);
    // The webhook may look the owner up in a cache.
    cx.manager.dry_run_until(draft.clone(), exists()).await?;

    let child = cx.manager.create(draft).await?;

    assert_snapshot!(child.reply().contract(), @r"
    queue: main
    suspend: true
    ");
    child.workload().eventually(admitted()).await?;
    child.eventually(started()).await?;
    Ok(())
}

impl Bystander {
    async fn create(self, cluster: &Cluster) -> Step<OwnerReference> {
        match self {
            Self::UnqueuedMpiJob => cluster.create(parent(Kind::MpiJob)).await?.controller_reference().await,
            Self::CronJob => cluster.create(idle_cron_job()).await?.controller_reference().await,
            Self::QueuedJobThatIsNoController => {
                let owner = cluster.create(parent(Kind::Job).queue(NOWHERE)).await?;
                Ok(OwnerReference { controller: None, ..owner.controller_reference().await? })
            }
        }
    }
}

fn idle_cron_job() -> CronJob {
    let job = JobSpec { template: pod_template(), ..JobSpec::default() };
    let spec = CronJobSpec {
        schedule: "@yearly".to_owned(),
        suspend: Some(true),
        job_template: JobTemplateSpec { metadata: None, spec: Some(job) },
        ..CronJobSpec::default()
    };
    let mut cron_job = CronJob { spec, ..CronJob::default() };
    cron_job.metadata.name = Some("parent".to_owned());
    cron_job
}

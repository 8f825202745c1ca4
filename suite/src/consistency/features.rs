//! Whatever features a job uses together, it returns from a stop as it was.

use objects::kueue::ConditionType::{Active, Finished, QuotaReserved};
use objects::kueue::{AdmissionCheck, CheckState, ClusterQueue, PodSetUpdate, QueueingStrategy, StopPolicy};
use objects::quantity::Amount;
use strum::{IntoStaticStr, VariantArray};

use super::{assignments, finish, limit_range, mebibytes, only, placement, reads, resources, runtime_class};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Uses {
    /// The flavor has a label and a toleration, and follows one that does not fit.
    Flavors,
    /// The job has a selector and a toleration of its own.
    Directives,
    /// An admission check adds a label and a selector.
    Check,
    Priority,
    Pods,
    /// Its requests come from limits, a LimitRange and a RuntimeClass.
    Defaults,
    Fifo,
}

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Cause {
    Deactivated,
    Preempted,
    Drained,
    LocallyDrained,
    Retried,
    WorkloadDeleted,
}

/// A case with every feature has each pair of them. The other areas try each by itself.
fn inputs(kind: Kind, uses: impl Fn(Uses, Cause) -> bool) -> Inputs {
    let causes = if kind == Kind::Job { Cause::VARIANTS } else { &[Cause::Preempted, Cause::Retried] };
    let features = |cause| ALL.into_iter().filter(|feature| uses(*feature, cause)).collect::<Vec<_>>();
    dimensions().with(causes.iter().map(|&cause| Input::of(&features(cause)).and(cause)))
}

fn dimensions() -> Inputs {
    let all = Inputs::default().any_of::<Uses>().one_of::<Cause>();
    all.only(|input| input.has(Uses::Check) || !input.has(Cause::Retried))
}

const ALL: [Uses; 7] =
    [Uses::Flavors, Uses::Directives, Uses::Check, Uses::Priority, Uses::Pods, Uses::Fifo, Uses::Defaults];

#[rstest]
#[test_attr(scenario(proves = ["CON-08"], kinds = Kind::is_job, inputs = |kind| inputs(kind, |_, _| true)))]
async fn stopped_job_returns_as_it_was(cx: Scenario, kind: Kind, input: Input) -> Result {
    let (job, queue, check) = prepare(&cx, kind, &input).await?;
    let queue = queue.create().await?;
    let job = cx.manager.create(job.queue(&queue)).await?;
    let first = admit(&job, check.as_ref()).await.set_up("ADM-03")?;
    let running = job.eventually(started()).await.set_up("ADM-03")?;

    stop(&cx, input.one(), &job, &queue, check.as_ref()).await?.resume().await?;

    admit(&job, check.as_ref()).await?.should(reads(assignments, assignments(&first)))?;
    job.eventually(started()).await?.should(reads(placement, placement(&running)))?;
    job.workload().is(lacks(Finished).and(has("priority", Workload::priority, first.priority()))).await?;
    finish(&job, kind).await?;
    let reserving = |queue: &ClusterQueue| queue.status.as_ref()?.reserving_workloads;
    queue.cluster_queue.eventually(has("reservingWorkloads", reserving, Some((!kind.ends()).into()))).await?;
    Ok(())
}

/// The defaults are each cluster's own, and the copy of a deleted Workload's job has nowhere to report to.
fn dispatchable(kind: Kind, uses: impl Fn(Uses, Cause) -> bool) -> Inputs {
    let has_fixed_cases = [Kind::Job, Kind::MpiJob].contains(&kind);
    let uses = |feature, cause| feature != Uses::Defaults && uses(feature, cause);
    let all = if has_fixed_cases { inputs(kind, uses) } else { dimensions() };
    all.only(|input| !input.has(Uses::Defaults) && !input.has(Cause::WorkloadDeleted))
}

/// Upstream releases a deactivated job through a new copy, which a check holds back and a flavor can spoil: see STR-43.
fn hinders_the_release(feature: Uses, cause: Cause) -> bool {
    cause == Cause::Deactivated && matches!(feature, Uses::Check | Uses::Flavors)
}

fn is_hard_to_release(input: &Input) -> bool {
    input.all().into_iter().any(|feature| hinders_the_release(feature, input.one()))
}

/// Beside a second check, upstream frees the quota of a job with Pods only if it wins a race: see STR-45. So that
/// feature is left to the kinds whose operator the suite plays, which can do without Pods.
fn inputs_without_a_race(kind: Kind) -> Inputs {
    let is_safe = move |feature, cause| {
        !hinders_the_release(feature, cause) && (feature != Uses::Check || kind.is_played())
    };
    dispatchable(kind, is_safe).only(move |input| input.all().into_iter().all(|it| is_safe(it, input.one())))
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-10"],
    kinds = Kind::has_managed_by,
    inputs = inputs_without_a_race,
    needs = [MultiKueue],
))]
async fn stopped_job_is_dispatched_again(cx: Scenario, kind: Kind, input: Input) -> Result {
    dispatch_twice(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-43"],
    kinds = Kind::has_managed_by,
    inputs = |kind| dispatchable(kind, |_, _| true).only(is_hard_to_release),
    needs = [MultiKueue],
))]
async fn deactivated_job_is_released_beside_another_check(cx: Scenario, kind: Kind, input: Input) -> Result {
    dispatch_twice(&cx, kind, &input).await
}

async fn dispatch_twice(cx: &Scenario, kind: Kind, input: &Input) -> Result {
    let (job, queue, check) = prepare(cx, kind, input).await?;
    let queue = cx.federation().manager(queue).worker(cx.worker1.queue()).create().await?;
    let job = queue.submit(job).await?;
    admit(&job, check.as_ref()).await.set_up("MK-08")?;
    let first = queue.started_on(0, &job).await.set_up("MK-08")?;
    let copy = first.remote_job.get().await?;
    if !input.has(Uses::Check) || is_hard_to_release(input) {
        first.run().await.set_up("MK-11")?;
    }
    first.await_rest().await?;

    // Upstream can miss an eviction that is soon over, so the job stays stopped until its copies have gone.
    let is_retried = input.has(Cause::Retried);
    if is_retried {
        queue.queue.set_stop_policy(StopPolicy::Hold).await?;
        queue.queue.cluster_queue.eventually(is_false(Active)).await.set_up("ADM-12")?;
    }

    let stopped = stop(cx, input.one(), &job, &queue.queue, check.as_ref()).await?;

    first.copies_go().await?;
    stopped.resume().await?;
    if is_retried {
        queue.queue.set_stop_policy(StopPolicy::None).await?;
    }
    admit(&job, check.as_ref()).await?;
    let second = queue.started_on(0, &job).await?;
    second.remote_job.is(reads(placement, placement(&copy))).await?;
    if kind.ends() {
        second.complete().await?;
    }
    Ok(())
}

/// The queue has room for the job's Pods, and for no other.
async fn prepare(
    cx: &Scenario,
    kind: Kind,
    input: &Input,
) -> Result<(Draft, QueueBuilder, Option<Handle<AdmissionCheck>>)> {
    let (mut job, mut queue, mut check) = (kind.build("train"), cx.manager.queue().preempting(), None);
    for feature in input.all() {
        match feature {
            Uses::Flavors => {}
            Uses::Directives => job = job.node_selector(ZONE).toleration("own"),
            Uses::Check => {
                queue = queue.check(check.insert(cx.manager.admission_check("check").await?).name())
            }
            Uses::Priority => {
                job = job.label(names::PRIORITY_CLASS_LABEL, &cx.manager.priority_class("own", 3).await?)
            }
            Uses::Pods => job = job.pods(2),
            Uses::Fifo => {
                queue = queue.edit(|spec| spec.queueing_strategy = Some(QueueingStrategy::StrictFifo))
            }
            Uses::Defaults => {
                let class = cx.manager.create(runtime_class(&cx.manager.unique("sandbox"), "1m")).await?;
                cx.manager
                    .create(limit_range("defaults", |item| item.default_request = only("memory", "32Mi")))
                    .await?;
                job = job.pod_spec(|pod| {
                    (resources(pod).requests, resources(pod).limits) = (None, only("cpu", "100m"));
                    pod.runtime_class_name = Some(class.name().to_owned());
                });
            }
        }
    }
    let flavor = |name| {
        Flavor::new(name).quota("memory", mebibytes(1024)).quota("pods", Amount::units(job.pod_count()))
    };
    let queue = if input.has(Uses::Flavors) {
        queue
            .flavor(flavor("tainted").taint("broken"))
            .flavor(flavor("main").node_label(POOL).toleration("spot"))
    } else {
        queue.flavor(flavor("main"))
    };
    Ok((job, queue, check))
}

async fn admit(job: &Handle<AnyJob>, check: Option<&Handle<AdmissionCheck>>) -> Step<Workload> {
    let workload = job.workload();
    if let Some(check) = check {
        let is_due =
            is_true(QuotaReserved).and(not(admitted())).and(check_is(check.name(), CheckState::Pending));
        let update = |pod_set: &objects::kueue::PodSet| PodSetUpdate {
            name: pod_set.name.clone(),
            labels: [("example.com/checked".to_owned(), "yes".to_owned())].into(),
            node_selector: [(TIER.0.to_owned(), TIER.1.to_owned())].into(),
            ..PodSetUpdate::default()
        };
        let updates: Vec<_> =
            workload.eventually(is_due.clone()).await?.spec.pod_sets.iter().map(update).collect();
        workload.set_check_with(check, CheckState::Ready, &updates).await?;
        // Upstream can preempt it once more for a preemptor that has gone, and then asks the check anew.
        let preempted = true_because(ConditionType::Evicted, Reason::Preempted);
        if preempted.holds(&workload.eventually(admitted().or(preempted.clone())).await?) {
            workload.eventually(is_due).await?;
            workload.set_check_with(check, CheckState::Ready, &updates).await?;
        }
    }
    workload.eventually(admitted()).await
}

/// What keeps a job from running again.
enum Stopped<'a> {
    Inactive(Handle<Workload>),
    Drained(&'a Queue),
    LocallyDrained(&'a Queue),
    Preempted(Handle<AnyJob>),
    /// It returns by itself.
    Briefly,
}

/// Returns once the job has been stopped and restored.
async fn stop<'a>(
    cx: &Scenario,
    cause: Cause,
    job: &Handle<AnyJob>,
    queue: &'a Queue,
    check: Option<&Handle<AdmissionCheck>>,
) -> Result<Stopped<'a>> {
    let (workload, since) = (job.workload().pin().await?.from_here().await?, job.from_here().await?);
    let stopped = match (cause, check) {
        (Cause::Deactivated, _) => {
            workload.set_active(false).await?;
            Stopped::Inactive(workload.clone())
        }
        (Cause::Drained, _) => {
            queue.set_stop_policy(StopPolicy::HoldAndDrain).await?;
            Stopped::Drained(queue)
        }
        (Cause::LocallyDrained, _) => {
            set_local_stop_policy(queue, StopPolicy::HoldAndDrain).await?;
            Stopped::LocallyDrained(queue)
        }
        (Cause::Retried, Some(check)) => {
            workload.set_check(check, CheckState::Retry).await?;
            Stopped::Briefly
        }
        (Cause::Retried | Cause::WorkloadDeleted, _) => {
            workload.delete().await?;
            Stopped::Briefly
        }
        (Cause::Preempted, _) => {
            let class = cx.manager.priority_class("urgent", 100).await?;
            let urgent = Kind::Job.build("urgent").queue(queue).label(names::PRIORITY_CLASS_LABEL, &class);
            Stopped::Preempted(cx.manager.create(urgent).await?)
        }
    };

    since.first(suspended().and(reads(placement, placement(job.reply())))).await?;
    match cause {
        Cause::WorkloadDeleted => workload.gone().await?,
        _ => drop(workload.first(is_false(QuotaReserved)).await?),
    }
    Ok(stopped)
}

impl Stopped<'_> {
    /// Afterwards nothing but its check keeps the job from running.
    async fn resume(self) -> Step {
        match self {
            Self::Inactive(workload) => workload.set_active(true).await,
            Self::Drained(queue) => queue.set_stop_policy(StopPolicy::None).await,
            Self::LocallyDrained(queue) => set_local_stop_policy(queue, StopPolicy::None).await,
            Self::Preempted(preemptor) => {
                preemptor.workload().eventually(is_true(QuotaReserved)).await?;
                preemptor.delete().await
            }
            Self::Briefly => Ok(()),
        }
    }
}

async fn set_local_stop_policy(queue: &Queue, policy: StopPolicy) -> Step {
    queue.local_queue.edit(|it| it.spec.stop_policy = Some(policy)).await.map(drop)
}

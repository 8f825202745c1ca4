use std::time::Duration;

use batch_api::kueue::CheckState::{Pending, Ready, Retry};
use batch_api::kueue::ConditionType::{Evicted, Finished, QuotaReserved};
use batch_api::kueue::{AdmissionCheckState, CheckState, ConditionType, Conditioned, Workload};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use rstest::rstest;
use serde_json::{Value, json};

use super::{Action, Connectivity, Snapshot, Worker, plan};
use crate::multikueue::adapter::{Kind, LocalJob};
use crate::multikueue::remote::Phase::{Abandoned, Admitted, Ended, Waiting};
use crate::multikueue::remote::{Copies, Identity, JobCopy, Phase, WorkloadCopy};

/// A Workload with quota and a pending check, its suspended job, and the empty workers `a` and `b`.
struct Given {
    workload: Workload,
    withdrawn: bool,
    kind: Option<Kind>,
    job: LocalJob,
    workers: [Worker; 2],
}

const A: usize = 0;
const B: usize = 1;

fn given() -> Given {
    let mut workload = Workload::default();
    workload.metadata.uid = Some("workload".into());
    workload.metadata.generation = Some(1);
    workload.metadata.owner_references =
        Some(vec![OwnerReference { controller: Some(true), ..Default::default() }]);
    workload.status_mut().admission_checks.push(AdmissionCheckState::default());
    workload.status_mut().nominated_cluster_names = vec!["a".into(), "b".into()];
    let job = LocalJob::example();
    let worker = |name: &str| Worker {
        name: name.into(),
        eligible: true,
        connectivity: Connectivity::Connected(Copies::default()),
    };
    Given { workload, withdrawn: false, kind: Some(job.kind.clone()), job, workers: ["a", "b"].map(worker) }
        .is(QuotaReserved)
}

/// The job runs on `a`, and the manager shows that.
fn running() -> Given {
    let given = given().chosen().check(Ready).offer(A, Admitted).job(A, active());
    given.with(|it| (it.job.suspended, it.job.status) = (false, active()))
}

fn active() -> Value {
    json!({"active": 1})
}

fn complete() -> Value {
    json!({"conditions": [{"type": "Complete", "status": "True"}]})
}

impl Given {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn is(self, condition: ConditionType) -> Self {
        self.with(|it| _ = it.workload.set_condition(condition, true, "", "", Timestamp::UNIX_EPOCH))
    }

    fn check(self, state: CheckState) -> Self {
        self.with(|it| it.workload.status_mut().admission_checks[0].state = state)
    }

    fn chosen(self) -> Self {
        self.with(|it| it.workload.status_mut().cluster_name = Some("a".into()))
    }

    fn group(self) -> Self {
        self.with(|it| it.workload.metadata.owner_references = Some(vec![OwnerReference::default()]))
    }

    fn on(self, worker: usize, change: impl FnOnce(&mut Copies)) -> Self {
        self.with(|it| match &mut it.workers[worker].connectivity {
            Connectivity::Connected(copies) => change(copies),
            connectivity => panic!("the worker is {connectivity:?}"),
        })
    }

    fn offer(self, worker: usize, phase: Phase) -> Self {
        let id = Identity { origin_uid: Some("workload".into()), ..Identity::default() };
        let copy = WorkloadCopy { id, sent_through: None, origin_generation: Some(1), adopted: false, phase };
        self.on(worker, |copies| copies.workload = Some(copy))
    }

    fn job(self, worker: usize, status: Value) -> Self {
        let id = Identity { kind: self.kind.clone(), ..Identity::default() };
        let has_ended = status == complete();
        self.on(worker, |copies| copies.jobs = vec![JobCopy { id, status, has_ended }])
    }

    fn lost(self, worker: usize, grace: u64) -> Self {
        self.with(|it| {
            it.workers[worker].connectivity = Connectivity::Lost { grace: Duration::from_secs(grace) }
        })
    }

    fn plan(self) -> String {
        let Self { workload, withdrawn, kind, job, workers } = self;
        let check = workload.status().admission_checks.first();
        let snapshot = Snapshot {
            workload: &workload,
            withdrawn,
            check,
            kind,
            jobs: vec![job],
            workers: workers.into(),
            now: Timestamp::UNIX_EPOCH,
        };
        plan(&snapshot).iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}

fn describe(action: &Action<'_>) -> String {
    match action {
        Action::Nominate(workers) => format!("nominate {}", workers.join("+")),
        Action::CreateWorkload(worker) => format!("offer {worker}"),
        Action::SetClusterName(worker) => format!("choose {worker}"),
        Action::CreateJob(worker, _) => format!("send {worker}"),
        Action::SetCheckState(state, _) => state.to_string(),
        Action::SetStatus(_, status) if *status == complete() => "show outcome".into(),
        Action::SetStatus(_, status) if *status == active() => "show active".into(),
        Action::SetStatus(..) => "show idle".into(),
        Action::Delete(worker, copies) => {
            let kinds: Vec<_> =
                copies.iter().map(|id| id.kind.as_ref().map_or("workload", |_| "job")).collect();
            format!("remove {} from {worker}", kinds.join("+"))
        }
        Action::RequeueAfter(delay) => format!("wait {delay:?}"),
    }
}

fn another_check(given: &mut Given) {
    let status = given.workload.status_mut();
    status.admission_checks.push(AdmissionCheckState::pending("other", Timestamp::UNIX_EPOCH));
    status.nominated_cluster_names.clear();
}

#[rstest]
#[case::new(given().with(|it| it.workload.status_mut().nominated_cluster_names.clear()), "offer a, offer b, nominate a+b")]
#[case::no_quota(given().with(|it| it.workload.conditions_mut().clear()), "")]
#[case::another_check_pending(given().with(another_check), "")]
#[case::no_job(given().with(|it| it.kind = None), "Rejected")]
#[case::managed_by_another(given().with(|it| it.job.runs_here = Some(String::new())), "Rejected")]
#[case::one_worker_lost(given().lost(A, 0), "offer b, nominate b")]
#[case::none_admits(given().offer(A, Waiting).offer(B, Waiting), "")]
#[case::one_admits(given().offer(A, Waiting).offer(B, Admitted), "choose b")]
#[case::both_admit(given().offer(A, Admitted).offer(B, Admitted), "choose a")]
#[case::dropped_worker(
    given().offer(A, Admitted).offer(B, Waiting).with(|it| it.workers[A].eligible = false),
    "remove workload from a, nominate b"
)]
#[case::spec_changed(
    given().offer(A, Admitted).with(|it| it.workload.metadata.generation = Some(2)),
    "remove workload from a, offer b"
)]
#[case::copy_of_a_namesake(
    given().offer(A, Admitted).with(|it| it.workload.metadata.uid = Some("new".into())),
    "remove workload from a, offer b"
)]
#[case::job_of_an_earlier_round(
    given().offer(A, Admitted).job(A, active()).offer(B, Admitted),
    "remove job+workload from a"
)]
#[case::job_still_terminating(
    given().job(A, active()).on(A, |it| it.jobs[0].id.terminating = true).offer(B, Admitted),
    ""
)]
#[case::worker_not_heard_yet(
    given().offer(B, Admitted).with(|it| it.workers[A].connectivity = Connectivity::Connecting),
    "nominate b"
)]
fn a_worker_is_chosen_only_when_the_job_runs_nowhere(#[case] given: Given, #[case] expected: &str) {
    assert_eq!(given.plan(), expected);
}

#[rstest]
#[case::chosen(given().chosen().offer(A, Admitted).offer(B, Admitted), "remove workload from b, send a")]
#[case::stale_job_first(given().chosen().offer(A, Admitted).job(B, active()), "remove job from b")]
#[case::sent(given().chosen().offer(A, Admitted).job(A, active()), "Ready")]
#[case::not_unsuspended_yet(given().chosen().check(Ready).offer(A, Admitted).job(A, active()), "")]
#[case::unsuspended(running().with(|it| it.job.status = json!({})), "show active")]
#[case::steady(running(), "")]
#[case::winner_dropped(running().with(|it| it.workers[A].eligible = false), "")]
#[case::lost_worker_returns(running().offer(B, Admitted).job(B, active()), "remove job+workload from b")]
#[case::ended(running().offer(A, Ended).job(A, complete()), "show outcome")]
#[case::workload_ended_first(running().offer(A, Ended), "")]
#[case::job_deleted_here(running().with(|it| it.job.terminating = true), "remove job from a")]
#[case::member_missing(running().group().on(A, |it| it.jobs.clear()), "send a")]
#[case::member_replaced_by_a_namesake(
    running().group().on(A, |it| it.jobs[0].id.origin_uid = Some("old".into())),
    "remove job from a"
)]
fn the_job_runs_only_where_cluster_name_says(#[case] given: Given, #[case] expected: &str) {
    assert_eq!(given.plan(), expected);
}

#[rstest]
#[case::short_outage(running().lost(A, 3), "wait 3s")]
#[case::just_started(running().with(|it| it.workers[A].connectivity = Connectivity::Connecting), "")]
#[case::long_outage(running().lost(A, 0), "Retry")]
#[case::outage_after_the_end(running().lost(A, 0).with(|it| it.job.has_ended = true), "")]
#[case::evicted_there(running().offer(A, Phase::Evicted), "Retry")]
#[case::evicted_there_too_late(running().offer(A, Phase::Evicted).job(A, complete()), "show outcome")]
#[case::out_of_sync(running().offer(A, Abandoned("OutOfSync".into())), "Retry")]
#[case::workload_deleted_there(running().on(A, |it| it.workload = None), "Retry")]
#[case::job_deleted_there(running().on(A, |it| it.jobs.clear()), "Retry")]
#[case::failed_by_deletion(running().job(A, complete()).on(A, |it| it.jobs[0].id.terminating = true), "Retry")]
#[case::already_answered(running().lost(A, 0).check(Retry), "")]
fn a_setback_on_the_worker_requeues(#[case] given: Given, #[case] expected: &str) {
    assert_eq!(given.plan(), expected);
}

#[rstest]
#[case::finished(running().is(Finished), "remove job+workload from a")]
#[case::deleted(running().with(|it| it.withdrawn = true), "remove job+workload from a")]
#[case::workload_copy_went_first(running().is(Finished).on(A, |it| it.workload = None), "remove job from a")]
#[case::evicted(running().is(Evicted).check(Pending), "remove job+workload from a")]
#[case::evicted_and_stopped(running().is(Evicted).on(A, |it| *it = Copies::default()), "show idle")]
#[case::evicted_too_late(running().is(Evicted).job(A, complete()), "show outcome")]
#[case::evicted_in_a_short_outage(running().is(Evicted).lost(A, 3), "wait 3s")]
#[case::evicted_in_a_long_outage(running().is(Evicted).lost(A, 0), "show idle")]
#[case::job_that_runs_here_is_left_alone(
    running().is(Evicted).lost(A, 0).with(|it| it.job.runs_here = Some(String::new())),
    ""
)]
fn copies_go_before_the_job_shows_idle(#[case] given: Given, #[case] expected: &str) {
    assert_eq!(given.plan(), expected);
}

//! The next action for one Workload, other than being given quota.

use batch_api::kueue::{
    Admission, AdmissionCheckState, CheckState, ClusterQueueSpec,
    ConditionType::{Admitted, DeactivationTarget, QuotaReserved, Requeued, WaitingForReplacementPods},
    Conditioned, LocalQueue, Reason, RequeueState, StopPolicy, Workload, api_time, gated_by, names,
};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{
    activity::{Activity, CachedClusterQueue, covers_every_flavor},
    timeouts::{self, Timeout},
    transitions,
};
use crate::config::WaitForPodsReady;

/// A Workload's LocalQueue, and the ClusterQueue where it holds or awaits quota.
#[derive(Clone, Copy)]
pub(super) struct Queues<'a> {
    pub local: Option<&'a LocalQueue>,
    pub cluster_queue: Option<&'a CachedClusterQueue>,
    pub wait_for_pods_ready: Option<&'a WaitForPodsReady>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Status(Change),
    Deactivate,
    RemoveFinalizer,
    WaitUntil(Timestamp),
}

/// A change of the status.
#[derive(Debug, PartialEq)]
pub(super) enum Change {
    Reserve(Admission),
    /// Matches the checks to the ClusterQueue's, and admits if all are ready.
    Check,
    /// Says why there is no quota, and gives back any that is reserved.
    Wait(Reason, String),
    Evict(Reason, String),
    Preempt(Reason, String),
    /// Evicts it because its Pods are not ready, and keeps it out of the queue until this time.
    BackOff(Timestamp),
    MarkForDeactivation(Reason),
    Release,
    Requeue(Reason),
    /// A Workload that is reactivated neither sits out an earlier delay nor is deactivated again.
    Forget,
    FinishOrphan,
}

/// It would take quota, were its queues willing.
pub(super) fn wants_quota(workload: &Workload) -> bool {
    is_in_line(workload) && gated_by(&workload.metadata).is_none()
}

fn is_in_line(workload: &Workload) -> bool {
    workload.spec.active
        && workload.metadata.deletion_timestamp.is_none()
        && !workload.has_quota()
        && !workload.is_finished()
        && !workload.is_true(WaitingForReplacementPods)
        && workload.reason(QuotaReserved) != Some(Reason::OnHold)
}

pub(super) fn plan(workload: &Workload, queues: Queues, now: Timestamp) -> Option<Action> {
    // A job's controller does these for the Workloads that it owns.
    if workload.owner_references().is_empty() {
        if workload.is_finished() || workload.metadata.deletion_timestamp.is_some() {
            let held = workload.finalizers().iter().any(|it| it == names::RESOURCE_IN_USE_FINALIZER);
            return held.then_some(Action::RemoveFinalizer);
        }
        let labels = workload.labels();
        if labels.contains_key(names::JOB_UID_LABEL) && !labels.contains_key(names::MULTIKUEUE_ORIGIN_LABEL) {
            return Some(Action::Status(Change::FinishOrphan));
        }
        if workload.is_evicted() && workload.has_quota() {
            return Some(Action::Status(Change::Release));
        }
    }
    if workload.is_finished() {
        None
    } else if !workload.spec.active {
        let remembers = workload.status().requeue_state.is_some() || workload.is_true(DeactivationTarget);
        let forget = || remembers.then_some(Change::Forget);
        (!workload.is_evicted()).then(|| deactivation(workload)).or_else(forget).map(Action::Status)
    } else if workload.is_true(DeactivationTarget) {
        Some(Action::Deactivate)
    } else if workload.has_quota() {
        while_reserving(workload, queues, now)
    } else {
        while_waiting(workload, queues, now)
    }
}

fn deactivation(workload: &Workload) -> Change {
    let (reason, message) =
        match (checks_in(workload, CheckState::Rejected), workload.reason(DeactivationTarget)) {
            (Some(checks), _) => (Reason::DeactivatedDueToAdmissionCheck, format!("Rejected by {checks}")),
            (_, Some(Reason::RequeuingLimitExceeded)) => (
                Reason::DeactivatedDueToRequeuingLimitExceeded,
                "Its Pods were too often not ready in time".to_owned(),
            ),
            (_, Some(Reason::MaximumExecutionTimeExceeded)) => (
                Reason::DeactivatedDueToMaximumExecutionTimeExceeded,
                "It has run for its maximum time".to_owned(),
            ),
            _ => (Reason::Deactivated, "The Workload is deactivated".to_owned()),
        };
    Change::Evict(reason, message)
}

fn while_reserving(workload: &Workload, queues: Queues, now: Timestamp) -> Option<Action> {
    if workload.is_evicted() {
        return None;
    }
    if checks_in(workload, CheckState::Rejected).is_some() {
        return Some(Action::Deactivate);
    }
    let change = if let Some(checks) = checks_in(workload, CheckState::Retry) {
        Change::Evict(Reason::AdmissionCheck, format!("A retry was asked for by {checks}"))
    } else if workload.is_admitted() {
        if queues.local_stop_policy() == Some(StopPolicy::HoldAndDrain) {
            Change::Evict(Reason::LocalQueueStopped, "The LocalQueue is stopped".to_owned())
        } else if queues.cluster_queue_stop_policy() == Some(StopPolicy::HoldAndDrain) {
            Change::Evict(Reason::ClusterQueueStopped, "The ClusterQueue is stopped".to_owned())
        } else {
            return while_running(workload, queues.wait_for_pods_ready, now);
        }
    } else if let Some(cause) = queues.closure(workload) {
        Change::Wait(Reason::Inadmissible, cause)
    } else {
        let current = workload.status().admission_checks.iter().map(|check| check.name.as_str());
        let in_step = current.eq(required_checks(workload, &queues.cluster_queue?.queue.spec));
        if in_step && !all_checks_ready(workload) {
            return None;
        }
        Change::Check
    };
    Some(Action::Status(change))
}

fn while_running(workload: &Workload, wait: Option<&WaitForPodsReady>, now: Timestamp) -> Option<Action> {
    let change = match timeouts::next(workload, wait)? {
        (time, _) if time > now => return Some(Action::WaitUntil(time)),
        (_, Timeout::Execution) => Change::MarkForDeactivation(Reason::MaximumExecutionTimeExceeded),
        (_, Timeout::PodsReady) => {
            let strategy = &wait?.requeuing_strategy;
            let earlier =
                workload.status().requeue_state.as_ref().and_then(|it| it.count).unwrap_or(0).unsigned_abs();
            if strategy.backoff_limit_count.is_some_and(|limit| earlier >= limit) {
                Change::MarkForDeactivation(Reason::RequeuingLimitExceeded)
            } else {
                Change::BackOff(now.checked_add(strategy.backoff(earlier)).ok()?)
            }
        }
    };
    Some(Action::Status(change))
}

fn while_waiting(workload: &Workload, queues: Queues, now: Timestamp) -> Option<Action> {
    if workload.is_false(Requeued) {
        let running = Some(StopPolicy::None);
        let reason = match workload.reason(Requeued)? {
            Reason::Deactivated
            | Reason::DeactivatedDueToAdmissionCheck
            | Reason::DeactivatedDueToRequeuingLimitExceeded
            | Reason::DeactivatedDueToMaximumExecutionTimeExceeded => Reason::Reactivated,
            Reason::LocalQueueStopped if queues.local_stop_policy() == running => Reason::LocalQueueRestarted,
            Reason::ClusterQueueStopped if queues.cluster_queue_stop_policy() == running => {
                Reason::ClusterQueueRestarted
            }
            Reason::AdmissionCheck | Reason::PodsReadyTimeout => {
                match workload.status().requeue_state.as_ref().and_then(|state| state.requeue_at.as_ref()) {
                    Some(time) if time.0 > now => return Some(Action::WaitUntil(time.0)),
                    _ => Reason::BackoffFinished,
                }
            }
            _ => return None,
        };
        return Some(Action::Status(Change::Requeue(reason)));
    }
    if !is_in_line(workload) {
        return None;
    }
    if let Some(gates) = gated_by(&workload.metadata) {
        return wait(workload, Reason::AdmissionGated, &format!("Admission is gated by: {gates}"))
            .map(Action::Status);
    }
    let cause = queues.closure(workload).or_else(|| {
        let activity = Activity::of_local_queue(queues.local?, queues.cluster_queue);
        (!activity.is_active()).then_some(activity.message)
    })?;
    wait(workload, Reason::Inadmissible, &cause).map(Action::Status)
}

/// The change that makes a waiting Workload give this explanation, unless it does already.
pub(super) fn wait(workload: &Workload, reason: Reason, message: &str) -> Option<Change> {
    let said = workload
        .condition(QuotaReserved)
        .is_some_and(|it| it.reason == reason.as_ref() && it.message == message);
    (!said).then(|| Change::Wait(reason, message.to_owned()))
}

impl Queues<'_> {
    fn local_stop_policy(self) -> Option<StopPolicy> {
        self.local.map(|queue| queue.spec.stop_policy)
    }

    fn cluster_queue_stop_policy(self) -> Option<StopPolicy> {
        self.cluster_queue.map(|cluster_queue| cluster_queue.queue.spec.stop_policy)
    }

    /// Why nothing new may start, if one of the queues is missing, stopped or on its way out.
    fn closure(self, workload: &Workload) -> Option<String> {
        let Some(local) = self.local.filter(|queue| queue.metadata.deletion_timestamp.is_none()) else {
            return Some(format!("LocalQueue {} does not exist", workload.spec.queue_name));
        };
        let cluster_stopped = self
            .cluster_queue
            .is_none_or(|it| matches!(it.activity.reason, Reason::Stopped | Reason::Terminating));
        (cluster_stopped || local.spec.stop_policy != StopPolicy::None)
            .then(|| Activity::of_local_queue(local, self.cluster_queue).message)
    }
}

impl Change {
    pub fn apply(self, workload: &mut Workload, queues: Queues, now: Timestamp) {
        let queue = queues.cluster_queue.map(|cluster_queue| &cluster_queue.queue.spec);
        match self {
            Self::Reserve(admission) => {
                transitions::reserve_quota(workload, admission, now);
                // In the same write, which spares the job's controller one.
                if queues.wait_for_pods_ready.is_some() && !workload.owner_references().is_empty() {
                    transitions::await_start(workload, now);
                }
                Self::Check.apply(workload, queues, now);
            }
            Self::Check => {
                sync_checks(workload, queue, now);
                if all_checks_ready(workload) {
                    workload.set_condition(Admitted, true, Reason::Admitted, "The Workload is admitted", now);
                }
            }
            Self::Wait(reason, message) => {
                if workload.has_quota() {
                    transitions::drop_reservation(workload, reason, &message, now);
                } else {
                    workload.set_condition(QuotaReserved, false, reason, message, now);
                }
                sync_checks(workload, queue, now);
            }
            Self::Evict(reason, message) => {
                set_requeue_time(workload, retry_time(workload));
                transitions::evict(workload, reason, &message, now);
            }
            Self::Preempt(reason, message) => transitions::preempt(workload, reason, &message, now),
            Self::BackOff(until) => {
                let count =
                    workload.status_mut().requeue_state.get_or_insert_default().count.get_or_insert(0);
                *count = count.saturating_add(1);
                set_requeue_time(workload, Some(until));
                transitions::evict(
                    workload,
                    Reason::PodsReadyTimeout,
                    "Its Pods were not ready in time",
                    now,
                );
            }
            Self::MarkForDeactivation(reason) => {
                workload.set_condition(
                    DeactivationTarget,
                    true,
                    reason,
                    "The Workload is to be deactivated",
                    now,
                );
            }
            Self::Release => {
                transitions::release_quota(workload, now);
            }
            Self::Requeue(reason) => {
                set_requeue_time(workload, None);
                if workload.reason(Requeued) == Some(Reason::DeactivatedDueToMaximumExecutionTimeExceeded) {
                    workload.status_mut().accumulated_past_execution_time_seconds = None;
                }
                workload.set_condition(Requeued, true, reason, "The Workload is queued again", now);
            }
            Self::Forget => {
                workload.status_mut().requeue_state = None;
                workload.conditions_mut().retain(|it| it.type_ != DeactivationTarget.as_ref());
            }
            Self::FinishOrphan => {
                transitions::finish(workload, Reason::OwnerNotFound, "The job no longer exists", now);
            }
        }
    }
}

/// The count of time-outs stays.
fn set_requeue_time(workload: &mut Workload, time: Option<Timestamp>) {
    let state = &mut workload.status_mut().requeue_state;
    let wanted =
        RequeueState { count: state.as_ref().and_then(|it| it.count), requeue_at: time.map(api_time) };
    *state = Some(wanted).filter(|it| *it != RequeueState::default());
}

/// The ClusterQueue's checks that apply to the Workload's flavors, or before it has any, to all flavors.
fn required_checks<'a>(workload: &Workload, queue: &'a ClusterQueueSpec) -> Vec<&'a str> {
    let assignments = workload.admission().map_or(&[][..], |admission| &admission.pod_set_assignments);
    let given: Vec<_> = assignments.iter().flat_map(|assignment| assignment.flavors.values()).collect();
    let rules = queue.checks().iter().filter(|rule| {
        covers_every_flavor(rule, queue) || rule.on_flavors.iter().any(|flavor| given.contains(&flavor))
    });
    let mut names: Vec<_> = rules.map(|rule| rule.name.as_str()).collect();
    names.sort_unstable();
    names
}

fn sync_checks(workload: &mut Workload, queue: Option<&ClusterQueueSpec>, now: Timestamp) {
    let Some(queue) = queue else { return };
    let state =
        |name| workload.check(name).cloned().unwrap_or_else(|| AdmissionCheckState::pending(name, now));
    let checks = required_checks(workload, queue).into_iter().map(state).collect();
    workload.status_mut().admission_checks = checks;
}

fn all_checks_ready(workload: &Workload) -> bool {
    workload.status().admission_checks.iter().all(|check| check.state == CheckState::Ready)
}

/// Names the checks that are in `state`, with their messages.
fn checks_in(workload: &Workload, state: CheckState) -> Option<String> {
    let checks = workload.status().admission_checks.iter().filter(|check| check.state == state);
    let named: Vec<_> = checks
        .map(|check| match check.message.as_str() {
            "" => format!("AdmissionCheck {}", check.name),
            message => format!("AdmissionCheck {} ({message})", check.name),
        })
        .collect();
    (!named.is_empty()).then(|| named.join(", "))
}

/// The latest time that a check asks the Workload to wait for.
fn retry_time(workload: &Workload) -> Option<Timestamp> {
    let retries = workload.status().admission_checks.iter().filter(|check| check.state == CheckState::Retry);
    retries
        .filter_map(|check| {
            let delay = SignedDuration::from_secs(check.requeue_after_seconds?.into());
            check.last_transition_time.0.checked_add(delay).ok()
        })
        .max()
}

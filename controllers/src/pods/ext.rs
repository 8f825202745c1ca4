//! What queueing reads from a Pod.

use batch_api::kueue::names;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::jobs::metadata::prebuilt_workload_name;
use crate::jobs::workload::workload_name;

pub(crate) trait PodExt {
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn group_name(&self) -> Option<&str>;
    /// The size of its group, if that is given and is a positive integer.
    fn total_count(&self) -> Option<usize>;
    fn role(&self) -> &str;
    fn is_unretriable(&self) -> bool;
    /// Whether its group never finishes.
    fn is_serving(&self) -> bool;
    /// Whether its group asks for quota as soon as it has one Pod.
    fn is_fast_admitted(&self) -> bool;
    fn has_suspending_parent(&self) -> bool;
    /// Whether its Workload is made by someone else, as on a MultiKueue worker.
    fn is_prebuilt(&self) -> bool;
    /// As the Pods of a StatefulSet do.
    fn shares_its_parents_workload(&self) -> bool {
        self.has_suspending_parent() && self.is_prebuilt()
    }
    /// The name that its Workload has, or will have.
    fn workload_name(&self) -> String;

    fn is_gated(&self) -> bool;
    /// Whether it still has our finalizer.
    fn has_finalizer(&self) -> bool;
    /// Whether we still answer for it: it has the finalizer, or a parent in place of that.
    fn is_tracked(&self) -> bool;
    fn is_terminating(&self) -> bool;
    fn has_succeeded(&self) -> bool;
    fn has_ended(&self) -> bool;
    fn is_ready(&self) -> bool;
    /// Whether it has not succeeded and never will: it has failed, or was deleted before it had a node.
    fn is_lost(&self) -> bool;
    /// Whether it is free to run, and has neither ended nor been told to.
    fn is_started(&self) -> bool;
    /// Whether it may have containers on a node. On a MultiKueue manager only the phase tells.
    fn may_be_running(&self) -> bool;
    /// When to stop waiting for a terminating Pod, whose node may be lost.
    fn overdue_at(&self) -> Option<Timestamp>;
    /// Whether the quota for it cannot be given back yet.
    fn uses_quota(&self, now: Timestamp) -> bool;
}

impl PodExt for Pod {
    fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    fn group_name(&self) -> Option<&str> {
        let given = [self.annotation(names::POD_GROUP_NAME_LABEL), self.label(names::POD_GROUP_NAME_LABEL)];
        given.into_iter().flatten().find(|name| !name.is_empty())
    }

    fn total_count(&self) -> Option<usize> {
        let count: i32 = self.annotation(names::POD_GROUP_TOTAL_COUNT_ANNOTATION)?.parse().ok()?;
        usize::try_from(count).ok().filter(|count| *count > 0)
    }

    fn role(&self) -> &str {
        self.annotation(names::ROLE_HASH_ANNOTATION).unwrap_or_default()
    }

    fn is_unretriable(&self) -> bool {
        self.annotation(names::RETRIABLE_IN_GROUP_ANNOTATION) == Some("false")
    }

    fn is_serving(&self) -> bool {
        self.annotation(names::POD_GROUP_SERVING_ANNOTATION) == Some("true")
    }

    fn is_fast_admitted(&self) -> bool {
        self.annotation(names::POD_GROUP_FAST_ADMISSION_ANNOTATION) == Some("true")
    }

    fn has_suspending_parent(&self) -> bool {
        self.annotation(names::POD_SUSPENDING_PARENT_ANNOTATION).is_some()
    }

    fn is_prebuilt(&self) -> bool {
        prebuilt_workload_name(&self.metadata).is_some()
    }

    fn workload_name(&self) -> String {
        let given = self.group_name().or_else(|| prebuilt_workload_name(&self.metadata));
        given.map_or_else(|| workload_name("Pod", &self.metadata), str::to_owned)
    }

    fn is_gated(&self) -> bool {
        let mut gates = self.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
        gates.any(|gate| gate.name == names::ADMISSION_GATE)
    }

    fn has_finalizer(&self) -> bool {
        self.finalizers().iter().any(|finalizer| finalizer == names::MANAGED_FINALIZER)
    }

    fn is_tracked(&self) -> bool {
        self.has_finalizer() || self.has_suspending_parent()
    }

    fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn has_succeeded(&self) -> bool {
        phase(self) == "Succeeded"
    }

    fn has_ended(&self) -> bool {
        matches!(phase(self), "Succeeded" | "Failed")
    }

    fn is_ready(&self) -> bool {
        let mut conditions = self.status.iter().flat_map(|status| status.conditions.iter().flatten());
        !self.has_ended() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
    }

    fn is_lost(&self) -> bool {
        !self.has_succeeded() && (self.has_ended() || (self.is_terminating() && !is_bound(self)))
    }

    fn is_started(&self) -> bool {
        !self.is_gated() && !self.has_ended() && !self.is_terminating()
    }

    fn may_be_running(&self) -> bool {
        !self.has_ended() && (is_bound(self) || phase(self) == "Running")
    }

    fn overdue_at(&self) -> Option<Timestamp> {
        // The deletion timestamp is already one grace period after the request, so this allows two.
        let grace = SignedDuration::from_secs(self.metadata.deletion_grace_period_seconds.unwrap_or(0));
        self.metadata.deletion_timestamp.as_ref()?.0.checked_add(grace).ok()
    }

    fn uses_quota(&self, now: Timestamp) -> bool {
        self.is_started() || (self.may_be_running() && self.overdue_at().is_none_or(|time| now < time))
    }
}

/// When the last of the terminating Pods that still use quota is overdue.
pub(crate) fn all_overdue_at(pods: &[&Pod], now: Timestamp) -> Option<Timestamp> {
    pods.iter().filter(|pod| pod.uses_quota(now)).filter_map(|pod| pod.overdue_at()).max()
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

fn is_bound(pod: &Pod) -> bool {
    pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).is_some_and(|node| !node.is_empty())
}

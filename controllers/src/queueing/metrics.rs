//! Prometheus metrics, under the names that Kueue's dashboards and alerts use.

use std::sync::atomic::AtomicU64;

use batch_api::{
    kueue::{ClusterQueueSpec, Reason},
    quantity::Amount,
};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::{activity::CachedClusterQueue, cache::ClusterQueueState};

type Labels = Vec<(&'static str, String)>;
type Quantities = Family<Labels, Gauge<f64, AtomicU64>>;

const PENDING_STATES: [&str; 2] = ["active", "inadmissible"];
const QUEUE_STATES: [&str; 3] = ["active", "pending", "terminating"];

#[derive(Default)]
pub struct Metrics {
    reserved: Family<Labels, Counter>,
    admitted: Family<Labels, Counter>,
    evicted: Family<Labels, Counter>,
    preempted: Family<Labels, Counter>,
    finished: Family<Labels, Counter>,
    reservation_wait: Waits,
    admission_wait: Waits,
    pending: Family<Labels, Gauge>,
    reserving_now: Family<Labels, Gauge>,
    admitted_now: Family<Labels, Gauge>,
    state: Family<Labels, Gauge>,
    quota: Quantities,
    reservation: Quantities,
    usage: Quantities,
}

struct Waits(Family<Labels, Histogram>);

impl Default for Waits {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| {
            Histogram::new([1.0].into_iter().chain(exponential_buckets(2.5, 2.0, 13)))
        }))
    }
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        let registry = registry.sub_registry_with_prefix("kueue");
        for (name, help, counter) in [
            ("quota_reserved_workloads", "Reservations of quota", &self.reserved),
            ("admitted_workloads", "Admissions", &self.admitted),
            ("evicted_workloads", "Evictions", &self.evicted),
            ("preempted_workloads", "Preemptions", &self.preempted),
            ("finished_workloads", "Workloads that finished while they held quota", &self.finished),
        ] {
            registry.register(name, help, counter.clone());
        }
        for (name, help, waits) in [
            ("quota_reserved_wait_time_seconds", "Time from queueing to reservation", &self.reservation_wait),
            ("admission_wait_time_seconds", "Time from queueing to admission", &self.admission_wait),
        ] {
            registry.register(name, help, waits.0.clone());
        }
        for (name, help, gauge) in [
            ("pending_workloads", "Workloads that wait for quota", &self.pending),
            ("reserving_active_workloads", "Unfinished Workloads that hold quota", &self.reserving_now),
            ("admitted_active_workloads", "Unfinished Workloads that are admitted", &self.admitted_now),
            ("cluster_queue_status", "1 for the state that the ClusterQueue is in", &self.state),
        ] {
            registry.register(name, help, gauge.clone());
        }
        for (name, help, gauge) in [
            ("cluster_queue_nominal_quota", "Quota", &self.quota),
            ("cluster_queue_resource_reservation", "Quota that is reserved", &self.reservation),
            ("cluster_queue_resource_usage", "Quota that admitted Workloads hold", &self.usage),
        ] {
            registry.register(name, help, gauge.clone());
        }
    }

    pub(super) fn reserved(&self, queue: &str, waited_seconds: f64) {
        self.reserved.get_or_create(&labels(queue, &[])).inc();
        self.reservation_wait.0.get_or_create(&labels(queue, &[])).observe(waited_seconds);
    }

    pub(super) fn admitted(&self, queue: &str, waited_seconds: f64) {
        self.admitted.get_or_create(&labels(queue, &[])).inc();
        self.admission_wait.0.get_or_create(&labels(queue, &[])).observe(waited_seconds);
    }

    pub(super) fn evicted(&self, queue: &str, reason: &str) {
        self.evicted.get_or_create(&labels(queue, &[("reason", known(reason))])).inc();
    }

    pub(super) fn preempted(&self, queue: &str, reason: &str) {
        let labels =
            vec![("preempting_cluster_queue", queue.to_owned()), ("reason", known(reason).to_owned())];
        self.preempted.get_or_create(&labels).inc();
    }

    pub(super) fn finished(&self, queue: &str) {
        self.finished.get_or_create(&labels(queue, &[])).inc();
    }

    pub(super) fn set_gauges(
        &self,
        queue: &str,
        cluster_queue: &CachedClusterQueue,
        state: &ClusterQueueState,
    ) {
        let totals = &state.totals;
        let current = match cluster_queue.activity.reason {
            Reason::Ready => "active",
            Reason::Terminating => "terminating",
            _ => "pending",
        };
        for status in QUEUE_STATES {
            self.state.get_or_create(&labels(queue, &[("status", status)])).set((status == current).into());
        }
        // As in Kueue, a Workload is inadmissible once it has been tried, until something changes.
        let untried =
            state.classes.values().filter(|class| cluster_queue.activity.is_active() && !class.inadmissible);
        let untried =
            i32::try_from(untried.map(|class| class.members.len()).sum::<usize>()).unwrap_or(i32::MAX);
        for (status, count) in PENDING_STATES.into_iter().zip([untried, totals.pending - untried]) {
            self.pending.get_or_create(&labels(queue, &[("status", status)])).set(count.into());
        }
        self.reserving_now.get_or_create(&labels(queue, &[])).set(totals.reserving.into());
        self.admitted_now.get_or_create(&labels(queue, &[])).set(totals.admitted.into());
        for (flavor, resource, quota) in quotas(&cluster_queue.queue.spec) {
            let labels = labels(queue, &[("flavor", flavor), ("resource", resource)]);
            self.quota.get_or_create(&labels).set(number(quota));
            self.reservation.get_or_create(&labels).set(number(totals.reservation.get(flavor, resource)));
            self.usage.get_or_create(&labels).set(number(totals.usage.get(flavor, resource)));
        }
    }

    /// Drops the gauges of a ClusterQueue that has changed or gone.
    pub(super) fn forget(&self, queue: &str, spec: Option<&ClusterQueueSpec>) {
        for status in QUEUE_STATES.into_iter().chain(PENDING_STATES) {
            self.state.remove(&labels(queue, &[("status", status)]));
            self.pending.remove(&labels(queue, &[("status", status)]));
        }
        self.reserving_now.remove(&labels(queue, &[]));
        self.admitted_now.remove(&labels(queue, &[]));
        for (flavor, resource, _) in spec.into_iter().flat_map(quotas) {
            for gauge in [&self.quota, &self.reservation, &self.usage] {
                gauge.remove(&labels(queue, &[("flavor", flavor), ("resource", resource)]));
            }
        }
    }
}

fn labels(queue: &str, more: &[(&'static str, &str)]) -> Labels {
    [("cluster_queue", queue)].iter().chain(more).map(|(name, value)| (*name, (*value).to_owned())).collect()
}

/// Anyone can write a reason, and each distinct one would be a series for ever.
fn known(reason: &str) -> &'static str {
    reason.parse::<Reason>().map_or("Other", Into::into)
}

fn quotas(spec: &ClusterQueueSpec) -> impl Iterator<Item = (&str, &str, Amount)> {
    spec.flavors().flat_map(|flavor| {
        flavor.resources.iter().map(|quota| (flavor.name.as_str(), quota.name.as_str(), quota.nominal_quota))
    })
}

#[expect(clippy::cast_precision_loss, reason = "Prometheus has only floats")]
fn number(amount: Amount) -> f64 {
    amount.as_millis() as f64 / 1000.0
}

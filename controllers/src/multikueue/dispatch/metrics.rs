//! Dispatch counters, under Kueue's names and labels.

use batch_api::kueue::Workload;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use crate::runtime::Context;

pub(super) struct PerWorker {
    counts: Family<[(&'static str, String); 3], Counter>,
    role: &'static str,
}

impl PerWorker {
    pub fn register(context: &Context, name: &str, help: &str) -> Self {
        let counts = Family::default();
        context.metrics().register(name, help, counts.clone());
        let role = if context.config().leader_election.leader_elect { "leader" } else { "standalone" };
        Self { counts, role }
    }

    pub fn count(&self, workload: &Workload, worker: &str) {
        let queue = workload.admission().map(|admission| admission.cluster_queue.clone()).unwrap_or_default();
        let labels =
            [("cluster_queue", queue), ("cluster", worker.into()), ("replica_role", self.role.into())];
        self.counts.get_or_create(&labels).inc();
    }
}

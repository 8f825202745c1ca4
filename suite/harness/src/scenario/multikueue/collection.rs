//! Plants Workloads for the collector, and proves that it has run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use objects::kueue::names::{MAIN_POD_SET, MULTIKUEUE_ORIGIN_LABEL};
use objects::kueue::{ConditionType, PodSet, Workload, WorkloadSpec};

use super::connection::Connection;
use crate::draft::pod_template;
use crate::error::{Step, Stop};
use crate::expect::is_false;
use crate::scenario::{Cluster, Handle, Scenario};

/// Numbers the sentinels, as one scenario may await several collections at once.
static SENTINELS: AtomicUsize = AtomicUsize::new(0);

impl Cluster {
    /// Creates a Workload that no job owns, in a queue that need not exist.
    pub async fn bare_workload(&self, name: &str, queue: &str) -> Step<Handle<Workload>> {
        self.create(bare(name, queue)).await
    }

    /// Creates a Workload for a planted copy to stand for, and waits until the controller knows of it.
    pub async fn original(&self, name: &str) -> Step<Handle<Workload>> {
        let workload = self.bare_workload(name, "nowhere").await?;
        self.set_up("ADM-06", workload.eventually(is_false(ConditionType::QuotaReserved))).await?;
        Ok(workload)
    }

    /// Creates a Workload as if a manager of this origin had sent it. Nothing admits it.
    pub async fn plant(&self, name: &str, origin: &str) -> Step<Handle<Workload>> {
        let mut workload = bare(name, "nowhere");
        workload.metadata.labels = Some([(MULTIKUEUE_ORIGIN_LABEL.to_owned(), origin.to_owned())].into());
        self.create(workload).await
    }
}

impl Scenario {
    /// `gcInterval` in the default profile. Skips the scenario unless a wait can cover two intervals.
    pub fn short_gc_interval(&self) -> Step<Duration> {
        let (interval, longest) = (self.settings().gc_interval, self.manager.session.options.timeout / 3);
        if interval.is_zero() || interval > longest {
            return Err(Stop::Skipped(format!(
                "collection is off, or gcInterval is longer than {longest:.1?}, a third of --timeout"
            )));
        }
        Ok(interval)
    }

    /// Connects the manager to a worker for the sake of collection. No MultiKueueConfig lists it.
    pub async fn collect_on(&self, worker: &Cluster) -> Step<Connection> {
        self.short_gc_interval()?;
        self.connect(worker).await
    }

    /// The barrier for "is not collected": a whole sweep has passed over all that is on the worker now.
    /// It takes two orphans, because the first may fall early in a sweep that was already under way.
    pub async fn await_collection(&self, worker: &Cluster) -> Step {
        self.short_gc_interval()?;
        for _ in 0..2 {
            let number = SENTINELS.fetch_add(1, Ordering::Relaxed);
            let sentinel = worker.plant(&format!("sentinel-{number}"), self.origin()).await?;
            worker.set_up("GC-01", sentinel.gone()).await?;
        }
        Ok(())
    }
}

fn bare(name: &str, queue: &str) -> Workload {
    let pod_sets = vec![PodSet::new(MAIN_POD_SET, 1, pod_template())];
    Workload::new(name, WorkloadSpec { pod_sets, queue_name: queue.to_owned(), ..WorkloadSpec::default() })
}

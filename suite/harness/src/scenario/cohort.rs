//! Queues that share quota.

use objects::kueue::{Cohort, CohortSpec, PreemptionPolicy};
use objects::quantity::Amount;

use super::cluster::Cluster;
use super::queue::{Flavor, QueueBuilder, resource_groups};

impl Flavor {
    /// This much CPU of the flavor `pool`, which several queues may have.
    pub fn pool(millicpu: i64) -> Self {
        Self::new("pool").millicpu(millicpu).shared()
    }

    /// Only the first queue that has it creates it.
    pub fn shared(mut self) -> Self {
        self.is_shared = true;
        self
    }

    pub fn borrowing_limit(mut self, millis: impl Into<Option<i64>>) -> Self {
        self.borrowing_limit = millis.into().map(Amount::millis);
        self
    }

    pub fn lending_limit(mut self, millis: impl Into<Option<i64>>) -> Self {
        self.lending_limit = millis.into().map(Amount::millis);
        self
    }
}

impl QueueBuilder {
    pub fn cohort(self, name: &str) -> Self {
        let name = self.cluster().unique(name);
        self.edit(|spec| spec.cohort_name = Some(name))
    }

    /// Which borrowers it preempts to get its own quota back.
    pub fn reclaiming(self, policy: PreemptionPolicy) -> Self {
        self.edit(move |spec| spec.preemption.get_or_insert_default().reclaim_within_cohort = Some(policy))
    }
}

impl Cluster {
    /// Describes a Cohort. One without a parent or quota need not be created.
    pub fn cohort(&self, name: &str, parent: Option<&str>, flavors: &[Flavor]) -> Cohort {
        let (parent_name, resource_groups) =
            (parent.map(|it| self.unique(it)), resource_groups(self, flavors));
        Cohort::new(&self.unique(name), CohortSpec { parent_name, resource_groups, ..CohortSpec::default() })
    }
}

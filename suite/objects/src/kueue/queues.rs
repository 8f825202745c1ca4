//! Queues, and the flavors and admission checks that they name.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Taint, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use serde::{Deserialize, Serialize};

use crate::quantity::Amount;
use crate::view::{object, views};

object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "localqueues",
    NamespaceResourceScope,
    LocalQueue,
    LocalQueueSpec,
    QueueStatus
);
object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "clusterqueues",
    ClusterResourceScope,
    ClusterQueue,
    ClusterQueueSpec,
    QueueStatus
);
object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "resourceflavors",
    ClusterResourceScope,
    ResourceFlavor,
    ResourceFlavorSpec
);
object!(
    "kueue.x-k8s.io",
    "v1beta2",
    "admissionchecks",
    ClusterResourceScope,
    AdmissionCheck,
    AdmissionCheckSpec,
    ActiveStatus
);

object!("kueue.x-k8s.io", "v1beta2", "cohorts", ClusterResourceScope, Cohort, CohortSpec);

views! {
    LocalQueueSpec { cluster_queue: String, stop_policy: Option<StopPolicy> }

    ClusterQueueSpec {
        resource_groups: Vec<ResourceGroup>,
        queueing_strategy: Option<QueueingStrategy>,
        /// Empty selects every namespace, and absent selects none.
        namespace_selector: Option<LabelSelector>,
        flavor_fungibility: Option<FlavorFungibility>,
        preemption: Option<Preemption>,
        admission_checks_strategy: Option<AdmissionChecksStrategy>,
        stop_policy: Option<StopPolicy>,
        cohort_name: Option<String>,
        fair_sharing: Option<FairSharing>,
    }
    CohortSpec { parent_name: Option<String>, resource_groups: Vec<ResourceGroup>, fair_sharing: Option<FairSharing> }
    FairSharing { weight: Option<Amount> }
    ResourceGroup { covered_resources: Vec<String>, flavors: Vec<FlavorQuotas> }
    FlavorQuotas { name: String, resources: Vec<ResourceQuota> }
    ResourceQuota {
        name: String,
        nominal_quota: Option<Amount>,
        borrowing_limit: Option<Amount>,
        lending_limit: Option<Amount>,
    }
    FlavorFungibility {
        when_can_borrow: Option<FlavorSearch>,
        when_can_preempt: Option<FlavorSearch>,
        preference: Option<FlavorPreference>,
    }
    Preemption {
        within_cluster_queue: Option<PreemptionPolicy>,
        reclaim_within_cohort: Option<PreemptionPolicy>,
        borrow_within_cohort: Option<BorrowWithinCohort>,
    }
    BorrowWithinCohort { policy: Option<PreemptionPolicy>, max_priority_threshold: Option<i32> }
    AdmissionChecksStrategy { admission_checks: Vec<AdmissionCheckRule> }
    AdmissionCheckRule { name: String, on_flavors: Vec<String> }

    /// The status of a ClusterQueue or a LocalQueue.
    QueueStatus {
        conditions: Vec<Condition>,
        flavors_reservation: Vec<FlavorUsage>,
        flavors_usage: Vec<FlavorUsage>,
        pending_workloads: Option<i32>,
        reserving_workloads: Option<i32>,
        admitted_workloads: Option<i32>,
        fair_sharing: Option<FairSharingStatus>,
    }
    FairSharingStatus { weighted_share: Option<i64> }
    FlavorUsage { name: String, resources: Vec<ResourceUsage> }
    ResourceUsage { name: String, total: Option<Amount>, borrowed: Option<Amount> }

    ResourceFlavorSpec {
        node_labels: BTreeMap<String, String>,
        node_taints: Vec<Taint>,
        tolerations: Vec<Toleration>,
        topology_name: Option<String>,
    }

    AdmissionCheckSpec { controller_name: String, parameters: Option<ParametersReference> }
    ParametersReference { api_group: String, kind: String, name: String }
    /// The status of an AdmissionCheck or a MultiKueueCluster.
    ActiveStatus { conditions: Vec<Condition> }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QueueingStrategy {
    #[serde(rename = "BestEffortFIFO")]
    BestEffortFifo,
    #[serde(rename = "StrictFIFO")]
    StrictFifo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopPolicy {
    None,
    Hold,
    HoldAndDrain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FlavorSearch {
    MayStopSearch,
    TryNextFlavor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PreemptionPolicy {
    Never,
    LowerPriority,
    LowerOrNewerEqualPriority,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FlavorPreference {
    BorrowingOverPreemption,
    PreemptionOverBorrowing,
}

impl ResourceQuota {
    pub fn new(name: &str, nominal_quota: Amount) -> Self {
        Self { name: name.to_owned(), nominal_quota: Some(nominal_quota), ..Self::default() }
    }
}

impl ClusterQueueSpec {
    /// Requires the admission check with this name, on these flavors or, with none, on all.
    pub fn add_check(&mut self, name: &str, on_flavors: Vec<String>) {
        let rule = AdmissionCheckRule { name: name.to_owned(), on_flavors, ..AdmissionCheckRule::default() };
        self.admission_checks_strategy.get_or_insert_default().admission_checks.push(rule);
    }
}

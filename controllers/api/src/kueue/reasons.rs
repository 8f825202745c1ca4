//! Condition types and reasons. Each prints as it appears in the API.

use strum::{AsRefStr, Display, EnumString, IntoStaticStr};

/// The type of a condition on any kind in this group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, AsRefStr, Display, EnumString, IntoStaticStr)]
pub enum ConditionType {
    /// On queues, AdmissionChecks and MultiKueueClusters. All others are on Workloads.
    Active,
    QuotaReserved,
    Admitted,
    Evicted,
    Preempted,
    Requeued,
    Finished,
    WaitingForReplacementPods,
    PodsReady,
    DeactivationTarget,
}

/// The reason of a condition on any kind in this group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, AsRefStr, Display, EnumString, IntoStaticStr)]
pub enum Reason {
    // QuotaReserved. The first is also the reason of `Evicted=False` and `Preempted=False`.
    QuotaReserved,
    Pending,
    Inadmissible,
    AdmissionGated,
    OnHold,

    // Admitted.
    Admitted,
    NoReservation,
    UnsatisfiedAdmissionChecks,

    // Evicted. Requeued and WaitingForReplacementPods repeat these.
    Preempted,
    AdmissionCheck,
    ClusterQueueStopped,
    LocalQueueStopped,
    Deactivated,
    DeactivatedDueToAdmissionCheck,
    DeactivatedDueToRequeuingLimitExceeded,
    DeactivatedDueToMaximumExecutionTimeExceeded,
    PodsReadyTimeout,
    EvictedOnManagerCluster,
    Resized,

    // Preempted.
    InClusterQueue,
    InCohortReclamation,
    InCohortReclaimWhileBorrowing,
    InCohortFairSharing,

    // PodsReady.
    WaitForStart,
    Started,
    WaitForRecovery,
    Recovered,

    // DeactivationTarget.
    RequeuingLimitExceeded,
    MaximumExecutionTimeExceeded,

    // Requeued.
    Reactivated,
    BackoffFinished,
    ClusterQueueRestarted,
    LocalQueueRestarted,

    // Finished.
    Succeeded,
    Failed,
    FailedToStart,
    OutOfSync,
    OwnerNotFound,

    // WaitingForReplacementPods.
    PodsFailed,
    PodsReady,

    // Active, on queues.
    Ready,
    Stopped,
    Terminating,
    FlavorNotFound,
    TopologyNotFound,
    AdmissionCheckNotFound,
    AdmissionCheckInactive,
    MultipleMultiKueueAdmissionChecks,
    MultiKueueAdmissionCheckAppliedPerFlavor,
    ClusterQueueDoesNotExist,
    ClusterQueueIsInactive,

    // Active, on MultiKueueClusters and their AdmissionChecks.
    Active,
    BadKubeConfig,
    InsecureKubeConfig,
    ClientConnectionFailed,
    SomeActiveClusters,
    NoUsableClusters,
    BadConfig,
}

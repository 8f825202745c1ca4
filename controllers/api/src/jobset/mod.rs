//! `jobset.x-k8s.io/v1alpha2`.

pub mod marks;
mod schema;
mod spec;
mod startup;
mod status;

pub use spec::{
    FailureAction, FailurePolicy, FailureRule, JobSet, JobSetSpec, Network, Operator, ReplicatedJob,
    RestartStrategy, SuccessPolicy,
};
pub use startup::{Coordinator, Dependency, DependencyStatus, StartupOrder, StartupPolicy};
pub use status::{ConditionType, JobSetStatus, Reason, ReplicatedJobStatus};

/// The `managedBy` value of the JobSet controller itself. It means the same as no value.
pub const CONTROLLER_NAME: &str = "jobset.sigs.k8s.io/jobset-controller";

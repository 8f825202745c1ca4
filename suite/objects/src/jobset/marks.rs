//! The keys that a child Job and its pod template carry, each as a label and as an annotation.

pub const JOBSET_NAME: &str = "jobset.sigs.k8s.io/jobset-name";
pub const JOBSET_UID: &str = "jobset.sigs.k8s.io/jobset-uid";
pub const REPLICATED_JOB_NAME: &str = "jobset.sigs.k8s.io/replicatedjob-name";
pub const REPLICATED_JOB_REPLICAS: &str = "jobset.sigs.k8s.io/replicatedjob-replicas";
pub const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";
pub const JOB_GLOBAL_INDEX: &str = "jobset.sigs.k8s.io/job-global-index";
pub const GLOBAL_REPLICAS: &str = "jobset.sigs.k8s.io/global-replicas";
pub const RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/restart-attempt";
/// The hex SHA-1 of `NAMESPACE/JOBNAME`.
pub const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";
pub const GROUP_NAME: &str = "jobset.sigs.k8s.io/group-name";
pub const GROUP_REPLICAS: &str = "jobset.sigs.k8s.io/group-replicas";
pub const JOB_GROUP_INDEX: &str = "jobset.sigs.k8s.io/job-group-index";
/// Only if the JobSet has a coordinator, so it is not among [`ALL`].
pub const COORDINATOR: &str = "jobset.sigs.k8s.io/coordinator";

pub const ALL: [&str; 12] = [
    JOBSET_NAME,
    JOBSET_UID,
    REPLICATED_JOB_NAME,
    REPLICATED_JOB_REPLICAS,
    JOB_INDEX,
    JOB_GLOBAL_INDEX,
    GLOBAL_REPLICAS,
    RESTART_ATTEMPT,
    JOB_KEY,
    GROUP_NAME,
    GROUP_REPLICAS,
    JOB_GROUP_INDEX,
];

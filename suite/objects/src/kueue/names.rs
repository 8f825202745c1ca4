//! Labels, annotations, finalizers, gates and controller names.

pub const GROUP: &str = "kueue.x-k8s.io";
pub const API_VERSION: &str = "kueue.x-k8s.io/v1beta2";

/// The only pod set of a Job or a single Pod.
pub const MAIN_POD_SET: &str = "main";

pub const QUEUE_NAME_LABEL: &str = "kueue.x-k8s.io/queue-name";
pub const JOB_UID_LABEL: &str = "kueue.x-k8s.io/job-uid";
pub const PRIORITY_CLASS_LABEL: &str = "kueue.x-k8s.io/priority-class";
pub const MAX_EXEC_TIME_LABEL: &str = "kueue.x-k8s.io/max-exec-time-seconds";
pub const MIN_PARALLELISM_ANNOTATION: &str = "kueue.x-k8s.io/job-min-parallelism";
pub const COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: &str = "kueue.x-k8s.io/job-completions-equal-parallelism";
pub const ADMISSION_GATED_BY_ANNOTATION: &str = "kueue.x-k8s.io/admission-gated-by";
/// On Workloads, ClusterQueues, ResourceFlavors and AdmissionChecks.
pub const RESOURCE_IN_USE_FINALIZER: &str = "kueue.x-k8s.io/resource-in-use";

// Given to pods when they are admitted.
pub const POD_SET_LABEL: &str = "kueue.x-k8s.io/podset";
pub const LOCAL_QUEUE_NAME_LABEL: &str = "kueue.x-k8s.io/local-queue-name";
pub const CLUSTER_QUEUE_NAME_LABEL: &str = "kueue.x-k8s.io/cluster-queue-name";

// Pods and pod groups.
pub const ADMISSION_GATE: &str = "kueue.x-k8s.io/admission";
pub const TOPOLOGY_GATE: &str = "kueue.x-k8s.io/topology";
pub const MANAGED_LABEL: &str = "kueue.x-k8s.io/managed";
pub const MANAGED_FINALIZER: &str = "kueue.x-k8s.io/managed";
pub const POD_GROUP_NAME_LABEL: &str = "kueue.x-k8s.io/pod-group-name";
pub const POD_GROUP_TOTAL_COUNT_ANNOTATION: &str = "kueue.x-k8s.io/pod-group-total-count";
pub const POD_GROUP_FAST_ADMISSION_ANNOTATION: &str = "kueue.x-k8s.io/pod-group-fast-admission";
pub const ROLE_HASH_ANNOTATION: &str = "kueue.x-k8s.io/role-hash";
pub const RETRIABLE_IN_GROUP_ANNOTATION: &str = "kueue.x-k8s.io/retriable-in-group";
pub const IS_GROUP_WORKLOAD_ANNOTATION: &str = "kueue.x-k8s.io/is-group-workload";
/// The condition type that says why a Pod is about to be deleted.
pub const TERMINATION_TARGET_CONDITION: &str = "TerminationTarget";

// MultiKueue.
/// An AdmissionCheck's `controllerName`, and a job's `managedBy`.
pub const MULTIKUEUE_CONTROLLER: &str = "kueue.x-k8s.io/multikueue";
pub const MULTIKUEUE_ORIGIN_LABEL: &str = "kueue.x-k8s.io/multikueue-origin";
pub const MULTIKUEUE_ORIGIN_UID_ANNOTATION: &str = "kueue.x-k8s.io/multikueue-origin-uid";
/// Read as an annotation or as a label.
pub const PREBUILT_WORKLOAD_NAME: &str = "kueue.x-k8s.io/prebuilt-workload-name";
pub const JOB_OWNER_GVK_ANNOTATION: &str = "kueue.x-k8s.io/job-owner-gvk";
pub const JOB_OWNER_NAME_ANNOTATION: &str = "kueue.x-k8s.io/job-owner-name";
/// The key of a worker's kubeconfig in its Secret.
pub const KUBECONFIG_KEY: &str = "kubeconfig";

// Topology-aware scheduling.
pub const REQUIRED_TOPOLOGY_ANNOTATION: &str = "kueue.x-k8s.io/podset-required-topology";
pub const PREFERRED_TOPOLOGY_ANNOTATION: &str = "kueue.x-k8s.io/podset-preferred-topology";
pub const UNCONSTRAINED_TOPOLOGY_ANNOTATION: &str = "kueue.x-k8s.io/podset-unconstrained-topology";
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const WORKLOAD_ANNOTATION: &str = "kueue.x-k8s.io/workload";

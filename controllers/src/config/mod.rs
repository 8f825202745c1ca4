//! The configuration file: the keys of Kueue's `config.kueue.x-k8s.io/v1beta2` that we have the feature for.

mod kinds;
mod load;
mod scheduling;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use kube::core::{Expression, Selector};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

pub use kinds::JobKind;
pub use load::LoadError;
pub use scheduling::{FairSharing, PreemptionStrategy, RequeuingTimestamp, WaitForPodsReady};
use values::FrameworkName;
pub use values::{BindAddress, Framework, MissingFramework};

pub const HEALTH_PORT: u16 = 8081;
pub const METRICS_PORT: u16 = 8443;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    api_version: Option<values::ApiVersion>,
    kind: Option<values::Kind>,
    /// Where the controllers keep their Lease and certificate, and find the kubeconfigs of workers.
    pub namespace: String,
    pub manage_jobs_without_queue_name: bool,
    managed_jobs_namespace_selector: Option<LabelSelector>,
    integrations: Integrations,
    pub multi_kueue: MultiKueue,
    /// Off where it is absent, so that an earlier file evicts nothing new.
    pub wait_for_pods_ready: Option<WaitForPodsReady>,
    pub fair_sharing: Option<FairSharing>,
    pub webhook: Webhook,
    pub health: Health,
    pub metrics: Metrics,
    pub leader_election: LeaderElection,
    pub internal_cert_management: InternalCertManagement,
    /// How many reconciles and requests Kueue makes at once. These controllers have no such limits to set.
    controller: Option<IgnoredAny>,
    client_connection: Option<IgnoredAny>,
    feature_gates: BTreeMap<String, bool>,
    /// What `integrations` switches on.
    #[serde(skip)]
    pub job_kinds: Vec<Arc<JobKind>>,
    /// The file's content, with each kind file inline, so that it means the same in a ConfigMap.
    #[serde(skip)]
    pub document: Value,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Integrations {
    frameworks: Vec<FrameworkName>,
    /// Each is a path, or a kind file's content.
    kind_files: Vec<Value>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MultiKueue {
    /// Zero turns collection off.
    #[serde(with = "humantime_serde")]
    pub gc_interval: Duration,
    pub origin: String,
    #[serde(with = "humantime_serde")]
    pub worker_lost_timeout: Duration,
    dispatcher_name: Option<values::Dispatcher>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Webhook {
    /// Empty means every address.
    pub host: String,
    pub port: u16,
    pub cert_dir: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Health {
    pub health_probe_bind_address: BindAddress,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Metrics {
    pub bind_address: BindAddress,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LeaderElection {
    pub leader_elect: bool,
    pub resource_name: String,
    #[serde(with = "humantime_serde")]
    pub lease_duration: Duration,
    #[serde(with = "humantime_serde")]
    pub renew_deadline: Duration,
    #[serde(with = "humantime_serde")]
    pub retry_period: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct InternalCertManagement {
    pub enable: bool,
    pub webhook_service_name: String,
    pub webhook_secret_name: String,
}

impl Config {
    pub fn integrates(&self, framework: Framework) -> bool {
        self.integrations.frameworks.contains(&FrameworkName::Pods(framework))
    }

    /// The keys that are accepted so that Kueue's own file can be used, and that change nothing.
    pub fn idle_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [("controller", self.controller), ("clientConnection", self.client_connection)];
        keys.into_iter().filter_map(|(key, given)| given.map(|_| key))
    }

    /// The frameworks of Kueue that are switched on, though no kind file describes them.
    pub fn missing_frameworks(&self) -> impl Iterator<Item = &'static MissingFramework> {
        values::MISSING_FRAMEWORKS.iter().filter(|missing| {
            self.integrations.frameworks.contains(&FrameworkName::Kind(missing.name.to_owned()))
                && self.job_kinds.iter().all(|kind| kind.file.framework.as_deref() != Some(missing.name))
        })
    }

    /// The kind that an owner reference names, if that is switched on.
    pub fn kind_of(&self, owner: &OwnerReference) -> Option<&Arc<JobKind>> {
        self.job_kinds.iter().find(|kind| kind.is_of(owner))
    }

    /// `managedJobsNamespaceSelector`: by default, every namespace but `kube-system` and our own.
    pub fn managed_namespaces(&self) -> Selector {
        // Loading has refused a selector that does not convert.
        let configured =
            self.managed_jobs_namespace_selector.clone().and_then(|labels| labels.try_into().ok());
        configured.unwrap_or_else(|| {
            let system = ["kube-system".to_owned(), self.namespace.clone()];
            Expression::NotIn("kubernetes.io/metadata.name".into(), system.into()).into()
        })
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            api_version: None,
            kind: None,
            namespace: "kueue-system".into(),
            manage_jobs_without_queue_name: false,
            managed_jobs_namespace_selector: None,
            integrations: Integrations::default(),
            multi_kueue: MultiKueue::default(),
            wait_for_pods_ready: None,
            fair_sharing: None,
            webhook: Webhook::default(),
            health: Health::default(),
            metrics: Metrics::default(),
            leader_election: LeaderElection::default(),
            internal_cert_management: InternalCertManagement::default(),
            controller: None,
            client_connection: None,
            feature_gates: BTreeMap::new(),
            job_kinds: Vec::new(),
            document: Value::Null,
        }
    }
}

impl Default for Integrations {
    fn default() -> Self {
        Self { frameworks: vec![FrameworkName::Kind("batch/job".into())], kind_files: Vec::new() }
    }
}

impl Default for MultiKueue {
    fn default() -> Self {
        Self {
            gc_interval: Duration::from_mins(1),
            origin: "multikueue".into(),
            worker_lost_timeout: Duration::from_mins(15),
            dispatcher_name: None,
        }
    }
}

impl Default for Webhook {
    fn default() -> Self {
        Self { host: String::new(), port: 9443, cert_dir: "/tmp/k8s-webhook-server/serving-certs".into() }
    }
}

impl Default for Health {
    fn default() -> Self {
        Self { health_probe_bind_address: BindAddress::any(HEALTH_PORT) }
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self { bind_address: BindAddress::any(METRICS_PORT) }
    }
}

impl Default for LeaderElection {
    fn default() -> Self {
        Self {
            leader_elect: true,
            resource_name: "c1f6bfd2.kueue.x-k8s.io".into(),
            lease_duration: Duration::from_secs(15),
            renew_deadline: Duration::from_secs(10),
            retry_period: Duration::from_secs(2),
        }
    }
}

impl Default for InternalCertManagement {
    fn default() -> Self {
        Self {
            enable: true,
            webhook_service_name: "kueue-webhook-service".into(),
            webhook_secret_name: "kueue-webhook-server-cert".into(),
        }
    }
}

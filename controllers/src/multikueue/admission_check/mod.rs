//! MultiKueue's AdmissionChecks: which workers each names, and whether it is active.

mod plan;
mod reconcile;

use batch_api::kueue::{AdmissionCheck, AdmissionCheckState, MultiKueueConfig, Workload, names};
use kube::ResourceExt;

pub(super) use self::reconcile::start;
use crate::runtime::{Cache, Context, Index, Key};

/// Why a check has no workers.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadConfig {
    #[error("spec.parameters must name a MultiKueueConfig of {}", names::GROUP)]
    NoReference,
    #[error("No MultiKueueConfig is named {0}")]
    Missing(String),
}

#[derive(Clone)]
pub(super) struct Checks {
    cache: Cache<AdmissionCheck>,
    configs: Cache<MultiKueueConfig>,
    by_config: Index<AdmissionCheck>,
    configs_by_worker: Index<MultiKueueConfig>,
}

impl Checks {
    fn watch(context: &Context) -> Self {
        let (checks, configs) = (context.cache::<AdmissionCheck>(), context.cache::<MultiKueueConfig>());
        Self {
            by_config: checks.index(|check| config_name(check).map(str::to_owned).into_iter().collect()),
            configs_by_worker: configs.index(|config| config.spec.clusters.clone()),
            cache: checks,
            configs,
        }
    }

    /// Calls `changed` with the name of each check that changes, or whose configuration does.
    pub fn on_definition(&self, changed: impl Fn(String) + Clone + Send + Sync + 'static) {
        let (by_config, config_changed) = (self.by_config.clone(), changed.clone());
        self.configs.subscribe(move |change| {
            if let Some(config) = change.new.or(change.old) {
                by_config.get(&config.name_any()).iter().for_each(|check| config_changed(check.name_any()));
            }
        });
        self.cache.subscribe(move |change| {
            if let Some(check) = change.new.or(change.old).filter(|check| check.is_multikueue()) {
                changed(check.name_any());
            }
        });
    }

    /// The names of the checks that dispatch to this worker.
    pub fn using(&self, worker: &str) -> Vec<String> {
        let configs = self.configs_by_worker.get(worker);
        let checks = configs.iter().flat_map(|config| self.by_config.get(&config.name_any()));
        checks.map(|check| check.name_any()).collect()
    }

    /// The Workload's entry for a MultiKueue check. A ClusterQueue with two admits nothing.
    pub fn entry<'a>(&self, workload: &'a Workload) -> Option<&'a AdmissionCheckState> {
        let is_ours = |name| self.cache.get(&Key::cluster(name)).is_some_and(|check| check.is_multikueue());
        workload.status().admission_checks.iter().find(|entry| is_ours(&entry.name))
    }

    /// The workers that a check dispatches to, or why its configuration is unusable.
    pub fn workers(&self, check: &str) -> Result<Vec<String>, BadConfig> {
        let check = self.cache.get(&Key::cluster(check));
        let name = (check.as_deref().and_then(config_name)).ok_or(BadConfig::NoReference)?;
        let config = self.configs.get(&Key::cluster(name));
        config.map(|config| config.spec.clusters.clone()).ok_or_else(|| BadConfig::Missing(name.to_owned()))
    }
}

fn config_name(check: &AdmissionCheck) -> Option<&str> {
    let reference = check.spec.parameters.as_ref().filter(|_| check.is_multikueue())?;
    (reference.api_group == names::GROUP && reference.kind == "MultiKueueConfig").then_some(&reference.name)
}

//! MultiKueue's AdmissionChecks: which workers each names, and whether it is active.

use batch_api::kueue::{
    AdmissionCheck, AdmissionCheckState, ConditionType, Conditioned, MultiKueueCluster, MultiKueueConfig,
    Reason, Workload, names,
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use crate::runtime::{Cache, Context, Index, Key, Next, Queue, Result};

#[derive(Clone)]
pub(super) struct Checks {
    cache: Cache<AdmissionCheck>,
    configs: Cache<MultiKueueConfig>,
    clusters: Cache<MultiKueueCluster>,
    by_config: Index<AdmissionCheck>,
    configs_by_worker: Index<MultiKueueConfig>,
}

impl Checks {
    /// Keeps the `Active` condition of every MultiKueue check true to its workers.
    pub fn start(context: &Context) -> Self {
        let (checks, configs) = (context.cache::<AdmissionCheck>(), context.cache::<MultiKueueConfig>());
        let this = Self {
            by_config: checks.index(|check| config_name(check).map(str::to_owned).into_iter().collect()),
            configs_by_worker: configs.index(|config| config.spec.clusters.clone()),
            clusters: context.cache(),
            cache: checks,
            configs,
        };
        let queue = Queue::new("multikueue_admissioncheck");
        let (on_definition, on_worker) = (queue.clone(), this.clone());
        this.on_definition(move |check| on_definition.add(check));
        queue.follow(&this.clusters, move |cluster| on_worker.using(&cluster.name_any()));
        let reconciler = this.clone();
        context.run(queue, 4, move |name| reconciler.clone().reconcile(name));
        this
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
    pub fn workers(&self, check: &str) -> Result<Vec<String>, String> {
        let check = self.cache.get(&Key::cluster(check));
        let name = (check.as_deref().and_then(config_name))
            .ok_or_else(|| format!("spec.parameters must name a MultiKueueConfig of {}", names::GROUP))?;
        let config = self.configs.get(&Key::cluster(name));
        config
            .map(|config| config.spec.clusters.clone())
            .ok_or_else(|| format!("No MultiKueueConfig is named {name}"))
    }

    async fn reconcile(self, name: String) -> Result<Next> {
        let Some(check) = self.cache.get(&Key::cluster(&name)).filter(|check| check.is_multikueue()) else {
            return Ok(Next::Done);
        };
        let (active, reason, message) = activity(self.workers(&name), |worker| {
            self.clusters.get(&Key::cluster(worker)).map(|cluster| cluster.is_true(ConditionType::Active))
        });
        let mut edited = AdmissionCheck::clone(&check);
        if edited.set_condition(ConditionType::Active, active, reason, message, Timestamp::now()) {
            self.cache.patch_status(&check, &edited).await?;
        }
        Ok(Next::Done)
    }
}

fn config_name(check: &AdmissionCheck) -> Option<&str> {
    let reference = check.spec.parameters.as_ref().filter(|_| check.is_multikueue())?;
    (reference.api_group == names::GROUP && reference.kind == "MultiKueueConfig").then_some(&reference.name)
}

/// The `Active` condition. `is_active` has no answer for a worker that does not exist.
fn activity(
    workers: Result<Vec<String>, String>,
    is_active: impl Fn(&str) -> Option<bool>,
) -> (bool, Reason, String) {
    let workers = match workers {
        Ok(workers) => workers,
        Err(cause) => return (false, Reason::BadConfig, cause),
    };
    let fault = |worker: &String| match is_active(worker) {
        Some(true) => None,
        Some(false) => Some(format!("MultiKueueCluster {worker} is inactive")),
        None => Some(format!("MultiKueueCluster {worker} does not exist")),
    };
    let faults: Vec<_> = workers.iter().filter_map(fault).collect();
    match faults.len() {
        all if all == workers.len() => (false, Reason::NoUsableClusters, faults.join("; ")),
        0 => (true, Reason::Active, "Every worker is connected".into()),
        _ => (true, Reason::SomeActiveClusters, faults.join("; ")),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::all_active(Ok(vec!["up"]), true, Reason::Active, "Every worker")]
    #[case::one_inactive(Ok(vec!["up", "down"]), true, Reason::SomeActiveClusters, "down is inactive")]
    #[case::one_missing(Ok(vec!["gone", "up"]), true, Reason::SomeActiveClusters, "gone does not exist")]
    #[case::none_usable(Ok(vec!["gone", "down"]), false, Reason::NoUsableClusters, "down is inactive")]
    #[case::no_config(Err("no such config"), false, Reason::BadConfig, "no such config")]
    fn a_check_is_active_while_any_worker_is(
        #[case] workers: Result<Vec<&str>, &str>,
        #[case] active: bool,
        #[case] reason: Reason,
        #[case] cause: &str,
    ) {
        let workers =
            workers.map(|names| names.into_iter().map(str::to_owned).collect()).map_err(str::to_owned);
        let condition = activity(workers, |worker| (worker != "gone").then_some(worker == "up"));
        assert_eq!((condition.0, condition.1), (active, reason));
        assert!(condition.2.contains(cause), "{}", condition.2);
    }
}

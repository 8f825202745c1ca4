//! The scenario's one argument.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clusters::{ClusterName, Feature, Settings};

use super::cluster::Cluster;
use crate::error::{Step, Stop};
use crate::inputs::Input;
use crate::kinds::Kind;
use crate::session::{Scope, Session};

thread_local! {
    /// Each scenario has a thread of its own, and an rstest fixture takes no arguments from the runner.
    static CURRENT: RefCell<Option<Scenario>> = const { RefCell::new(None) };
}

/// A scenario's view of the three clusters, in a namespace of its own.
#[derive(Clone)]
pub struct Scenario {
    pub manager: Cluster,
    pub worker1: Cluster,
    pub worker2: Cluster,
}

impl Scenario {
    #[doc(hidden)]
    pub fn new(session: &Arc<Session>, scope: &Arc<Scope>) -> Self {
        let [manager, worker1, worker2] = ClusterName::ALL.map(|name| Cluster::new(session, scope, name));
        Self { manager, worker1, worker2 }
    }

    /// Makes it [`Self::current`] for as long as `run` takes.
    #[doc(hidden)]
    pub fn enter<T>(&self, run: impl FnOnce() -> T) -> T {
        CURRENT.set(Some(self.clone()));
        let outcome = run();
        CURRENT.set(None);
        outcome
    }

    /// The scenario that the runner has started on this thread.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).expect("a scenario runs under the runner")
    }

    pub fn cluster(&self, name: ClusterName) -> &Cluster {
        match name {
            ClusterName::Manager => &self.manager,
            ClusterName::Worker1 => &self.worker1,
            ClusterName::Worker2 => &self.worker2,
        }
    }

    /// How the implementation under test is configured in the default profile.
    pub fn settings(&self) -> &Settings {
        &self.manager.session.environment.implementation().settings
    }

    /// The run's seed: `--seed` repeats whatever a scenario derives from it.
    pub fn seed(&self) -> u64 {
        self.manager.scope.state.lock().is_seeded = true;
        self.manager.session.options.seed
    }

    /// The kind that this case is for. The scenario must declare `kinds`.
    pub fn kind(&self) -> Kind {
        self.manager.scope.case.kind.expect("a scenario that takes `kind` declares `kinds = …`")
    }

    /// The input that this case is for. The scenario must declare `inputs`.
    pub fn input(&self) -> Input {
        self.manager.scope.case.input().expect("a scenario that takes `input` declares `inputs = …`").clone()
    }

    /// The kinds that the implementation claims to queue.
    pub fn queued_kinds(&self) -> Vec<Kind> {
        Kind::all().filter(|kind| self.manager.queues(*kind).is_ok()).collect()
    }

    /// Says what the scenario is doing, if its source cannot. A failure lists all notes.
    pub fn note(&self, step: String) {
        self.manager.scope.state.lock().notes.push((Instant::now(), step));
    }

    /// Skips the rest of the scenario unless the implementation claims `feature`.
    pub fn needs(&self, feature: Feature) -> Step {
        self.manager.needs(feature)
    }

    /// Whether the cluster's Kubernetes is at least 1.`minor`.
    pub fn kubernetes_at_least(&self, minor: u32) -> Step<bool> {
        let version = self.manager.session.environment.kubernetes_version();
        let found = version.split('.').nth(1).and_then(|text| text.trim_end_matches('+').parse::<u32>().ok());
        found
            .map(|found| found >= minor)
            .ok_or_else(|| Stop::Inconclusive(format!("unknown Kubernetes {version}")))
    }

    /// Waits until the clock shows another second, for orders that go by whole-second timestamps.
    pub async fn next_second(&self) {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let into_the_second = Duration::from_nanos(now.subsec_nanos().into());
        tokio::time::sleep(Duration::from_secs(1).saturating_sub(into_the_second)).await;
    }

    /// Lets a time-out of the implementation run out. Only for scenarios whose subject is real time.
    pub async fn outlast(&self, time_out: Duration) {
        tokio::time::sleep(time_out).await;
    }
}

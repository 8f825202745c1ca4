//! Measures where the time of a run goes.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use clusters::{Environment, Meter, Usage};
use harness::driver::millis;
use report::Timing;

pub(super) struct Stopwatch {
    start: Duration,
    /// What clusters from `up` had used before this run.
    before: Vec<Usage>,
}

/// It respects the limits of a cgroup, and the affinity.
pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

impl Stopwatch {
    pub(super) async fn at_first_scenario(environment: &Environment, began: Instant) -> Self {
        let before = if environment.is_throwaway() { Vec::new() } else { usage(environment).await };
        Self { start: began.elapsed(), before }
    }

    pub(super) async fn read(&self, environment: &Environment) -> Timing {
        let mut cpu_ms = BTreeMap::new();
        for now in usage(environment).await {
            let before = self.before.iter().find(|it| (it.cluster, it.meter) == (now.cluster, now.meter));
            let name = match now.meter {
                Meter::ApiServer => "API servers",
                Meter::Etcd => "etcd",
                Meter::ControllerManager => "controller managers",
                Meter::QueueingController => "queueing controllers",
            };
            let used = now.cpu.saturating_sub(before.map(|it| it.cpu).unwrap_or_default());
            *cpu_ms.entry(name.to_owned()).or_default() += millis(used);
        }
        if !cpu_ms.is_empty() {
            cpu_ms.extend(clusters::own_cpu().map(|cpu| ("suite".to_owned(), millis(cpu))));
        }
        Timing { start_ms: millis(self.start), cores: cores(), cpu_ms }
    }
}

/// A process that has ended cannot be measured, and is reported as a crash.
async fn usage(environment: &Environment) -> Vec<Usage> {
    environment.usage().await.unwrap_or_default()
}

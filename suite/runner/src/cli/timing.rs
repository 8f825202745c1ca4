//! Measures where the time of a run goes.

use std::collections::BTreeMap;
use std::time::Duration;

use clusters::{Environment, Meter, Usage, cores};
use harness::driver::millis;
use report::Timing;

/// What clusters from `up` had used before this run.
pub(super) struct Stopwatch(Vec<Usage>);

impl Stopwatch {
    pub(super) async fn at_first_scenario(environment: &Environment) -> Self {
        Self(if environment.is_throwaway() { Vec::new() } else { usage(environment).await })
    }

    pub(super) async fn read(&self, environment: &Environment) -> Vec<Usage> {
        usage(environment).await.into_iter().map(|now| now.since(&self.0)).collect()
    }
}

pub(super) fn timing(start: Duration, usage: &[Usage]) -> Timing {
    let mut cpu_ms = BTreeMap::new();
    for Usage { meter, cpu, .. } in usage {
        let name = match meter {
            Meter::ApiServer => "API servers",
            Meter::Etcd => "etcd",
            Meter::ControllerManager => "controller managers",
            Meter::QueueingController => "queueing controllers",
        };
        *cpu_ms.entry(name.to_owned()).or_default() += millis(*cpu);
    }
    if !cpu_ms.is_empty() {
        cpu_ms.extend(clusters::own_cpu().map(|cpu| ("suite".to_owned(), millis(cpu))));
    }
    Timing { start_ms: millis(start), cores: cores(), cpu_ms }
}

/// A process that has ended cannot be measured, and is reported as a crash.
async fn usage(environment: &Environment) -> Vec<Usage> {
    environment.usage().await.unwrap_or_default()
}

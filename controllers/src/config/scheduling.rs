//! The keys that change who is admitted, and who is evicted.

use std::time::Duration;

use serde::Deserialize;

const USUAL_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WaitForPodsReady {
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    #[serde(with = "humantime_serde")]
    recovery_timeout: Option<Duration>,
    /// Nothing is given quota while a Workload that has some is not ready.
    pub block_admission: bool,
    pub requeuing_strategy: RequeuingStrategy,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RequeuingStrategy {
    pub timestamp: RequeuingTimestamp,
    pub backoff_limit_count: Option<u32>,
    backoff_base_seconds: u32,
    backoff_max_seconds: u32,
}

/// The time by which a Workload takes its place in the queue after a time-out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum RequeuingTimestamp {
    #[default]
    Eviction,
    Creation,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FairSharing {
    pub preemption_strategies: Vec<PreemptionStrategy>,
}

/// What the share of a preemptor, with its new Workload, must be beside that of its victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum PreemptionStrategy {
    LessThanOrEqualToFinalShare,
    LessThanInitialShare,
}

impl WaitForPodsReady {
    pub fn timeout(&self) -> Duration {
        if self.timeout.is_zero() { USUAL_TIMEOUT } else { self.timeout }
    }

    /// Zero turns it off.
    pub fn recovery_timeout(&self) -> Option<Duration> {
        Some(self.recovery_timeout.unwrap_or(self.timeout())).filter(|timeout| !timeout.is_zero())
    }
}

impl RequeuingStrategy {
    /// It doubles with each earlier time-out.
    pub fn backoff(&self, earlier: u32) -> Duration {
        let seconds = self.backoff_base_seconds.saturating_mul(2_u32.saturating_pow(earlier));
        Duration::from_secs(seconds.min(self.backoff_max_seconds).into())
    }
}

impl Default for RequeuingStrategy {
    fn default() -> Self {
        Self {
            timestamp: RequeuingTimestamp::default(),
            backoff_limit_count: None,
            backoff_base_seconds: 60,
            backoff_max_seconds: 3600,
        }
    }
}

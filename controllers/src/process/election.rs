//! Leader election on a Lease, which standbys watch, so that they take over as soon as it is released.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::config::{Config, LeaderElection};
use crate::runtime::{Cache, Context, Key, Result, Rule, Scope, Verb};

pub fn rules(config: &Config) -> Vec<Rule> {
    let ours = Rule::watch::<Lease>().and(&[Verb::Patch]).named(&config.leader_election.resource_name);
    vec![ours.in_own_namespace(), Rule::new::<Lease>(&[Verb::Create]).in_own_namespace()]
}

pub struct Election {
    identity: String,
    key: Key,
    timing: LeaderElection,
    leases: Cache<Lease>,
    changed: Arc<Notify>,
    leading: Gauge,
}

impl Election {
    pub fn new(context: &Context) -> Self {
        let config = context.config();
        let key = Key::new(&config.namespace, &config.leader_election.resource_name);
        let (leases, changed) = (Cache::watch(context.client(), Scope::only(&key)), Arc::new(Notify::new()));
        let notify = Arc::clone(&changed);
        leases.subscribe(move |_| notify.notify_one());
        let status = Family::<[(&str, String); 1], Gauge>::default();
        let leading = status.get_or_create(&[("name", key.name.clone())]).clone();
        context.metrics().register(
            "leader_election_master_status",
            "1 on the leader, 0 on a standby",
            status,
        );
        Self {
            identity: identity(config),
            key,
            timing: config.leader_election.clone(),
            leases,
            changed,
            leading,
        }
    }

    /// Waits until the Lease is ours, and returns since when. Calls `standing_by` whenever it is another's.
    pub async fn acquire(&self, standing_by: impl Fn()) -> Instant {
        self.leases.synced().await;
        let (mut version, mut since) = (None, Instant::now());
        loop {
            let lease = self.leases.get(&self.key).unwrap_or_default();
            if lease.metadata.resource_version != version {
                (version, since) = (lease.metadata.resource_version.clone(), Instant::now());
            }
            let mut wait = time_left(&lease, &self.identity, since.elapsed());
            if wait.is_zero() {
                let sent = Instant::now();
                match self.claim(&lease).await {
                    Ok(()) => {
                        tracing::info!(identity = self.identity, "became leader");
                        self.leading.set(1);
                        return sent;
                    }
                    Err(error) if error.is_conflict() || error.is_already_exists() => {}
                    Err(error) => tracing::warn!(%error, "cannot take the Lease"),
                }
                wait = self.timing.retry_period;
            } else {
                standing_by();
            }
            let _ = timeout(wait, self.changed.notified()).await;
        }
    }

    /// Renews the Lease for as long as it can, and returns why it no longer can.
    pub async fn hold(&self, mut renewed: Instant) -> String {
        loop {
            let renewal = async {
                loop {
                    sleep(self.timing.retry_period).await;
                    let lease = self.leases.get(&self.key).unwrap_or_default();
                    if let Some(other) = holder(&lease).filter(|holder| *holder != self.identity) {
                        return Err(format!("{other} has taken the Lease {}", self.key));
                    }
                    let sent = Instant::now();
                    match self.claim(&lease).await {
                        Ok(()) => return Ok(sent),
                        Err(error) => tracing::warn!(%error, "cannot renew the Lease"),
                    }
                }
            };
            let deadline = self.timing.renew_deadline;
            match timeout_at(renewed + deadline, renewal).await {
                Ok(Ok(sent)) => renewed = sent,
                Ok(Err(why)) => return why,
                Err(_) => return format!("the Lease {} was not renewed for {deadline:?}", self.key),
            }
        }
    }

    /// Hands the Lease back, if it is ours. The controllers must have stopped.
    pub async fn release(&self) {
        // Not from the cache: a renewal may have been cut short after it was stored.
        let released = async {
            let lease = self.leases.fetch(&self.key).await?.unwrap_or_default();
            let mut free = Lease::clone(&lease);
            if holder(&lease) == Some(&self.identity) {
                free.spec.get_or_insert_default().holder_identity = None;
            }
            self.leases.patch(&lease, &free).await
        };
        if let Err(error) = released.await {
            tracing::warn!(%error, "cannot release the Lease, so a standby must wait until it expires");
        }
    }

    async fn claim(&self, lease: &Lease) -> Result<()> {
        let mut ours = lease.clone();
        ours.spec = Some(claimed(lease, &self.identity, self.timing.lease_duration, Timestamp::now()));
        if lease.metadata.uid.is_some() {
            self.leases.patch(lease, &ours).await?;
        } else {
            ours.metadata.namespace = Some(self.key.namespace.clone());
            ours.metadata.name = Some(self.key.name.clone());
            self.leases.create(&ours).await?;
        }
        Ok(())
    }
}

/// The host and the webhook address, which we have bound by now. No two live processes share these, and a
/// container that restarts has them again, so it need not wait for its own Lease to expire.
fn identity(config: &Config) -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname")
        .unwrap_or_else(|_| format!("{:016x}", fastrand::u64(..)));
    format!("{}_{}:{}", host.trim(), config.webhook.host, config.webhook.port)
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// How much longer a Lease is another's. Clocks differ, so only how long we have seen it unchanged counts.
fn time_left(lease: &Lease, identity: &str, unchanged_for: Duration) -> Duration {
    if holder(lease).is_none_or(|holder| holder == identity) {
        return Duration::ZERO;
    }
    let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds).unwrap_or(0);
    Duration::from_secs(seconds.try_into().unwrap_or(0)).saturating_sub(unchanged_for)
}

fn claimed(lease: &Lease, identity: &str, duration: Duration, now: Timestamp) -> LeaseSpec {
    let mut spec = lease.spec.clone().unwrap_or_default();
    if holder(lease) != Some(identity) {
        spec.holder_identity = Some(identity.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
    }
    spec.renew_time = Some(MicroTime(now));
    spec.lease_duration_seconds = Some(duration.as_millis().div_ceil(1000).try_into().unwrap_or(i32::MAX));
    spec
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn held_by(holder: &str) -> Lease {
        let spec = claimed(&Lease::default(), holder, Duration::from_millis(14_500), Timestamp::UNIX_EPOCH);
        Lease { spec: Some(spec), ..Lease::default() }
    }

    #[rstest]
    #[case::never_held(Lease::default(), 0, 0)]
    #[case::released(held_by(""), 0, 0)]
    #[case::ours_before_a_restart(held_by("us"), 0, 0)]
    #[case::just_seen_however_old_its_times(held_by("other"), 0, 15)]
    #[case::ageing(held_by("other"), 10, 5)]
    #[case::expired(held_by("other"), 16, 0)]
    fn a_lease_is_taken_only_when_free(#[case] lease: Lease, #[case] unchanged_for: u64, #[case] left: u64) {
        assert_eq!(time_left(&lease, "us", Duration::from_secs(unchanged_for)), Duration::from_secs(left));
    }

    #[rstest]
    #[case::renewal("us", 0)]
    #[case::takeover("other", 1)]
    fn only_a_takeover_is_a_transition(#[case] holder: &str, #[case] transitions: i32) {
        let spec = claimed(&held_by(holder), "us", Duration::from_secs(15), Timestamp::UNIX_EPOCH);
        assert_eq!(
            (spec.holder_identity.as_deref(), spec.lease_transitions),
            (Some("us"), Some(transitions))
        );
    }
}

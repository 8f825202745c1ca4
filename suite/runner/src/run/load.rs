//! Tells how overloaded the machine is, by a read in which the implementation has no part.

use std::sync::Arc;
use std::time::Duration;

use clusters::{ClusterName, Environment, Provider};
use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

const PAUSE: Duration = Duration::from_millis(250);
const RECENT: Duration = Duration::from_secs(3);
/// A run that has two cores to itself, and keeps them busy, sees about half of this.
const BUSY: Duration = Duration::from_millis(250);
/// Far enough above [`BUSY`] that a run which can slow down never gets there.
const STARVED: Duration = Duration::from_millis(750);

#[derive(Default)]
pub(crate) struct Load {
    reads: Arc<Mutex<Vec<Read>>>,
    _reader: Option<AbortOnDropHandle<()>>,
}

struct Read {
    began: Instant,
    ended: Option<Instant>,
}

impl Load {
    /// An existing cluster may just be far away, so its load is never high.
    pub(crate) fn of(environment: &Environment) -> Self {
        let client = environment.client(ClusterName::Manager);
        let client = client.filter(|_| environment.provider() != Provider::Existing);
        let reads = Arc::default();
        let reader = client.map(|client| tokio::spawn(keep_reading(client, Arc::clone(&reads))));
        Self { reads, _reader: reader.map(AbortOnDropHandle::new) }
    }

    /// Further scenarios would only make each wait longer.
    pub(super) fn is_high(&self) -> bool {
        self.recent_latency() > BUSY
    }

    pub(super) fn recent_latency(&self) -> Duration {
        self.latency(RECENT)
    }

    /// Why a failure in the last `period` says nothing of the implementation, if it does not.
    pub(super) fn starvation(&self, period: Duration) -> Option<String> {
        let latency = self.latency(period.max(RECENT));
        (latency > STARVED).then(|| {
            let seconds = latency.as_secs_f64();
            format!("the machine was overloaded: the API server took {seconds:.1}s for a simple read")
        })
    }

    /// The mean over the last `period`. A read that has no answer yet counts with its age.
    fn latency(&self, period: Duration) -> Duration {
        let (reads, now) = (self.reads.lock(), Instant::now());
        let spans = reads.iter().rev().map(|read| (read.began, read.ended.unwrap_or(now)));
        let latencies: Vec<_> =
            spans.take_while(|(_, end)| now - *end <= period).map(|(start, end)| end - start).collect();
        latencies.iter().sum::<Duration>() / u32::try_from(latencies.len().max(1)).unwrap_or(u32::MAX)
    }
}

async fn keep_reading(client: Client, reads: Arc<Mutex<Vec<Read>>>) {
    let namespaces = Api::<Namespace>::all(client);
    loop {
        reads.lock().push(Read { began: Instant::now(), ended: None });
        // A server that has died is reported elsewhere.
        drop(namespaces.get("default").await);
        if let Some(read) = reads.lock().last_mut() {
            read.ended = Some(Instant::now());
        }
        tokio::time::sleep(PAUSE).await;
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Each read is given by how many milliseconds ago it began, and ended.
    #[rstest]
    #[case::nothing_known(&[], false, false)]
    #[case::a_busy_run(&[(900, Some(780)), (500, Some(380))], false, false)]
    #[case::a_shared_machine(&[(1200, Some(800)), (500, Some(100))], true, false)]
    #[case::no_answer(&[(2500, Some(2400)), (2000, None)], true, true)]
    #[case::recovered(&[(14_000, Some(10_000)), (300, Some(200))], false, true)]
    #[case::before_the_scenario(&[(50_000, Some(40_000)), (300, Some(200))], false, false)]
    fn reads_tell_the_load(
        #[case] reads: &[(u64, Option<u64>)],
        #[case] is_high: bool,
        #[case] is_starved: bool,
    ) {
        let (load, ago) = (Load::default(), |ms| Instant::now() - Duration::from_millis(ms));
        load.reads.lock().extend(reads.iter().map(|it| Read { began: ago(it.0), ended: it.1.map(ago) }));
        assert_eq!(
            (load.is_high(), load.starvation(Duration::from_secs(30)).is_some()),
            (is_high, is_starved)
        );
    }
}

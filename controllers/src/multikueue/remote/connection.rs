//! One unbroken stretch of contact with a worker. After any failure it is dropped whole, caches included,
//! so nothing is ever planned from a view that has stopped following the worker. The exception is the watch of a
//! custom kind, whose CRD may be missing or broken: that concerns the jobs of that kind alone.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use batch_api::kueue::Workload;
use futures::future::{join_all, select_all};
use kube::Client;
use kube::core::{ApiResource, DynamicObject};
use tokio::sync::watch::Receiver;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::cache::{Remote, RemoteCache, RemoteJobs, workload_of};
use super::copies::{Conditions, Copies, Identity, WorkloadCopy};
use crate::multikueue::adapter::Kind;
use crate::runtime::{Api, Error, Health, Key, Queue, Result, controller_of};

/// A frozen link is noticed within the sum of these two.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(in crate::multikueue) enum ConnectionError {
    #[error(transparent)]
    Probe(Error),
    #[error("the worker has not answered for {TIMEOUT:?}")]
    Silent,
    #[error("{0}")]
    Watch(String),
    #[error("the worker does not serve {0}")]
    NotServed(String),
    #[error("the connection to the worker was lost")]
    Closed,
}

pub(in crate::multikueue) struct Connection {
    client: Client,
    workloads: RemoteCache<Remote<Conditions>>,
    jobs: Vec<RemoteJobs>,
    closed: CancellationToken,
}

impl Connection {
    /// Returns once every watch has had an answer. The guard ends the requests that are under way when it is dropped.
    pub async fn open(
        client: Client,
        origin: &str,
        kinds: &[Kind],
    ) -> Result<(Self, DropGuard), ConnectionError> {
        probe(&client).await?;
        let jobs = kinds.iter().map(|kind| RemoteJobs::watch(client.clone(), kind.clone(), origin)).collect();
        let workloads = RemoteCache::watch(client.clone(), ApiResource::erase::<Workload>(&()), origin);
        let this = Self { client, workloads, jobs, closed: CancellationToken::new() };
        let answered =
            join_all(this.essential_watches().chain(this.custom_watches()).map(|mut health| async move {
                let _ = health.wait_for(|health| *health != Health::Starting).await;
            }));
        tokio::select! {
            biased;
            error = this.failure() => return Err(error),
            _ = answered => {}
        }
        let guard = this.closed.clone().drop_guard();
        Ok((this, guard))
    }

    /// Returns when an essential watch fails or the worker stops answering.
    pub async fn failure(&self) -> ConnectionError {
        let broken = select_all(self.essential_watches().map(|health| Box::pin(watch_failure(health))));
        let probing = async {
            loop {
                tokio::time::sleep(PROBE_INTERVAL).await;
                if let Err(error) = probe(&self.client).await {
                    return error;
                }
            }
        };
        tokio::select! {
            (error, ..) = broken => error,
            error = probing => error,
        }
    }

    /// Calls `changed` now, and whenever a custom kind comes, goes, breaks or recovers.
    pub async fn on_kind_change(&self, changed: impl Fn()) -> Infallible {
        let mut watches: Vec<_> = self.custom_watches().collect();
        changed();
        while !watches.is_empty()
            && select_all(watches.iter_mut().map(|it| Box::pin(it.changed()))).await.0.is_ok()
        {
            changed();
        }
        std::future::pending().await
    }

    /// Adds to `queue` the Workload of every copy, now and whenever it changes.
    pub fn subscribe(&self, queue: &Queue<Key>) {
        queue.follow(&self.workloads.cache, |workload| Some(Key::of(workload)));
        for jobs in &self.jobs {
            queue.follow(&jobs.objects.cache, |job| workload_of(&job.metadata));
        }
    }

    /// The state of the watch of this kind.
    pub fn health(&self, kind: &Kind) -> Health {
        self.jobs_of(kind).map_or(Health::Absent, |jobs| jobs.objects.cache.health().borrow().clone())
    }

    /// Every Workload that has a copy here, or that a copied job names.
    pub fn workloads(&self) -> BTreeSet<Key> {
        let copied = self.workloads.cache.all().into_iter().map(|workload| Key::of(&*workload));
        let jobs = self.jobs.iter().flat_map(|jobs| jobs.objects.cache.all());
        copied.chain(jobs.filter_map(|job| workload_of(&job.metadata))).collect()
    }

    pub fn copies(&self, key: &Key) -> Copies {
        let workload = self.workloads.cache.get(key);
        let mut jobs: Vec<_> = self.jobs.iter().flat_map(|jobs| jobs.of_workload(key)).collect();
        let owner = workload.as_ref().and_then(|workload| controller_of(&workload.metadata));
        if let Some(owner) = owner.filter(|owner| jobs.iter().all(|job| job.id.uid != owner.uid)) {
            let of_kind = self.jobs.iter().find(|jobs| jobs.kind.is_of(owner));
            let job = of_kind.and_then(|jobs| jobs.get(&Key::new(&key.namespace, &owner.name)));
            jobs.extend(job.filter(|job| job.id.uid == owner.uid));
        }
        let workload =
            workload.map(|workload| WorkloadCopy::new(&workload.metadata, workload.status.as_ref()));
        Copies { workload, jobs }
    }

    pub async fn create_workload(&self, copy: &DynamicObject) -> Result<()> {
        self.while_open(self.workloads.cache.create_from(copy)).await.map(drop)
    }

    pub async fn create_job(&self, kind: &Kind, copy: &DynamicObject) -> Result<()> {
        let jobs =
            self.jobs_of(kind).ok_or_else(|| Error::other(ConnectionError::NotServed(kind.to_string())))?;
        self.while_open(jobs.objects.cache.create_from(copy)).await.map(drop)
    }

    /// Removes the jobs, and the Workload once that has worked.
    pub async fn remove(&self, copies: &[Identity]) -> Result<()> {
        self.while_open(async {
            let jobs =
                copies.iter().filter_map(|id| Some(self.jobs_of(id.kind.as_ref()?)?.objects.remove(id)));
            join_all(jobs).await.into_iter().collect::<Result<()>>()?;
            match copies.iter().find(|id| id.kind.is_none()) {
                Some(workload) => self.workloads.remove(workload).await,
                None => Ok(()),
            }
        })
        .await
    }

    async fn while_open<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.closed.run_until_cancelled(request).await;
        outcome.unwrap_or_else(|| Err(Error::other(ConnectionError::Closed)))
    }

    fn jobs_of(&self, kind: &Kind) -> Option<&RemoteJobs> {
        self.jobs.iter().find(|jobs| jobs.kind == *kind)
    }

    fn essential_watches(&self) -> impl Iterator<Item = Receiver<Health>> {
        let built_in = self.jobs.iter().filter(|jobs| !jobs.kind.is_custom());
        built_in.map(|jobs| jobs.objects.cache.health()).chain([self.workloads.cache.health()])
    }

    fn custom_watches(&self) -> impl Iterator<Item = Receiver<Health>> {
        self.jobs.iter().filter(|jobs| jobs.kind.is_custom()).map(|jobs| jobs.objects.cache.health())
    }
}

async fn watch_failure(mut health: Receiver<Health>) -> ConnectionError {
    match health.wait_for(|health| matches!(health, Health::Failing { .. } | Health::Absent)).await.as_deref()
    {
        Ok(Health::Failing { cause, .. }) => ConnectionError::Watch(cause.clone()),
        // Kubernetes' own kinds are never absent.
        Ok(_) => ConnectionError::NotServed("Workload".to_owned()),
        Err(_) => ConnectionError::Closed,
    }
}

/// Any answer about a Workload will do: it shows that link, credentials and storage work.
async fn probe(client: &Client) -> Result<(), ConnectionError> {
    let workloads = Api::<Remote<Conditions>>::new(client.clone(), ApiResource::erase::<Workload>(&()));
    let key = Key::new("default", "multikueue-probe");
    tokio::select! {
        biased;
        reply = workloads.fetch(&key) => match reply {
            Err(error) if error.status().is_none_or(|status| status.code != 429) => Err(ConnectionError::Probe(error)),
            _ => Ok(()),
        },
        () = timeout() => Err(ConnectionError::Silent),
    }
}

/// Waits in many short sleeps. While this process gets no CPU they do not add up, so its own starvation is
/// not taken for the worker's silence.
async fn timeout() {
    const SLICES: u32 = 20;
    for _ in 0..SLICES {
        tokio::time::sleep(TIMEOUT / SLICES).await;
    }
}

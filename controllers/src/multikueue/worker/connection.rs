//! One unbroken stretch of contact with a worker. After any failure it is dropped whole, caches included,
//! so nothing is ever decided from a view that has stopped following the worker.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use batch_api::jobset::JobSet;
use batch_api::kueue::Workload;
use batch_api::mpi::MpiJob;
use futures::future::{join_all, select_all};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use tokio::sync::watch::Receiver;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::copies::{Conditions, Copies, Identity, JobCopy, WorkloadCopy};
use super::shelf::{JobShelf, Jobs, Shelf};
use crate::multikueue::form::Draft;
use crate::multikueue::job::Kind;
use crate::runtime::{Api, Error, Health, Key, Object, Queue, Result, controller_of};

/// A frozen link is noticed within the sum of these two.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);

pub(in crate::multikueue) struct Connection {
    client: Client,
    workloads: Shelf<Workload, Conditions>,
    jobs: BTreeMap<Kind, Box<dyn Jobs>>,
    /// The enabled kinds whose CRD the worker lacks.
    lacking: Vec<Kind>,
    closed: CancellationToken,
}

impl Connection {
    /// Returns once every cache is complete. The guard ends the requests that are under way when it is dropped.
    pub(super) async fn open(client: Client, origin: &str, kinds: &[Kind]) -> Result<(Self, DropGuard)> {
        let (mut jobs, mut lacking) = (BTreeMap::new(), Vec::new());
        probe(&client).await?;
        for &kind in kinds {
            if serves(&client, kind).await? {
                jobs.insert(kind, watch(client.clone(), kind, origin));
            } else {
                lacking.push(kind);
            }
        }
        let (workloads, closed) = (Shelf::watch(client.clone(), origin), CancellationToken::new());
        let this = Self { client, workloads, jobs, lacking, closed: closed.clone() };
        let complete = join_all(this.watches().map(|mut health| async move {
            if health.wait_for(|health| *health == Health::Watching).await.is_err() {
                std::future::pending::<()>().await;
            }
        }));
        tokio::select! {
            _ = complete => {}
            error = this.failure() => return Err(error),
        }
        Ok((this, closed.drop_guard()))
    }

    /// Returns when a watch fails or the worker stops answering.
    pub(super) async fn failure(&self) -> Error {
        let broken = select_all(self.watches().map(|health| Box::pin(watch_failure(health))));
        let probing = async {
            loop {
                tokio::time::sleep(PROBE_INTERVAL).await;
                probe(&self.client).await?;
                for &kind in &self.lacking {
                    if serves(&self.client, kind).await? {
                        return Err::<std::convert::Infallible, _>(Error::other(format!(
                            "{kind} has been installed"
                        )));
                    }
                }
            }
        };
        tokio::select! {
            (error, ..) = broken => error,
            Err(error) = probing => error,
        }
    }

    /// Adds to `queue` the Workload of every copy, now and whenever it changes.
    pub(super) fn announce(&self, queue: &Queue<Key>) {
        queue.follow(&self.workloads.cache, |workload| Some(Key::of(workload)));
        self.jobs.values().for_each(|jobs| jobs.announce(queue));
    }

    pub fn runs(&self, kind: Kind) -> bool {
        self.jobs.contains_key(&kind)
    }

    /// Every Workload that has a copy here, or that a copied job names.
    pub fn workloads(&self) -> BTreeSet<Key> {
        let copied = self.workloads.cache.all().into_iter().map(|workload| Key::of(&*workload));
        copied.chain(self.jobs.values().flat_map(|jobs| jobs.workloads())).collect()
    }

    pub fn copies(&self, key: &Key) -> Copies {
        let workload = self.workloads.cache.get(key);
        let mut jobs: Vec<_> = self.jobs.values().flat_map(|jobs| jobs.of_workload(key)).collect();
        let owner = workload.as_ref().and_then(|workload| controller_of(&workload.metadata));
        if let Some(owner) = owner.filter(|owner| jobs.iter().all(|job| job.id.uid != owner.uid)) {
            let job = Kind::of(owner)
                .and_then(|kind| self.jobs.get(&kind)?.get(&Key::new(&key.namespace, &owner.name)));
            jobs.extend(job.filter(|job: &JobCopy| job.id.uid == owner.uid));
        }
        let workload =
            workload.map(|workload| WorkloadCopy::new(&workload.metadata, workload.status.as_ref()));
        Copies { workload, jobs }
    }

    pub async fn create_workload(&self, draft: Draft) -> Result<()> {
        self.while_open(self.workloads.create(draft)).await
    }

    pub async fn create_job(&self, kind: Kind, draft: Draft) -> Result<()> {
        let jobs =
            self.jobs.get(&kind).ok_or_else(|| Error::other(format!("the worker does not serve {kind}")))?;
        self.while_open(jobs.create(draft)).await
    }

    /// Removes the jobs, and the Workload once that has worked.
    pub async fn remove(&self, copies: &[Identity]) -> Result<()> {
        self.while_open(async {
            let jobs = copies.iter().filter_map(|id| Some(self.jobs.get(&id.kind?)?.remove(id)));
            join_all(jobs).await.into_iter().collect::<Result<()>>()?;
            match copies.iter().find(|id| id.kind.is_none()) {
                Some(workload) => self.workloads.remove(workload).await,
                None => Ok(()),
            }
        })
        .await
    }

    async fn while_open(&self, request: impl Future<Output = Result<()>>) -> Result<()> {
        let outcome = self.closed.run_until_cancelled(request).await;
        outcome.unwrap_or_else(|| Err(Error::other("the connection to the worker was lost")))
    }

    fn watches(&self) -> impl Iterator<Item = Receiver<Health>> {
        self.jobs.values().map(|jobs| jobs.health()).chain([self.workloads.cache.health()])
    }
}

fn watch(client: Client, kind: Kind, origin: &str) -> Box<dyn Jobs> {
    match kind {
        Kind::Job => Box::new(JobShelf::<Job>::watch(client, origin)),
        Kind::JobSet => Box::new(JobShelf::<JobSet>::watch(client, origin)),
        Kind::MpiJob => Box::new(JobShelf::<MpiJob>::watch(client, origin)),
        Kind::Pod => Box::new(JobShelf::<Pod>::watch(client, origin)),
    }
}

async fn watch_failure(mut health: Receiver<Health>) -> Error {
    match health.wait_for(|health| matches!(health, Health::Failing { .. } | Health::Absent)).await.as_deref()
    {
        Ok(Health::Failing { cause, .. }) => Error::other(cause.clone()),
        _ => Error::other("a watch has ended"),
    }
}

/// Any answer about a Workload will do: it shows that link, credentials and storage work.
async fn probe(client: &Client) -> Result<()> {
    match patiently(
        Api::<Workload>::new(client.clone(), kube::core::ApiResource::erase::<Workload>(&()))
            .fetch(&Key::new("default", "multikueue-probe")),
    )
    .await
    {
        Err(error) if error.status().is_none_or(|status| status.code != 429) => Err(error),
        _ => Ok(()),
    }
}

async fn serves(client: &Client, kind: Kind) -> Result<bool> {
    async fn lists<K: Object>(client: &Client) -> Result<bool> {
        patiently(crate::runtime::client::serves::<K>(client)).await
    }
    match kind {
        Kind::Job | Kind::Pod => Ok(true),
        Kind::JobSet => lists::<JobSet>(client).await,
        Kind::MpiJob => lists::<MpiJob>(client).await,
    }
}

/// Waits in many short sleeps. While this process gets no CPU they do not add up, so its own starvation is
/// not taken for the worker's silence.
async fn patiently<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    const SLICES: u32 = 20;
    let silence = async {
        for _ in 0..SLICES {
            tokio::time::sleep(PATIENCE / SLICES).await;
        }
    };
    tokio::select! {
        biased;
        reply = request => reply,
        () = silence => Err(Error::other(format!("the worker has not answered for {PATIENCE:?}"))),
    }
}

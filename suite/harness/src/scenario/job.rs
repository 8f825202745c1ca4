//! What a scenario does with a job of any kind.

use k8s_openapi::api::core::v1::Pod;
use objects::jobset::marks::JOBSET_NAME;
use objects::kueue::Workload;

use super::cluster::Cluster;
use super::handle::Handle;
use super::set::Set;
use crate::api::{Object, Resource};
use crate::draft::Draft;
use crate::error::{Step, Stop};
use crate::expect::{active, admitted, exists, failed, is_true, started, succeeded};
use crate::history::Select;
use crate::kinds::{AnyJob, JobState, Kind, Phase};

/// More than any scenario's job needs. It ends the steering of one that makes Pods for ever.
const MAX_ROUNDS_OF_PODS: usize = 20;

impl Cluster {
    /// The job of this kind and name, which need not exist yet.
    pub fn job(&self, kind: Kind, name: &str) -> Handle<AnyJob> {
        Handle::new(self.clone(), self.query(kind.resource(), Select::Name(name.to_owned())))
    }

    /// Every job of this kind in the namespace.
    pub fn jobs(&self, kind: Kind) -> Set<AnyJob> {
        Set::new(self.clone(), self.query(kind.resource(), Select::All))
    }

    /// Creates a queued job and waits until it is admitted and started. Its Pods stay unbound.
    pub async fn start(&self, job: Draft) -> Step<Handle<AnyJob>> {
        self.set_up("ADM-03", async {
            let job = self.create(job).await?;
            job.workload().eventually(admitted()).await?;
            job.eventually(started()).await?;
            Ok(job)
        })
        .await
    }

    /// The barrier for "the Job or JobSet controller does nothing": it has given a later job a status.
    pub async fn await_controller_of(&self, kind: Kind) -> Step {
        let sentinel = self.create(kind.build("sentinel").generate_name().suspend(true)).await?;
        self.set_up("MBY-02", sentinel.eventually(is_true("Suspended"))).await.map(drop)
    }

    /// The barrier for "gets no Workload": a later job of the same kind has got one.
    pub async fn await_job_controller(&self, kind: Kind) -> Step {
        let sentinel = self.create(kind.build("sentinel").generate_name().queue("nowhere")).await?;
        self.set_up("ADM-01", sentinel.workload().eventually(exists())).await.map(drop)
    }
}

impl<K: Object> Handle<K> {
    /// The Workload that it owns, which need not exist yet. The handle moves on to a recreated one.
    pub fn workload(&self) -> Handle<Workload> {
        Handle::new(self.cluster.clone(), self.cluster.query(Resource::Workload, self.as_owner()))
    }

    /// The Pods that run it, through child Jobs too.
    pub fn pods(&self) -> Set<Pod> {
        let select = match self.query.resource {
            Resource::JobSet => Select::Label(JOBSET_NAME.to_owned(), self.name().to_owned()),
            Resource::Pod => self.query.select.clone(),
            _ => self.as_owner(),
        };
        Set::new(self.cluster.clone(), self.cluster.query(Resource::Pod, select))
    }
}

impl Handle<AnyJob> {
    /// Waits until it has started, then has its Pods run. Without a real operator, the suite writes that status.
    pub async fn run(&self) -> Step {
        let job = self.eventually(started()).await?;
        if job.kind().is_played() {
            return self.report_as_operator(JobState::Running).await;
        }
        let pods = self.await_pods().await?;
        futures::future::try_join_all(pods.iter().map(Handle::<Pod>::run)).await.map(drop)
    }

    /// Waits until it has started, and has all the Pods that it runs at once.
    pub async fn await_pods(&self) -> Step<Vec<Handle<Pod>>> {
        let count: i64 =
            self.eventually(started()).await?.pod_sets().iter().map(|pod_set| pod_set.count).sum();
        self.pods().at_least(count.try_into().unwrap_or_default(), active()).await
    }

    /// Waits until it has started, lets its Pods succeed, and waits until its status says so.
    pub async fn succeed(&self) -> Step {
        let job = self.eventually(started()).await?;
        let since = self.pin().await?;
        if job.kind().is_played() {
            return self.report_as_operator(JobState::Succeeded).await;
        }
        let pods = self.pods();
        // The job has a whole time-out after each round of Pods, so a slow node is not held against it.
        for _ in 0..MAX_ROUNDS_OF_PODS {
            let round = tokio::select! {
                biased;
                outcome = since.first(succeeded()) => return outcome.map(drop),
                round = pods.at_least(1, active()) => round?,
            };
            let ending = futures::future::try_join_all(round.iter().map(|pod| pod.end(Phase::Succeeded)));
            tokio::select! {
                biased;
                Ok(_) = since.first(succeeded()) => return Ok(()),
                ended = ending => ended?,
            };
        }
        since.first(succeeded()).await.map(drop)
    }

    /// Waits until it has started, fails one of its Pods, and waits until its status says that it has failed.
    pub async fn fail(&self) -> Step {
        let job = self.eventually(started()).await?;
        let since = self.pin().await?;
        if job.kind().is_played() {
            return self.report_as_operator(JobState::Failed).await;
        }
        self.pods().one(active()).await?.fail().await?;
        since.first(failed()).await.map(drop)
    }

    /// Has a job without a real operator run, and stay active through a suspension until [`Self::stop`].
    pub async fn linger(&self) -> Step {
        let uid = self.current().await?.uid().to_owned();
        self.cluster.scope.state.lock().lingering.insert(uid);
        self.run().await
    }

    /// Reports that a job which lingers has stopped.
    pub async fn stop(&self) -> Step {
        self.report_as_operator(JobState::Suspended).await
    }

    async fn report_as_operator(&self, state: JobState) -> Step {
        let (kind, cluster) = (Kind::of(self.query.resource), self.cluster.name());
        if kind.is_some_and(|kind| self.cluster.session.environment.has_operator(cluster, kind.name())) {
            return Err(Stop::Skipped(format!("the operator of {} runs on {cluster}", self.query.resource)));
        }
        self.cluster.scope.state.lock().played = Some(format!(
            "In place of the operator of {}, the suite last wrote `status.{state}` of its kind file.",
            self.query.resource
        ));
        self.edit_status(|job| job.enter(state)).await.map(drop)
    }
}

//! What a scenario does with a job of any kind.

use batch_api::jobset::marks::JOBSET_NAME;
use batch_api::kueue::{Workload, api_time};
use batch_api::mpi::{MpiCondition, MpiConditionType, MpiJob};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;

use super::query::Select;
use super::{AnyJob, Cluster, Draft, Handle, Kind, Phase, Set, active, exists, failed, started, succeeded};
use crate::Step;
use crate::api::{Object, Resource};

/// More than any scenario's job needs. It ends the steering of one that makes Pods for ever.
const MAX_ROUNDS_OF_PODS: usize = 20;

impl Cluster {
    /// The job of this kind and name, which need not exist yet.
    pub fn job(&self, kind: Kind, name: &str) -> Handle<AnyJob> {
        Handle::new(self.clone(), self.query(kind.resource(), Select::Name(name.to_owned())))
    }

    /// Creates a queued job and waits until it is admitted and started. Its Pods stay unbound.
    pub async fn start(&self, job: Draft) -> Step<Handle<AnyJob>> {
        let job = self.create(job).await?;
        job.workload().eventually(super::admitted()).await?;
        job.eventually(started()).await?;
        Ok(job)
    }

    /// The barrier for "gets no Workload": a later job of the same kind has got one.
    pub async fn await_job_controller(&self, kind: Kind) -> Step {
        let sentinel = self.create(kind.build("sentinel").generate_name().queue("nowhere")).await?;
        sentinel.workload().eventually(exists()).await.map(drop)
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
    /// Waits until it has started, then has its Pods run. The suite plays the MPI operator.
    pub async fn run(&self) -> Step {
        let job = self.eventually(started()).await?;
        if let AnyJob::MpiJob(_) = job {
            return self.report_as_mpi_operator(MpiConditionType::Running).await;
        }
        let pods = self.pods().at_least(pods_at_once(&job), active()).await?;
        futures::future::try_join_all(pods.iter().map(Handle::<Pod>::run)).await.map(drop)
    }

    /// Waits until it has started, lets its Pods succeed, and waits until its status says so.
    pub async fn succeed(&self) -> Step {
        let job = self.eventually(started()).await?;
        let since = self.pin().await?;
        if let AnyJob::MpiJob(_) = job {
            return self.report_as_mpi_operator(MpiConditionType::Succeeded).await;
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
        if let AnyJob::MpiJob(_) = job {
            return self.report_as_mpi_operator(MpiConditionType::Failed).await;
        }
        self.pods().one(active()).await?.fail().await?;
        since.first(failed()).await.map(drop)
    }

    async fn report_as_mpi_operator(&self, state: MpiConditionType) -> Step {
        let now = api_time(Timestamp::now());
        let is_running = state == MpiConditionType::Running;
        let report = |job: &mut MpiJob| {
            let status = job.status.get_or_insert_default();
            status.conditions =
                vec![MpiCondition::holds(MpiConditionType::Created), MpiCondition::holds(state)];
            status.start_time.get_or_insert(now.clone());
            status.completion_time = (!is_running).then(|| now.clone());
        };
        self.cast::<MpiJob>().edit_status(report).await.map(drop)
    }
}

fn pods_at_once(job: &AnyJob) -> usize {
    let of = |spec: Option<&k8s_openapi::api::batch::v1::JobSpec>| {
        let parallelism = spec.and_then(|spec| spec.parallelism).unwrap_or(1);
        parallelism.min(spec.and_then(|spec| spec.completions).unwrap_or(parallelism))
    };
    let count = match job {
        AnyJob::Job(job) => of(job.spec.as_ref()),
        AnyJob::JobSet(set) => {
            set.spec.replicated_jobs.iter().map(|it| it.replica_count() * of(it.job_spec())).sum()
        }
        AnyJob::MpiJob(_) | AnyJob::Pod(_) => 1,
    };
    count.try_into().unwrap_or_default()
}

//! Reads a job and its Workloads, and carries out the step that is decided for them.

use std::sync::Arc;

use batch_api::kueue::{ResourceFlavor, Workload, names};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::decide::{self, Step, is_controlled_by};
use super::kinds::{JobKind, QueuedJob};
use super::priority::{self, Priority};
use super::rules::{prebuilt_workload_name, queue_name};
use super::standing::Standing;
use super::wake;
use super::workload::{new_workload, pod_sets_of, set_controller, workload_name};
use crate::runtime::{
    Cache, Context, Error, Index, Key, Next, Object, Propagation, Queue, Result, controller_of,
};

const WORKERS: usize = 8;

pub(super) fn start<K: Object + QueuedJob>(
    context: &Context,
    kind: JobKind,
    controller_name: &'static str,
    by_owner: &Index<Workload>,
) {
    if !context.config().integrates(kind.framework()) || !context.serves::<K>() {
        return;
    }
    let (jobs, queue) = (context.cache::<K>(), Queue::new(controller_name));
    wake::subscribe(context, &jobs, &queue);
    let reconciler = Arc::new(Reconciler {
        context: context.clone(),
        kind,
        workloads: context.cache(),
        by_owner: by_owner.clone(),
        flavors: context.cache(),
    });
    context.run(&queue, WORKERS, move |key| reconcile(Arc::clone(&reconciler), jobs.clone(), key));
}

/// Makes one write. The caches show it at once, which brings the key back for the next.
async fn reconcile<K: Object + QueuedJob>(shared: Arc<Reconciler>, jobs: Cache<K>, key: Key) -> Result<Next> {
    let job = jobs.get(&key);
    let job = job.as_deref();
    let owned = shared.by_owner.get(&wake::owner_term(shared.kind, &key));
    let (own, left_behind): (Vec<_>, Vec<_>) =
        owned.into_iter().partition(|workload| job.is_some_and(|job| is_controlled_by(workload, job)));
    for workload in left_behind {
        // The garbage collector deletes it, as its owner is gone.
        if let Some(step) = decide::remove_finalizer(&workload) {
            shared.write_workload(&workload, &step).await?;
        }
    }
    let Some(job) = job else { return Ok(Next::Done) };
    let Some((step, workload)) = shared.next_step(job, own).await? else { return Ok(Next::Done) };

    let mut edited = job.clone();
    if !step.edit_job(&mut edited) {
        shared.carry_out(job, workload.as_deref(), &step).await?;
    } else if step == Step::ClearStartTime {
        jobs.patch_status(job, &edited).await?;
    } else {
        jobs.patch(job, &edited).await?;
    }
    step.log(shared.kind, &key);
    Ok(Next::Done)
}

/// The part of reconciling that is the same code for every kind.
struct Reconciler {
    context: Context,
    kind: JobKind,
    workloads: Cache<Workload>,
    by_owner: Index<Workload>,
    flavors: Cache<ResourceFlavor>,
}

impl Reconciler {
    /// What to do, and the Workload that it concerns.
    async fn next_step(
        &self,
        job: &dyn QueuedJob,
        own: Vec<Arc<Workload>>,
    ) -> Result<Option<(Step, Option<Arc<Workload>>)>> {
        let meta = job.object_meta();
        let standing = Standing::of(&self.context, meta).await?;
        // A job whose namespace has left the selector is still seen through, or its quota would never return.
        let is_seen_through = !own.is_empty() && queue_name(meta).is_some();
        let is_queued = match &standing {
            Standing::Queued => true,
            Standing::Unmanaged | Standing::Abandoned => is_seen_through,
            Standing::Child { .. } => false,
        };
        let workload = if is_queued { self.workload_of(job, &own) } else { None };

        let is_surplus = |other: &&Arc<Workload>| {
            let is_ours = is_queued || other.name_any() == workload_name(self.kind.as_ref(), meta);
            (is_ours || other.metadata.deletion_timestamp.is_some())
                && workload.as_ref().is_none_or(|workload| workload.uid() != other.uid())
        };
        for surplus in own.iter().filter(is_surplus) {
            if let Some(step) = decide::decide_for_surplus(surplus) {
                return Ok(Some((step, Some(Arc::clone(surplus)))));
            }
        }
        let step = match standing {
            Standing::Child { ancestor_uid, has_ancestor_ended: false } => {
                decide::decide_for_child(job, &self.workloads.controlled_by(&ancestor_uid))
            }
            _ if is_queued => {
                decide::decide(job, workload.as_deref(), &|name| self.flavors.get(&Key::cluster(name)))
            }
            _ => None,
        };
        Ok(step.map(|step| (step, workload)))
    }

    fn workload_of(&self, job: &dyn QueuedJob, own: &[Arc<Workload>]) -> Option<Arc<Workload>> {
        let meta = job.object_meta();
        if let Some(name) = prebuilt_workload_name(meta) {
            let prebuilt = self.workloads.get(&Key::new(Key::from_meta(meta).namespace, name))?;
            let is_free = controller_of(&prebuilt.metadata).is_none();
            return (is_free || is_controlled_by(&prebuilt, job)).then_some(prebuilt);
        }
        let name = workload_name(self.kind.as_ref(), meta);
        own.iter().find(|workload| workload.name_any() == name).or(own.first()).cloned()
    }

    async fn carry_out(&self, job: &dyn QueuedJob, workload: Option<&Workload>, step: &Step) -> Result<()> {
        let (meta, kind) = (job.object_meta(), self.kind);
        let Some(workload) = workload else {
            let name = workload_name(kind.as_ref(), meta);
            let mut created = new_workload(&name, meta, pod_sets_of(job), self.priority(job).await?);
            set_controller(&mut created, kind.api_version(), kind.as_ref(), meta);
            return self.workloads.create(&created).await.map(drop);
        };
        let mut edited = workload.clone();
        match step {
            Step::AdoptWorkload => set_controller(&mut edited, kind.api_version(), kind.as_ref(), meta),
            Step::UpdateWorkload => {
                edited.spec.pod_sets = pod_sets_of(job);
                queue_name(meta).unwrap_or_default().clone_into(&mut edited.spec.queue_name);
            }
            Step::UpdatePriority => {
                let Priority { class, value } = self.priority(job).await?;
                (edited.spec.priority_class_ref, edited.spec.priority) = (class, Some(value));
            }
            Step::AwaitFlavor(name) => {
                return Err(Error::other(format!("cannot start: ResourceFlavor {name} does not exist")));
            }
            _ => return self.write_workload(workload, step).await,
        }
        self.workloads.patch(workload, &edited).await.map(drop)
    }

    async fn write_workload(&self, workload: &Workload, step: &Step) -> Result<()> {
        let mut edited = workload.clone();
        match step {
            Step::DeleteWorkload => self.workloads.delete(workload, Propagation::Background).await,
            Step::RemoveFinalizer => {
                edited.finalizers_mut().retain(|name| name != names::RESOURCE_IN_USE_FINALIZER);
                self.workloads.patch(workload, &edited).await.map(drop)
            }
            _ => {
                step.edit_status(&mut edited, Timestamp::now());
                self.workloads.patch_status(workload, &edited).await.map(drop)
            }
        }
    }

    async fn priority(&self, job: &dyn QueuedJob) -> Result<Priority> {
        priority::resolve(&self.context, job.object_meta(), priority::pod_class(job)).await
    }
}

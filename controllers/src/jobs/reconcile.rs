//! Reads a job and its Workloads, and carries out the action that is decided for them.

use std::sync::Arc;

use batch_api::kueue::{ResourceFlavor, Workload, names};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::kinds::{JobKind, QueuedJob};
use super::management::Management;
use super::metadata::{prebuilt_workload_name, queue_name};
use super::plan::{self, Action, is_controlled_by};
use super::priority::{self, Priority};
use super::watches;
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
    if !context.config().integrates(kind.framework()) {
        return;
    }
    let (jobs, queue) = (context.cache::<K>(), Queue::new(controller_name));
    watches::subscribe(context, &jobs, &queue);
    let reconciler = Arc::new(Reconciler {
        context: context.clone(),
        kind,
        workloads: context.cache(),
        by_owner: by_owner.clone(),
        flavors: context.cache(),
    });
    context.run(queue, WORKERS, move |key| reconcile(Arc::clone(&reconciler), jobs.clone(), key));
}

/// Makes one write. The caches show it at once, which brings the key back for the next.
async fn reconcile<K: Object + QueuedJob>(shared: Arc<Reconciler>, jobs: Cache<K>, key: Key) -> Result<Next> {
    let job = jobs.get(&key);
    let job = job.as_deref();
    let owned = shared.by_owner.get(&watches::owner_term(shared.kind, &key));
    let (own, left_behind): (Vec<_>, Vec<_>) =
        owned.into_iter().partition(|workload| job.is_some_and(|job| is_controlled_by(workload, job)));
    for workload in left_behind {
        // The garbage collector deletes it, as its owner is gone.
        if let Some(action) = plan::remove_finalizer(&workload) {
            shared.write_workload(&workload, &action).await?;
        }
    }
    let Some(job) = job else { return Ok(Next::Done) };
    let Some((action, workload)) = shared.next_action(job, own).await? else { return Ok(Next::Done) };

    let mut edited = job.clone();
    if !action.edit_job(&mut edited) {
        shared.apply(job, workload.as_deref(), &action).await?;
    } else if action == Action::ClearStartTime {
        jobs.patch_status(job, &edited).await?;
    } else {
        jobs.patch(job, &edited).await?;
    }
    action.log(shared.kind, &key);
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
    async fn next_action(
        &self,
        job: &dyn QueuedJob,
        own: Vec<Arc<Workload>>,
    ) -> Result<Option<(Action, Option<Arc<Workload>>)>> {
        let meta = job.object_meta();
        let management = Management::of(&self.context, meta).await?;
        // A job whose namespace has left the selector is still seen through, or its quota would never return.
        let is_seen_through = !own.is_empty() && queue_name(meta).is_some();
        let is_queued = match &management {
            Management::Queued => true,
            Management::Unmanaged | Management::Orphaned => is_seen_through,
            Management::Child { .. } => false,
        };
        let workload = if is_queued { self.workload_of(job, &own) } else { None };

        let is_surplus = |other: &&Arc<Workload>| {
            let is_ours = is_queued || other.name_any() == workload_name(self.kind.as_ref(), meta);
            (is_ours || other.metadata.deletion_timestamp.is_some())
                && workload.as_ref().is_none_or(|workload| workload.uid() != other.uid())
        };
        for surplus in own.iter().filter(is_surplus) {
            if let Some(action) = plan::plan_for_surplus(surplus) {
                return Ok(Some((action, Some(Arc::clone(surplus)))));
            }
        }
        let action = match management {
            Management::Child { ancestor_uid, has_ancestor_ended: false } => {
                plan::plan_for_child(job, &self.workloads.controlled_by(&ancestor_uid))
            }
            _ if is_queued => {
                plan::plan(job, workload.as_deref(), &|name| self.flavors.get(&Key::cluster(name)))
            }
            _ => None,
        };
        Ok(action.map(|action| (action, workload)))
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

    async fn apply(&self, job: &dyn QueuedJob, workload: Option<&Workload>, action: &Action) -> Result<()> {
        let (meta, kind) = (job.object_meta(), self.kind);
        let Some(workload) = workload else {
            let name = workload_name(kind.as_ref(), meta);
            let mut created = new_workload(&name, meta, pod_sets_of(job), self.priority(job).await?);
            set_controller(&mut created, kind.api_version(), kind.as_ref(), meta);
            return self.workloads.create(&created).await.map(drop);
        };
        let mut edited = workload.clone();
        match action {
            Action::AdoptWorkload => set_controller(&mut edited, kind.api_version(), kind.as_ref(), meta),
            Action::UpdateWorkload => {
                edited.spec.pod_sets = pod_sets_of(job);
                queue_name(meta).unwrap_or_default().clone_into(&mut edited.spec.queue_name);
            }
            Action::UpdatePriority => {
                let Priority { class, value } = self.priority(job).await?;
                (edited.spec.priority_class_ref, edited.spec.priority) = (class, Some(value));
            }
            Action::AwaitFlavor(name) => {
                return Err(Error::other(format!("cannot start: ResourceFlavor {name} does not exist")));
            }
            _ => return self.write_workload(workload, action).await,
        }
        self.workloads.patch(workload, &edited).await.map(drop)
    }

    async fn write_workload(&self, workload: &Workload, action: &Action) -> Result<()> {
        let mut edited = workload.clone();
        match action {
            Action::DeleteWorkload => self.workloads.delete(workload, Propagation::Background).await,
            Action::RemoveFinalizer => {
                edited.finalizers_mut().retain(|name| name != names::RESOURCE_IN_USE_FINALIZER);
                self.workloads.patch(workload, &edited).await.map(drop)
            }
            _ => {
                action.edit_status(&mut edited, Timestamp::now());
                self.workloads.patch_status(workload, &edited).await.map(drop)
            }
        }
    }

    async fn priority(&self, job: &dyn QueuedJob) -> Result<Priority> {
        priority::resolve(&self.context, job.object_meta(), priority::pod_class(job)).await
    }
}

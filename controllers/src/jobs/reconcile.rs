//! Watches the jobs of each kind and their Workloads, and makes the write that the plan asks for.

use std::sync::Arc;

use batch_api::kueue::{ResourceFlavor, Workload, WorkloadPriorityClass, names};
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::events::EventType;
use kube::{Resource, ResourceExt};

use super::directives::Flavors;
use super::gates::copy_gates;
use super::kinds::Job;
use super::management::Management;
use super::metadata::{max_execution_seconds, prebuilt_workload_name, queue_name};
use super::plan::{Action, Plan, Snapshot, plan};
use super::priority::{self, Priority};
use super::watches;
use super::workload::{new_workload, pod_sets_of, set_controller, workload_name};
use crate::config::JobKind;
use crate::runtime::{Cache, Context, Error, Index, Key, Next, Packed, Propagation, Queue, Result};

const WORKERS: usize = 8;

/// There is one for each kind, with a queue of its own, so that no kind can hold up another.
struct Reconciler {
    context: Context,
    kind: Arc<JobKind>,
    jobs: Cache<Packed>,
    workloads: Cache<Workload>,
    by_job: Index<Workload>,
    flavors: Cache<ResourceFlavor>,
}

pub fn start(context: &Context) {
    // Started here so that they are complete before the first job is reconciled.
    context.cache::<WorkloadPriorityClass>();
    context.cache::<PriorityClass>();

    for kind in &context.config().job_kinds {
        let (jobs, queue) = (context.optional_cache(&kind.resource), Queue::new(&controller_name(kind)));
        watches::subscribe(context, Arc::clone(kind), &jobs, &queue);
        let (workloads, indexed) = (context.cache::<Workload>(), Arc::clone(kind));
        let reconciler = Arc::new(Reconciler {
            context: context.clone(),
            kind: Arc::clone(kind),
            jobs,
            by_job: workloads
                .index(move |it| watches::job_of(&indexed, it).iter().map(Key::to_string).collect()),
            workloads,
            flavors: context.cache(),
        });
        context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
    }
}

fn controller_name(kind: &JobKind) -> String {
    match kind.resource.kind.to_lowercase() {
        // That one is the JobSet controller's.
        name if name == "jobset" => format!("queued-{name}"),
        name => name,
    }
}

impl Reconciler {
    /// Makes one write. The caches show it at once, which brings the key back for the next.
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        // Until the kind has been listed, each of its Workloads would seem to have lost its job.
        self.jobs.synced().await;
        let (job, management) = match self.jobs.get(&key) {
            Some(object) => {
                let job = Job::unpack(&self.kind, &object).with_companions(&self.context).await?;
                let management = Management::of(&self.context, job.meta()).await?;
                (Some(job), management)
            }
            None => (None, Management::Unmanaged),
        };
        let flavors = |name: &str| self.flavors.get(&Key::cluster(name));
        let Some(Plan { action, workload }) = plan(&self.snapshot(&key, job.as_ref(), management, &flavors))
        else {
            return Ok(Next::Done);
        };
        self.apply(&action, job.as_ref(), workload.as_deref()).await?;
        action.log(&self.kind.resource.kind, &key);
        if let Some((job, why)) = job.zip(action.why_stopped(workload.as_deref())) {
            let regarding = job.object.object_ref(&self.kind.resource);
            self.context.events().record(regarding, EventType::Normal, "Stopped", &why);
        }
        Ok(Next::Done)
    }

    fn snapshot<'a>(
        &self,
        key: &Key,
        job: Option<&'a Job>,
        management: Management,
        flavors: Flavors<'a>,
    ) -> Snapshot<'a> {
        let prebuilt = job.and_then(|job| prebuilt_workload_name(job.meta()));
        Snapshot {
            job,
            workloads: self.by_job.get(&key.to_string()),
            prebuilt: prebuilt.and_then(|name| self.workloads.get(&Key::new(&key.namespace, name))),
            of_ancestor: match &management {
                Management::Child { ancestor_uid, .. } => self.workloads.controlled_by(ancestor_uid),
                _ => Vec::new(),
            },
            management,
            flavors,
            waits_for_pods_ready: self.context.config().wait_for_pods_ready.is_some(),
        }
    }

    async fn apply(&self, action: &Action, job: Option<&Job>, workload: Option<&Workload>) -> Result<()> {
        match (action, job, workload) {
            (Action::AwaitFlavor(name), ..) => {
                Err(Error::Missing { kind: "ResourceFlavor", name: name.clone() })
            }
            (Action::AwaitPodSets(error), ..) => Err(Error::other(error.clone())),
            (Action::CreateWorkload, Some(job), _) => {
                let name = workload_name(&self.kind.resource.kind, job.meta());
                let mut created =
                    new_workload(&name, job.meta(), pod_sets_of(job), self.priority(job).await?);
                self.set_controller(&mut created, job);
                self.workloads.create(&created).await.map(drop)
            }
            (Action::DeleteWorkload, _, Some(workload)) => {
                self.workloads.delete(workload, Propagation::Background).await
            }
            (
                Action::Start(_) | Action::Inject(_) | Action::Suspend { .. } | Action::Restore(_),
                Some(job),
                _,
            ) => self.jobs.patch(&job.packed(), &edited(job, action).packed()).await.map(drop),
            (Action::ClearStartTime, Some(job), _) => {
                self.jobs.patch_status(&job.packed(), &edited(job, action).packed()).await.map(drop)
            }
            (_, job, Some(workload)) => self.update_workload(action, job, workload).await,
            (_, _, None) => Ok(()),
        }
    }

    async fn update_workload(&self, action: &Action, job: Option<&Job>, workload: &Workload) -> Result<()> {
        let mut edited = workload.clone();
        match (action, job) {
            (Action::AdoptWorkload, Some(job)) => self.set_controller(&mut edited, job),
            (Action::UpdateWorkload, Some(job)) => {
                edited.spec.pod_sets = pod_sets_of(job);
                edited.spec.maximum_execution_time_seconds = max_execution_seconds(job.meta());
                queue_name(job.meta()).unwrap_or_default().clone_into(&mut edited.spec.queue_name);
            }
            (Action::UpdatePriority, Some(job)) => {
                let Priority { class, value } = self.priority(job).await?;
                (edited.spec.priority_class_ref, edited.spec.priority) = (class, Some(value));
            }
            (Action::UpdateGates, Some(job)) => copy_gates(job.meta(), &mut edited),
            (Action::RemoveFinalizer, _) => {
                edited.finalizers_mut().retain(|name| name != names::RESOURCE_IN_USE_FINALIZER);
            }
            _ => {
                action.edit_status(&mut edited, Timestamp::now());
                return self.workloads.patch_status(workload, &edited).await.map(drop);
            }
        }
        self.workloads.patch(workload, &edited).await.map(drop)
    }

    fn set_controller(&self, workload: &mut Workload, job: &Job) {
        set_controller(workload, &self.kind.resource.api_version, &self.kind.resource.kind, job.meta());
    }

    async fn priority(&self, job: &Job) -> Result<Priority> {
        let regarding = job.object.object_ref(&self.kind.resource);
        priority::resolve(&self.context, job.meta(), regarding, job.priority_class()).await
    }
}

fn edited(job: &Job, action: &Action) -> Job {
    let mut edited = job.clone();
    action.edit_job(&mut edited);
    edited
}

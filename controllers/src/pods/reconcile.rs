//! Watches Pods and Workloads, and makes the writes that the plan asks for.

use std::sync::Arc;

use batch_api::kueue::{AdmissionCheck, ResourceFlavor, Workload, api_time, names};
use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{Namespace, Pod, PodCondition};
use k8s_openapi::jiff::Timestamp;
use kube::runtime::events::EventType;
use kube::{Resource, ResourceExt};

use super::ext::PodExt;
use super::plan::{
    Cause, Plan, PodAction, Snapshot, WorkloadAction, is_of_stateful_set, is_owned_by_pods, plan,
};
use crate::jobs::priority;
use crate::runtime::{Cache, Context, Error, Index, Key, Next, Propagation, Queue, Result};

const WORKERS: usize = 8;
/// How many Pods of one group are written at a time.
const CONCURRENT_WRITES: usize = 8;

/// Its keys are Workload names, which a Pod has even before its Workload exists.
struct Reconciler {
    context: Context,
    pods: Cache<Pod>,
    by_workload: Index<Pod>,
    workloads: Cache<Workload>,
    flavors: Cache<ResourceFlavor>,
    checks: Cache<AdmissionCheck>,
    namespaces: Cache<Namespace>,
}

pub(super) fn start(context: &Context) {
    let (pods, workloads) = (context.cache::<Pod>(), context.cache::<Workload>());
    let by_workload = pods.index(|pod| vec![workload_key(pod).to_string()]);

    let queue = Queue::new("pod");
    queue.follow(&pods, |pod| Some(workload_key(pod)));
    let named = by_workload.clone();
    queue.follow(&workloads, move |workload| {
        let key = Key::of(workload);
        let is_ours = is_owned_by_pods(workload) || is_of_stateful_set(workload);
        (is_ours || !named.get(&key.to_string()).is_empty()).then_some(key)
    });

    let (namespaces, residents) = (context.cache::<Namespace>(), pods.clone());
    queue.follow(&namespaces, move |namespace| {
        let name = namespace.metadata.deletion_timestamp.as_ref().map(|_| namespace.name_any());
        let pods = name.map(|name| residents.in_namespace(&name)).unwrap_or_default();
        pods.into_iter().map(|pod| workload_key(&pod))
    });

    let (flavors, checks) = (context.cache(), context.cache());
    let reconciler = Arc::new(Reconciler {
        context: context.clone(),
        pods,
        by_workload,
        workloads,
        flavors,
        checks,
        namespaces,
    });
    context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
}

fn workload_key(pod: &Pod) -> Key {
    Key::new(pod.namespace().unwrap_or_default(), pod.workload_name())
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let held = self.by_workload.get(&key.to_string());
        let pods: Vec<&Pod> = held.iter().map(Arc::as_ref).collect();
        let workload = self.workloads.get(&key);
        let now = Timestamp::now();
        let plan = self.plan(&pods, workload.as_deref(), now);
        log(&key, &plan);

        let writes: Vec<_> =
            plan.pods.iter().map(|(pod, write)| self.apply_to_pod(pod, write, now)).collect();
        let (of_workload, of_pods) = tokio::join!(
            self.apply_to_workload(workload.as_deref(), plan.workload.as_ref()),
            stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).collect::<Vec<_>>(),
        );
        // A real failure is reported ahead of a mere conflict.
        let errors = of_pods.into_iter().chain([of_workload]).filter_map(Result::err);
        if let Some(error) = errors.min_by_key(Error::is_stale) {
            return Err(error);
        }
        Ok(plan.requeue_at.map_or(Next::Done, |time| Next::After(time.duration_since(now).unsigned_abs())))
    }

    fn plan<'a>(&self, pods: &[&'a Pod], workload: Option<&Workload>, now: Timestamp) -> Plan<'a> {
        let flavors = |name: &str| self.flavors.get(&Key::cluster(name));
        let runs_elsewhere = workload.map(Workload::status).is_some_and(|status| {
            let mut checks =
                status.admission_checks.iter().filter_map(|it| self.checks.get(&Key::cluster(&it.name)));
            status.cluster_name.is_some() || checks.any(|check| check.is_multikueue())
        });
        let namespace = pods.first().and_then(|pod| self.namespaces.get(&Key::cluster(pod.namespace()?)));
        let is_namespace_deleted = namespace.is_some_and(|it| it.metadata.deletion_timestamp.is_some());
        let waits_for_pods_ready = self.context.config().wait_for_pods_ready.is_some();
        plan(&Snapshot {
            pods,
            workload,
            flavors: &flavors,
            runs_elsewhere,
            is_namespace_deleted,
            waits_for_pods_ready,
            now,
        })
    }

    async fn apply_to_workload(
        &self,
        read: Option<&Workload>,
        write: Option<&WorkloadAction<'_>>,
    ) -> Result<()> {
        match (read, write) {
            (_, Some(WorkloadAction::Create(workload, pod))) => {
                self.workloads.create(&self.prioritized(workload, pod).await?).await?
            }
            (Some(read), Some(WorkloadAction::Prioritize(pod))) => {
                self.workloads.patch(read, &self.prioritized(read, pod).await?).await?
            }
            (Some(read), Some(WorkloadAction::Edit(edited))) => self.workloads.patch(read, edited).await?,
            (Some(read), Some(WorkloadAction::Status(edited))) => {
                self.workloads.patch_status(read, edited).await?
            }
            _ => return Ok(()),
        };
        Ok(())
    }

    async fn prioritized(&self, workload: &Workload, pod: &Pod) -> Result<Workload> {
        let class = pod.spec.as_ref().and_then(|spec| spec.priority_class_name.as_deref());
        let priority = priority::resolve(&self.context, &pod.metadata, pod.object_ref(&()), class).await?;
        let mut workload = workload.clone();
        (workload.spec.priority_class_ref, workload.spec.priority) = (priority.class, Some(priority.value));
        Ok(workload)
    }

    async fn apply_to_pod(&self, pod: &Pod, write: &PodAction, now: Timestamp) -> Result<()> {
        match write {
            PodAction::Start(ungated) => self.pods.patch(pod, ungated).await.map(drop),
            PodAction::Stop(cause) => {
                self.pods.patch_status(pod, &marked(pod, cause, now)).await?;
                self.context.events().record(
                    pod.object_ref(&()),
                    EventType::Normal,
                    "Stopped",
                    &cause.message,
                );
                self.pods.delete(pod, Propagation::Background).await
            }
            PodAction::DeleteExcess => self.pods.delete(pod, Propagation::Background).await,
            PodAction::RemoveFinalizer => {
                let mut released = pod.clone();
                released.finalizers_mut().retain(|finalizer| finalizer != names::MANAGED_FINALIZER);
                self.pods.patch(pod, &released).await.map(drop)
            }
        }
    }
}

/// The Pod with a `TerminationTarget` condition. After an interrupted stop, the first cause stands.
fn marked(pod: &Pod, cause: &Cause, now: Timestamp) -> Pod {
    let mut pod = pod.clone();
    let conditions = pod.status.get_or_insert_default().conditions.get_or_insert_default();
    if conditions.iter().all(|condition| condition.type_ != names::TERMINATION_TARGET_CONDITION) {
        conditions.push(PodCondition {
            type_: names::TERMINATION_TARGET_CONDITION.to_owned(),
            status: "True".to_owned(),
            reason: Some(cause.reason.clone()),
            message: Some(cause.message.clone()),
            last_transition_time: Some(api_time(now)),
            ..PodCondition::default()
        });
    }
    pod
}

/// Logs what users come to ask about: why a Pod was deleted, and why one does not start.
fn log(workload: &Key, plan: &Plan) {
    let Key { namespace, name: workload } = workload;
    for (pod, write) in &plan.pods {
        let name = pod.metadata.name.as_deref();
        match write {
            PodAction::Stop(Cause { reason, .. }) => {
                tracing::info!(namespace, name, workload, reason, "stopping Pod");
            }
            PodAction::DeleteExcess => tracing::info!(namespace, name, workload, "deleting excess Pod"),
            PodAction::Start(_) => tracing::debug!(namespace, name, workload, "ungating Pod"),
            PodAction::RemoveFinalizer => tracing::debug!(namespace, name, workload, "releasing Pod"),
        }
    }
    if let Some(obstacle) = &plan.obstacle {
        tracing::warn!(namespace, name = workload, %obstacle, "Pods stay gated");
    }
}

#[cfg(test)]
mod tests {
    use tracing_test::traced_test;

    use super::*;
    use crate::pods::fixtures::{NOW, member};
    use crate::pods::plan::Obstacle;

    fn cause(reason: &str) -> Cause {
        Cause { reason: reason.to_owned(), message: String::new() }
    }

    #[test]
    #[traced_test]
    fn deletions_and_obstacles_are_logged_with_their_cause() {
        let [evicted, late] = ["a", "b"].map(|name| member(name, "gated"));
        let plan = Plan {
            pods: vec![
                (&evicted, PodAction::Stop(cause("WorkloadDeleted"))),
                (&late, PodAction::DeleteExcess),
            ],
            obstacle: Some(Obstacle::NameTaken),
            ..Plan::default()
        };

        log(&Key::new("team", "train"), &plan);

        assert!(logs_contain(
            r#"stopping Pod namespace="team" name="a" workload="train" reason="WorkloadDeleted""#
        ));
        assert!(logs_contain(r#"deleting excess Pod namespace="team" name="b" workload="train""#));
        assert!(logs_contain(
            r#"Pods stay gated namespace="team" name="train" obstacle=the Workload of this name"#
        ));
    }

    #[test]
    fn a_pod_is_marked_once() {
        let first = marked(&member("a", "running"), &cause("NotAdmitted"), NOW);
        let conditions = first.status.as_ref().unwrap().conditions.as_deref().unwrap();

        assert_eq!(conditions[0].reason.as_deref(), Some("NotAdmitted"));
        assert_eq!(marked(&first, &cause("WorkloadDeleted"), NOW), first);
    }
}

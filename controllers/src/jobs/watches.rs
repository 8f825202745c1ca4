//! Which jobs an event concerns.

use std::sync::Arc;

use batch_api::kueue::Workload;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use super::metadata::prebuilt_workload_name;
use crate::config::JobKind;
use crate::runtime::{Cache, Context, Key, Packed, Queue, controller_of};

/// The key of the Workload's job, if that is of this kind. It goes by name, so a deleted job's are still found.
pub(super) fn job_of(kind: &JobKind, workload: &Workload) -> Option<Key> {
    let owner = controller_of(&workload.metadata).filter(|owner| kind.is_of(owner))?;
    Some(Key::new(workload.namespace()?, &owner.name))
}

pub(super) fn subscribe(context: &Context, kind: Arc<JobKind>, jobs: &Cache<Packed>, queue: &Queue<Key>) {
    queue.follow(jobs, |job| Some(Key::of(job)));

    let workloads = context.cache::<Workload>();
    let by_prebuilt = jobs.index(|job| {
        let name = prebuilt_workload_name(&job.metadata);
        name.map(|name| Key::new(Key::of(job).namespace, name).to_string()).into_iter().collect()
    });
    queue.follow(&workloads, move |workload| {
        let adopters = keys(&by_prebuilt.get(&Key::of(workload).to_string()));
        job_of(&kind, workload).into_iter().chain(adopters)
    });

    let (children, of_children) = (jobs.clone(), queue.clone());
    workloads.subscribe(move |change| {
        let covers = |side: Option<&Arc<Workload>>| side.map(|it| it.is_admitted() && !it.is_finished());
        let owner = change.new.or(change.old).and_then(|workload| controller_of(&workload.metadata));
        if let Some(owner) = owner.filter(|_| covers(change.old) != covers(change.new)) {
            for key in keys(&children.controlled_by(&owner.uid)) {
                of_children.add(key);
            }
        }
    });

    let (residents, of_residents) = (jobs.clone(), queue.clone());
    context.cache::<Namespace>().subscribe(move |change| {
        if let (Some(old), Some(new)) = (change.old, change.new)
            && old.labels() != new.labels()
        {
            for key in keys(&residents.in_namespace(&new.name_any())) {
                of_residents.add(key);
            }
        }
    });
}

fn keys(jobs: &[Arc<Packed>]) -> Vec<Key> {
    jobs.iter().map(|job| Key::of(&**job)).collect()
}

//! Watches the classes, and writes the priorities that the plan asks for.

use std::sync::Arc;

use batch_api::kueue::{Workload, WorkloadPriorityClass};
use kube::ResourceExt;

use super::plan::{class_of, plan};
use crate::runtime::{Cache, Context, Key, Next, Queue, Result};

const WORKERS: usize = 4;

struct Reconciler {
    workloads: Cache<Workload>,
    classes: Cache<WorkloadPriorityClass>,
}

/// No later change of a Workload is followed, so a priority that a user writes stays until its class changes.
pub fn start(context: &Context) {
    let reconciler = Arc::new(Reconciler { workloads: context.cache(), classes: context.cache() });
    let by_class = reconciler.workloads.index(|it| class_of(it).map(str::to_owned).into_iter().collect());

    let queue = Queue::new("workloadpriorityclass");
    queue.follow(&reconciler.classes, move |class| {
        by_class.get(&class.name_any()).into_iter().map(|workload| Key::of(&*workload))
    });
    // A job's Workload may have been on its way while the class changed.
    let of_new = queue.clone();
    reconciler.workloads.subscribe(move |change| {
        let is_of_a_job = |it: &&Arc<Workload>| class_of(it).is_some() && !it.owner_references().is_empty();
        if let Some(workload) = change.new.filter(|_| change.old.is_none()).filter(is_of_a_job) {
            of_new.add(Key::of(&**workload));
        }
    });
    context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(workload) = self.workloads.get(&key) else { return Ok(Next::Done) };
        let class = class_of(&workload).and_then(|name| self.classes.get(&Key::cluster(name)));
        if let Some(edited) = class.and_then(|class| plan(&workload, &class)) {
            self.workloads.patch(&workload, &edited).await?;
        }
        Ok(Next::Done)
    }
}

//! Feeds the planner with events and sends its writes, several at a time.

use std::{sync::Arc, time::Duration};

use batch_api::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, ResourceFlavor, Topology, Workload};
use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::plan::{
    Event, Planner,
    writes::{Body, Edit, Failure, Part, Target, Write},
};
use super::{nodes::watch_with_topologies, recorder};
use crate::runtime::{Cache, Context, Error, Events, Key, Object};

/// Enough to keep the API server busy, and few enough that an urgent write waits for little.
const WRITES_IN_FLIGHT: usize = 16;

struct Caches {
    workloads: Cache<Workload>,
    cluster_queues: Cache<ClusterQueue>,
    local_queues: Cache<LocalQueue>,
    flavors: Cache<ResourceFlavor>,
    checks: Cache<AdmissionCheck>,
    topologies: Cache<Topology>,
    events: Events,
}

pub fn start(context: &Context) {
    let (sender, events) = unbounded_channel();
    follow(context, &sender, Event::Namespace);
    follow(context, &sender, Event::LimitRange);
    follow(context, &sender, Event::RuntimeClass);
    follow(context, &sender, Event::Cohort);
    let caches = Caches {
        topologies: follow(context, &sender, Event::Topology),
        flavors: follow(context, &sender, Event::ResourceFlavor),
        checks: follow(context, &sender, Event::AdmissionCheck),
        cluster_queues: follow(context, &sender, Event::ClusterQueue),
        local_queues: follow(context, &sender, Event::LocalQueue),
        workloads: follow(context, &sender, Event::Workload),
        events: context.events().clone(),
    };
    let watches = watch_with_topologies(context);
    context.spawn(async move {
        let (nodes, pods) = watches.await;
        forward(&pods, &sender, Event::Pod);
        forward(&nodes, &sender, Event::Node);
        let _ = sender.send(Event::NodesListed);
    });
    let mut planner = Planner::default();
    planner.wait_for_pods_ready.clone_from(&context.config().wait_for_pods_ready);
    planner.fair_sharing.clone_from(&context.config().fair_sharing);
    planner.metrics.register(&mut context.metrics());
    context.spawn(reconcile(planner, events, caches));
}

fn follow<K: Object>(
    context: &Context,
    sender: &UnboundedSender<Event>,
    event: fn(Key, Option<Arc<K>>) -> Event,
) -> Cache<K> {
    let cache = context.cache::<K>();
    forward(&cache, sender, event);
    cache
}

fn forward<K: Object>(
    cache: &Cache<K>,
    sender: &UnboundedSender<Event>,
    event: fn(Key, Option<Arc<K>>) -> Event,
) {
    let sender = sender.clone();
    cache.subscribe(move |change| {
        if let Some(object) = change.new.or(change.old) {
            // Nobody listens any more once we have stopped leading.
            let _ = sender.send(event(Key::of(&**object), change.new.cloned()));
        }
    });
}

/// Starts once every cache is complete, so the first plan already counts every Workload.
async fn reconcile(mut planner: Planner, mut events: UnboundedReceiver<Event>, caches: Caches) {
    let mut in_flight = FuturesUnordered::new();
    loop {
        let now = Timestamp::now();
        // Counted first: a steady stream of events must not keep us from planning.
        for _ in 0..events.len() {
            if let Some(event) = events.recv().await {
                planner.observe(event, now);
            }
        }
        let writes = planner.plan(WRITES_IN_FLIGHT.saturating_sub(in_flight.len()), now);
        in_flight.extend(writes.into_iter().map(|write| apply(&caches, write)));

        let alarm = planner.next_alarm().filter(|_| in_flight.len() < WRITES_IN_FLIGHT);
        let delay =
            alarm.and_then(|time| Duration::try_from(time.duration_since(now)).ok()).unwrap_or_default();
        tokio::select! {
            Some(event) = events.recv() => planner.observe(event, Timestamp::now()),
            Some((write, failure)) = in_flight.next() => {
                if let Some(failure) = failure {
                    planner.write_failed(&write, failure, Timestamp::now());
                }
            }
            () = tokio::time::sleep(delay), if alarm.is_some() => {}
            else => return,
        }
    }
}

async fn apply(caches: &Caches, write: Arc<Write>) -> (Arc<Write>, Option<Failure>) {
    let outcome = match &write.body {
        Body::Workload(edit) => patch(&caches.workloads, edit).await,
        Body::ClusterQueue(edit) => patch(&caches.cluster_queues, edit).await,
        Body::LocalQueue(edit) => patch(&caches.local_queues, edit).await,
        Body::ResourceFlavor(edit) => patch(&caches.flavors, edit).await,
        Body::AdmissionCheck(edit) => patch(&caches.checks, edit).await,
        Body::Topology(edit) => patch(&caches.topologies, edit).await,
    };
    if let (Body::Workload(Edit { read, edited, .. }), Ok(true)) = (&write.body, &outcome) {
        recorder::announce(read, edited, &caches.events);
    }
    let failure = failure_of(&write.target, outcome);
    (write, failure)
}

/// Tells whether the write made a new version.
async fn patch<K: Object>(cache: &Cache<K>, Edit { part, read, edited }: &Edit<K>) -> Result<bool, Error> {
    let written = match part {
        Part::Status => cache.patch_status(read, edited).await?,
        Part::Object => cache.patch(read, edited).await?,
    };
    // Removing the last finalizer deletes the object, and the reply then has the old version.
    let released = *part == Part::Object && read.meta().deletion_timestamp.is_some();
    Ok(released || written.meta().resource_version != read.meta().resource_version)
}

fn failure_of(
    Target(kind, Key { namespace, name }): &Target,
    outcome: Result<bool, Error>,
) -> Option<Failure> {
    match outcome {
        Ok(true) => None,
        // A newer version is on its way, and will settle the write.
        Err(error) if error.is_conflict() || error.is_not_found() => None,
        Ok(false) => {
            tracing::warn!(%kind, namespace, name, "a write had no effect; is a webhook undoing it?");
            Some(Failure::Refused)
        }
        Err(error) => {
            tracing::warn!(%kind, namespace, name, %error, "write failed, will try again");
            let refused = error.status().is_some_and(|status| (400..500).contains(&status.code));
            Some(if refused { Failure::Refused } else { Failure::Unknown })
        }
    }
}

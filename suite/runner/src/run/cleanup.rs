//! Removes what scenarios have created, and nothing else.

use std::collections::BTreeSet;
use std::time::Duration;

use clusters::{OWNED_LABEL, Provider};
use harness::driver::{HOLD, Rest, Scope, Session, Target, is_on_simulated_node, latest, resources};
use harness::{Kind, Resource, Step, Stop};
use kube::api::DeleteParams;
use serde_json::Value;
use tokio::time::Instant;

/// How long nothing may go. Kubernetes starts on a deleted namespace after five seconds, and waits out its Pods'
/// grace periods.
const SWEEP_LIMIT: Duration = Duration::from_mins(3);
const SWEEP_PAUSE: Duration = Duration::from_millis(500);
/// Looking into a namespace takes a request for each kind, and after a full run hundreds are still on their way out.
const NAMESPACES_AT_A_TIME: usize = 8;

/// What acts beyond its own scenario, or holds a credential, and so never stays.
const DISTURBING: [Resource; 4] = [
    Resource::MultiKueueCluster,
    Resource::ValidatingAdmissionPolicyBinding,
    Resource::ValidatingAdmissionPolicy,
    Resource::Secret,
];

/// How much goes after each scenario.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removal {
    /// Only what would disturb others, since the user wants to look at the rest.
    Least,
    /// Also the Pods that run. Deleting a namespace costs more than most scenarios, so it goes with the cluster.
    RunningPods,
    /// Also all that a controller would have to read again when it restarts.
    Objects,
    Namespaces,
}

impl Removal {
    pub(crate) fn usual(session: &Session, keep: bool) -> Self {
        let environment = &session.environment;
        if environment.is_throwaway() {
            Self::RunningPods
        } else if keep && environment.provider() != Provider::Existing {
            Self::Least
        } else {
            Self::Namespaces
        }
    }
}

pub(crate) async fn after_scenario(session: &Session, scope: &Scope, removal: Removal) -> Step {
    let leave_objects = matches!(removal, Removal::Least | Removal::RunningPods);
    let rest = |cluster| session.rest(cluster);
    let (mut outside, links) = {
        let mut state = scope.state.lock();
        (std::mem::take(&mut state.outside), std::mem::take(&mut state.links))
    };
    outside.retain(|(_, target)| !leave_objects || DISTURBING.contains(&target.resource));
    for (cluster, target) in outside.iter().rev() {
        rest(*cluster)?.delete(target, &DeleteParams::background()).await?;
    }
    // Closed links stop a collection that the controller has not yet been told to stop.
    for link in links.into_iter().filter_map(std::sync::Arc::into_inner) {
        link.close().await;
    }
    if removal == Removal::Namespaces {
        for (cluster, name) in scope.namespaces.lock().await.iter() {
            let namespace = Target { resource: Resource::Namespace, namespace: None, name: name.clone() };
            rest(*cluster)?.delete(&namespace, &DeleteParams::background()).await?;
        }
    }
    for version in latest(&scope.journal.versions()) {
        let is_held = version.meta.finalizers.iter().flatten().any(|finalizer| finalizer == HOLD);
        if is_held && !leave_objects {
            rest(version.cluster)?.remove_finalizers(&version.target()).await?;
        }
        // A container keeps its node busy, and a simulated Pod would wait for its kubelet for ever.
        let is_simulated = is_on_simulated_node(&version.json);
        let is_running = version.json["status"]["phase"] == "Running";
        let goes = match removal {
            Removal::Least => false,
            Removal::RunningPods => is_running && !is_simulated,
            Removal::Objects => version.resource.is_namespaced,
            Removal::Namespaces => is_running || is_simulated,
        };
        if goes {
            let grace = DeleteParams::default().grace_period(u32::from(!is_simulated));
            rest(version.cluster)?.delete(&version.target(), &grace).await?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(crate) enum Leftovers<'a> {
    OfRun(&'a str),
    OfAnyRun,
}

/// Deletes the suite's labelled objects in one cluster, and returns them. With `wait`, returns once they are gone.
pub(crate) async fn sweep(rest: &Rest, which: Leftovers<'_>, wait: bool) -> Step<Vec<Target>> {
    let selector = match which {
        Leftovers::OfRun(id) => format!("labelSelector={OWNED_LABEL}%3D{id}"),
        Leftovers::OfAnyRun => format!("labelSelector={OWNED_LABEL}"),
    };
    let mut deadline = Instant::now() + SWEEP_LIMIT;
    let others = resources().into_iter().filter(|it| !it.is_namespaced && !DISTURBING.contains(it));
    let found = delete_labelled(rest, &selector, DISTURBING.into_iter().chain(others)).await?;
    let (mut left, mut round) = (found.clone(), 0);
    while wait && !left.is_empty() {
        if Instant::now() > deadline {
            let names: Vec<_> = left.iter().map(ToString::to_string).collect();
            return Err(Stop::Inconclusive(format!("{} still holds {}", rest.cluster, names.join(", "))));
        }
        let (namespaces, others): (Vec<_>, Vec<_>) =
            left.iter().partition(|it| it.resource == Resource::Namespace);
        for namespace in namespaces.chunks(NAMESPACES_AT_A_TIME).cycle().nth(round).unwrap_or_default() {
            release_contents(rest, &namespace.name).await?;
        }
        round += 1;
        // With the Workloads gone, only a controller that is down still holds a queue or a flavor.
        for target in others.iter().filter(|_| namespaces.is_empty()) {
            rest.remove_finalizers(target).await?;
        }
        tokio::time::sleep(SWEEP_PAUSE).await;
        let kinds: BTreeSet<_> = left.iter().map(|target| target.resource).collect();
        let before = std::mem::replace(&mut left, delete_labelled(rest, &selector, kinds).await?);
        if left.len() < before.len() {
            deadline = Instant::now() + SWEEP_LIMIT;
        }
    }
    Ok(found)
}

async fn delete_labelled(
    rest: &Rest,
    selector: &str,
    kinds: impl IntoIterator<Item = Resource>,
) -> Step<Vec<Target>> {
    let mut found = Vec::new();
    for resource in kinds {
        for object in rest.list_if_served(resource, None, selector).await? {
            let target = Target::of(resource, &object);
            if !is_terminating(&object) {
                rest.delete(&target, &DeleteParams::background()).await?;
            }
            found.push(target);
        }
    }
    Ok(found)
}

/// Lets go of what waits, in a namespace of the suite, for a controller or a kubelet that may never come.
async fn release_contents(rest: &Rest, namespace: &str) -> Step {
    for resource in Kind::all().map(Kind::resource).chain([Resource::Workload]) {
        for object in
            rest.list_if_served(resource, Some(namespace), "").await?.iter().filter(|it| is_terminating(it))
        {
            let target = Target::of(resource, object);
            if !object["metadata"]["finalizers"].is_null() {
                rest.remove_finalizers(&target).await?;
            }
            if is_on_simulated_node(object) {
                rest.delete(&target, &DeleteParams::default().grace_period(0)).await?;
            }
        }
    }
    Ok(())
}

fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

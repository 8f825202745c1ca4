//! Keeps the suite from making an operator's manager collect another manager's jobs.

use batch_api::kueue::names::MULTIKUEUE_ORIGIN_LABEL;
use clusters::{ClusterName, Provider};

use crate::api::{Resource, Target};
use crate::scenario::is_suite_name;
use crate::session::Session;
use crate::{Step, Stop};

/// Refuses a worker that holds something of the manager's origin which the manager does not know:
/// once connected, the manager would delete it.
pub(crate) async fn guard_worker(session: &Session, worker: ClusterName) -> Step {
    let sites = session.sites.get(&ClusterName::Manager).zip(session.sites.get(&worker));
    let Some((manager, remote)) = sites.filter(|_| session.environment.provider() == Provider::Existing)
    else {
        return Ok(());
    };
    let origin = &session.environment.implementation().settings.origin;
    let selector = format!("labelSelector={MULTIKUEUE_ORIGIN_LABEL}%3D{origin}");
    for resource in [Resource::Workload].into_iter().chain(Resource::JOBS) {
        for object in remote.rest.list_if_served(resource, None, &selector).await? {
            let target = Target::of(resource, &object);
            let namespace = target.namespace.as_deref().unwrap_or_default();
            if !is_suite_name(namespace) && manager.rest.get(&target).await?.is_none() {
                return Err(Stop::Inconclusive(format!(
                    "{worker} holds {target} in the namespace {namespace}, which has the origin `{origin}` and is \
                     unknown to the manager; connecting the two would delete it"
                )));
            }
        }
    }
    Ok(())
}

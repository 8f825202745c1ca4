//! The manager's origin, and the guard that keeps it from collecting another manager's jobs.
//!
//! A manager deletes whatever it finds on a worker that has its origin and is unknown to it.

use clusters::{ClusterName, Provider};
use objects::kueue::names::MULTIKUEUE_ORIGIN_LABEL;

use crate::api::{Resource, Target};
use crate::error::{Step, Stop};
use crate::kinds::Kind;
use crate::names::is_suite_name;
use crate::scenario::Scenario;
use crate::session::Session;

impl Scenario {
    /// The manager's origin in this scenario's profile.
    pub fn origin(&self) -> &str {
        let of_the_profile = self.manager.scope.case.profile.declaration().and_then(|it| it.origin.as_ref());
        of_the_profile.or(self.manager.session.observed_origin.get()).unwrap_or(&self.settings().origin)
    }
}

impl Session {
    /// Refuses an operator's worker that holds something which the manager might delete once it is connected.
    ///
    /// The implementation file may be wrong, so until the origin has been observed, any origin may be the manager's.
    pub async fn guard_worker(&self, worker: ClusterName) -> Step {
        if self.environment.provider() != Provider::Existing {
            return Ok(());
        }
        let (manager, remote) = (self.rest(ClusterName::Manager)?, self.rest(worker)?);
        let observed = self.observed_origin.get();
        let value = observed.map(|origin| format!("%3D{origin}")).unwrap_or_default();
        let selector = format!("labelSelector={MULTIKUEUE_ORIGIN_LABEL}{value}");
        for resource in [Resource::Workload].into_iter().chain(Kind::all().map(Kind::resource)) {
            for copy in remote.list_if_served(resource, None, &selector).await? {
                let target = Target::of(resource, &copy);
                let namespace = target.namespace.as_deref().unwrap_or_default();
                // One that is being deleted needs no protection, and the suite's own may go.
                if is_suite_name(namespace) || !copy["metadata"]["deletionTimestamp"].is_null() {
                    continue;
                }
                if manager.get(&target).await?.is_some_and(|it| it["metadata"]["deletionTimestamp"].is_null())
                {
                    continue;
                }
                let origin = copy["metadata"]["labels"][MULTIKUEUE_ORIGIN_LABEL].as_str().unwrap_or_default();
                let danger = match observed {
                    Some(_) => "That is the manager's origin, so connecting the two would delete it",
                    None => {
                        "The suite could not observe the manager's origin, so connecting the two might delete it"
                    }
                };
                return Err(Stop::Inconclusive(format!(
                    "{worker} holds {target} in the namespace {namespace}, which has the origin `{origin}` and is \
                     unknown to the manager. {danger}"
                )));
            }
        }
        Ok(())
    }
}

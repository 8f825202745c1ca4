//! The checks that follow every scenario which has passed by its own account.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::context::Scenario;
use crate::api::Resource;
use crate::error::Step;
use crate::history::{Query, Select};
use crate::invariants::{Evidence, Invariant};
use crate::kinds::Kind;

impl Scenario {
    /// What was never to exist still has not, and the invariants hold.
    #[doc(hidden)]
    pub async fn check_closing(&self) -> Step {
        let absences = std::mem::take(&mut self.manager.scope.state.lock().absences);
        for query in absences {
            query.check_absent(&self.cluster(query.cluster).caught_up(&query).await?)?;
        }
        self.check_invariants().await
    }

    /// Checks the invariants on the history up to now. The runner does so when the scenario ends.
    pub async fn check_invariants(&self) -> Step {
        let scope = &self.manager.scope;
        let versions = scope.journal.versions();
        let is_job = |resource| Kind::of(resource).is_some();
        let jobs = versions.iter().filter(|version| is_job(version.resource));
        let places: BTreeSet<_> =
            jobs.map(|job| (job.cluster, job.meta.namespace.clone(), job.resource)).collect();
        let catch_up = async |cluster, namespace: &Option<String>, resource| {
            let query = Query { cluster, resource, namespace: namespace.clone(), select: Select::All };
            let cluster = self.cluster(cluster);
            if cluster.state()?.recorded.contains(&resource) {
                cluster.caught_up(&query).await.map(drop)
            } else {
                Ok(())
            }
        };
        for (cluster, namespace, resource) in &places {
            catch_up(*cluster, namespace, *resource).await?;
        }
        // Jobs are fixed first, so that the Workloads are at least as recent as any start among them.
        let mut versions = scope.journal.versions();
        versions.retain(|version| is_job(version.resource));
        let namespaces: BTreeSet<_> =
            places.iter().map(|(cluster, namespace, _)| (*cluster, namespace)).collect();
        for (cluster, namespace) in namespaces {
            catch_up(cluster, namespace, Resource::Workload).await?;
        }
        versions.extend(scope.journal.versions().into_iter().filter(|version| !is_job(version.resource)));

        let lost_a_worker = scope.state.lock().lost_a_worker;
        let applies = |invariant: &Invariant| {
            !(scope.case.is_waived(*invariant) || lost_a_worker && *invariant == Invariant::OneWorkerAtATime)
        };
        let evidence = Evidence::new(&versions)?;
        Invariant::iter().filter(applies).try_for_each(|invariant| evidence.check(invariant))
    }
}

//! The checks that follow every scenario which has passed by its own account.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use crate::api::Resource;
use crate::history::invariants::Evidence;
use crate::scenario::{Query, Select};
use crate::{Invariant, Scenario, Step};

pub(super) async fn check(cx: &Scenario) -> Step {
    let scope = &cx.manager.scope;
    let absences = std::mem::take(&mut scope.state.lock().absences);
    for query in absences {
        query.check_absent(&cx.cluster(query.cluster).caught_up(&query).await?)?;
    }
    cx.check_invariants().await
}

impl Scenario {
    /// Checks the invariants on the history up to now. The runner does so when the scenario ends.
    pub async fn check_invariants(&self) -> Step {
        let scope = &self.manager.scope;
        let versions = scope.journal.versions();
        let jobs = versions.iter().filter(|version| Resource::JOBS.contains(&version.resource));
        let places: BTreeSet<_> =
            jobs.map(|job| (job.cluster, job.meta.namespace.clone(), job.resource)).collect();
        let catch_up = async |cluster, namespace: &Option<String>, resource| {
            let query = Query { cluster, resource, namespace: namespace.clone(), select: Select::All };
            let cluster = self.cluster(cluster);
            if cluster.site()?.recorded.contains(&resource) {
                cluster.caught_up(&query).await.map(drop)
            } else {
                Ok(())
            }
        };
        for (cluster, namespace, resource) in &places {
            catch_up(*cluster, namespace, *resource).await?;
        }
        // Jobs are fixed first, so that the Workloads are at least as recent as any start among them.
        let is_job = |resource| Resource::JOBS.contains(&resource);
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
            let is_waived = scope.definition.waives.iter().any(|(waived, _)| waived == invariant);
            !(is_waived || lost_a_worker && *invariant == Invariant::OneWorkerAtATime)
        };
        let evidence = Evidence::new(&versions)?;
        Invariant::iter().filter(applies).try_for_each(|invariant| evidence.check(invariant))
    }
}

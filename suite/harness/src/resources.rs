//! The kinds of object of a run. They follow from the kinds of job, and from what the areas record.

use requirements::Area;

use crate::api::Resource;
use crate::error::{Step, Stop};
use crate::kinds::Kind;

/// Every kind of object that a scenario may create.
pub fn resources() -> Vec<Resource> {
    let companions = Kind::all().flat_map(|kind| kind.companions().iter().copied());
    distinct(Resource::BUILT_IN.iter().copied().chain(recorded()).chain(companions))
}

/// The kinds that the history holds. Secrets stay out, so that no report can show one.
pub(crate) fn recorded() -> Vec<Resource> {
    use Resource as R;
    let of_queueing = [
        R::Workload,
        R::LocalQueue,
        R::ClusterQueue,
        R::ResourceFlavor,
        R::Cohort,
        R::Topology,
        R::AdmissionCheck,
        R::MultiKueueCluster,
    ];
    let of_areas = Area::all().flat_map(|area| &area.file().records);
    let of_areas = of_areas.map(|api| Resource::namespaced(&api.version, &api.kind, &api.plural));
    distinct(Kind::all().map(Kind::resource).chain(of_queueing).chain(of_areas).filter(|it| *it != R::Secret))
}

fn distinct(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    Vec::from_iter(resources.collect::<std::collections::BTreeSet<_>>())
}

impl Resource {
    pub(crate) fn of<K: kube::Resource<DynamicType = ()>>() -> Self {
        Self::named(&K::api_version(&()), &K::kind(&())).unwrap_or_else(|stop| panic!("{stop}"))
    }

    pub(crate) fn named(api_version: &str, kind: &str) -> Step<Self> {
        let found = resources().into_iter().find(|it| (it.api_version, it.kind) == (api_version, kind));
        found
            .ok_or_else(|| Stop::misuse(format!("no area's file lists {api_version} {kind} under `records`")))
    }

    pub(crate) fn is_recorded(self) -> bool {
        recorded().contains(&self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_job_is_recorded_and_no_secret() {
        assert!(Kind::all().all(|kind| kind.resource().is_recorded()));
        assert!(!Resource::Secret.is_recorded());
    }
}

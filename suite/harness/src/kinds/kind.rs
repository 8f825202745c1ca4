//! The kinds of job of a run: the shipped ones, those of `--kind-file`, and the plain Pod.

use std::fmt::{self, Display};
use std::sync::OnceLock;

use clusters::{Description, Feature};
use kind_file::KindFile;
use kube::core::ApiResource;
use report::Claim;

use crate::api::Resource;

static REGISTERED: OnceLock<Vec<Registered>> = OnceLock::new();

struct Registered {
    file: KindFile,
    resource: Resource,
    companions: Vec<Resource>,
}

/// Sets the kinds of this process. It must come before any other use of a [`Kind`], or it has no effect.
pub fn register_kinds(files: Vec<KindFile>) {
    REGISTERED.get_or_init(|| registry(files));
}

fn registry(files: Vec<KindFile>) -> Vec<Registered> {
    let resource =
        |api: ApiResource| Resource::namespaced(api.api_version.leak(), api.kind.leak(), api.plural.leak());
    let register = |file: KindFile| Registered {
        resource: resource(file.resource()),
        companions: file.companion_resources().into_iter().map(resource).collect(),
        file,
    };
    files.into_iter().map(register).collect()
}

fn registered() -> &'static [Registered] {
    REGISTERED.get_or_init(|| registry(kind_file::shipped().to_vec()))
}

/// A kind that can be queued. The constants are those that scenarios name; `kinds = …` reaches all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind(&'static str);

#[expect(non_upper_case_globals, reason = "a kind is spelled as in the API")]
impl Kind {
    pub const Job: Self = Self("job");
    pub const JobSet: Self = Self("job_set");
    pub const MpiJob: Self = Self("mpi_job");
    pub const Pod: Self = Self("pod");
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        registered().iter().map(|it| Self(&it.file.name)).chain([Self::Pod])
    }

    /// The kind of job that this resource is, if it is one.
    pub fn of(resource: Resource) -> Option<Self> {
        Self::all().find(|kind| kind.resource() == resource)
    }

    /// As in a scenario's id, such as `job_set`.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// A name for one object of this kind among others, such as `job-set`.
    pub fn object_name(self) -> String {
        self.0.replace('_', "-").trim_end_matches('-').to_owned()
    }

    /// A Pod has none.
    pub fn file(self) -> Option<&'static KindFile> {
        self.registered().map(|it| &it.file)
    }

    pub fn resource(self) -> Resource {
        self.registered().map_or(Resource::Pod, |it| it.resource)
    }

    pub(crate) fn companions(self) -> &'static [Resource] {
        self.registered().map_or(&[], |it| &it.companions)
    }

    /// The `managedBy` value that stands for the kind's own controller.
    pub fn built_in_controller(self) -> Option<&'static str> {
        self.file()?.default_managed_by.as_deref()
    }

    /// It is queued by suspension: any kind but the Pod.
    pub fn is_job(self) -> bool {
        self != Self::Pod
    }

    pub fn is_job_or_pod(self) -> bool {
        true
    }

    pub fn has_managed_by(self) -> bool {
        self.file().is_some_and(|file| file.managed_by.is_some())
    }

    /// MultiKueue can keep it from running on the manager: by `managedBy` or, if it is a Pod, by its gate.
    pub fn can_be_dispatched(self) -> bool {
        self.has_managed_by() || self == Self::Pod
    }

    /// It can succeed and fail.
    pub fn ends(self) -> bool {
        self.file().is_none_or(|file| file.status.succeeded.is_some() && file.status.failed.is_some())
    }

    /// Its pod templates are in the job itself, and not in an object that it names.
    pub fn holds_templates(self) -> bool {
        self.file().is_none_or(|file| file.pod_sets.iter().all(|pod_set| pod_set.companion.is_none()))
    }

    /// The suite writes its status in place of its operator, and it has no Pods.
    pub fn is_played(self) -> bool {
        self.file().is_some_and(|file| !file.has_controller())
    }

    /// What the implementation would have to claim in order to queue this kind, unless it does.
    pub fn missing_claim(self, implementation: &Description) -> Option<Claim> {
        let has = |feature: &Feature| implementation.features.contains(feature);
        let is_claimed = if self == Self::Pod {
            has(&Feature::PODS)
        } else {
            implementation.kinds.iter().any(|claimed| claimed.name == self.0)
        };
        let feature = match self {
            Self::Job => Some(Feature::QUEUEING),
            Self::JobSet => Some(Feature::JOB_SET),
            Self::MpiJob => Some(Feature::MPI_JOB),
            Self::Pod => Some(Feature::PODS),
            _ => None,
        };
        let claim = match feature.filter(|feature| !has(feature)) {
            Some(feature) => Claim::Feature(feature.to_string()),
            None => Claim::Kind(self.0.to_owned()),
        };
        (!is_claimed).then_some(claim)
    }

    fn registered(self) -> Option<&'static Registered> {
        registered().iter().find(|it| it.file.name == self.0)
    }
}

/// As in the API, such as `JobSet`.
impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.resource().fmt(f)
    }
}

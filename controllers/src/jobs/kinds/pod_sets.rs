//! A job's pod sets, where its kind file says that they are, and the directives that admission gives them.

use json_patch::jsonptr::Pointer;
use k8s_openapi::api::core::v1::{PodTemplateSpec, Toleration};
use kind_file::{Injected, JOB_NAME};
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Job, assign, entries, get, remove};
use crate::config::JobKind;
use crate::jobs::directives::Directives;

/// One group of identical Pods.
#[derive(Clone, Debug)]
pub struct JobPodSet {
    pub name: String,
    pub count: i32,
    /// With partial admission, the fewest Pods that will do.
    pub min_count: Option<i32>,
    pub template: PodTemplateSpec,
    /// What its place holds now.
    pub directives: Directives,
    pub(super) place: Place,
}

/// Where in the job a pod set's directives go, as a JSON Pointer.
#[derive(Clone, Debug)]
pub(super) enum Place {
    /// The template itself, beside the user's own.
    Template(String),
    /// A mapping that is shaped like a template, and holds only what admission adds.
    TemplatePatch(String),
    /// The same, with all fields side by side.
    PodSetInfo(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PodSetError {
    #[error("{field}: {problem}")]
    Malformed { field: String, problem: String },
    #[error("{kind} {name} does not exist; create it first")]
    MissingCompanion { kind: String, name: String },
    #[error("the job has no pod template at {0}")]
    NoTemplate(String),
}

impl JobPodSet {
    pub(super) fn new(name: &str, count: i32, template: PodTemplateSpec, place: Place, job: &Value) -> Self {
        let directives = match &place {
            Place::Template(_) => Directives::of(&template),
            Place::TemplatePatch(at) => {
                Directives::of(&Deserialize::deserialize(get(job, at)).unwrap_or_default())
            }
            Place::PodSetInfo(at) => Directives::deserialize(get(job, at)).unwrap_or_default(),
        };
        Self { name: name.to_lowercase(), count, min_count: None, template, directives, place }
    }

    /// Whether its directives are kept apart from its template, which then never changes.
    pub fn is_injected_apart(&self) -> bool {
        !matches!(self.place, Place::Template(_))
    }

    /// The mapping around its template, or around the place of its directives.
    pub(super) fn surroundings<'a>(&self, job: &'a Job) -> &'a Value {
        get(&job.object.data, parent(self.place.pointer()))
    }
}

impl Place {
    fn pointer(&self) -> &str {
        let (Self::Template(at) | Self::TemplatePatch(at) | Self::PodSetInfo(at)) = self;
        at
    }
}

/// The pod sets that the kind file describes, without those whose template the job lacks.
pub(super) fn described(job: &Job) -> Result<Vec<JobPodSet>, PodSetError> {
    let (data, mut pod_sets) = (&job.object.data, Vec::new());
    for described in &job.kind.file.pod_sets {
        let holder = described.companion.as_ref().map_or(Ok(data), |kind| job.companion(kind))?;
        let roots = match &described.for_each {
            Some(list) => {
                (0..entries(job.get(list)).len()).map(|position| format!("{list}/{position}")).collect()
            }
            None => vec![String::new()],
        };
        for root in roots {
            let at = format!("{root}{}", described.template);
            let Some(template) = parse(holder, &at)? else { continue };
            let name = match (&described.name, &described.name_from) {
                (_, Some(field)) => parse(data, &format!("{root}{field}"))?.unwrap_or_default(),
                (name, None) => name.as_deref().unwrap_or_default().replace(JOB_NAME, &job.key().name),
            };
            let mut count = 1i32;
            for factor in &described.count {
                count = count.saturating_mul(parse(data, &format!("{root}{factor}"))?.unwrap_or(1));
            }
            let place = match &described.injected {
                None => Place::Template(at),
                Some(Injected::Template(at)) => Place::TemplatePatch(at.to_string()),
                Some(Injected::PodSetInfo(at)) => Place::PodSetInfo(at.to_string()),
            };
            pod_sets.push(JobPodSet::new(&name, count, template, place, data));
        }
    }
    Ok(pod_sets)
}

pub(super) fn none_in(kind: &JobKind) -> PodSetError {
    let places = kind.file.pod_sets.iter().map(|described| match &described.for_each {
        Some(list) => format!("{list}/*{}", described.template),
        None => described.template.to_string(),
    });
    PodSetError::NoTemplate(places.collect::<Vec<_>>().join(" or "))
}

/// The companions that hold templates, and their names for the job of this name.
pub(super) fn companions(kind: &JobKind, job: &str) -> Vec<(ApiResource, String)> {
    let file = &kind.file;
    let all = file.companion_resources().into_iter().zip(&file.companions);
    all.filter(|(resource, _)| file.pod_sets.iter().any(|it| it.companion.as_ref() == Some(&resource.kind)))
        .map(|(resource, sample)| {
            (resource, get(sample, "/metadata/name").as_str().unwrap_or_default().replace(JOB_NAME, job))
        })
        .collect()
}

/// The value at `pointer`, unless it is absent. The error names the field as the API server would.
pub(super) fn parse<'a, T: Deserialize<'a>>(
    value: &'a Value,
    pointer: &str,
) -> Result<Option<T>, PodSetError> {
    let value = get(value, pointer);
    // Tracking the path costs as much as parsing, so it is done only to explain a failure.
    Option::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value)).map_err(|error| {
        let at = error.path().iter().fold(pointer.to_owned(), |at, segment| format!("{at}/{segment}"));
        PodSetError::Malformed { field: field_path(&at), problem: error.inner().to_string() }
    })
}

/// `spec.workers[0].name` for `/spec/workers/0/name`.
pub(super) fn field_path(pointer: &str) -> String {
    let steps = pointer.split('/').skip(1).map(|step| match step.trim_matches(['[', ']']).parse::<usize>() {
        Ok(position) => format!("[{position}]"),
        Err(_) => format!(".{step}"),
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}

pub(super) fn set_directives(data: &mut Value, wanted: &[(&JobPodSet, &Directives)]) {
    let changed = || wanted.iter().filter(|(pod_set, directives)| pod_set.directives != **directives);
    let is_withdrawn =
        |pod_set: &JobPodSet, it: &Directives| pod_set.is_injected_apart() && !it.are_injected();
    for (pod_set, directives) in changed().filter(|(pod_set, it)| !is_withdrawn(pod_set, it)) {
        let value = match &pod_set.place {
            Place::Template(at) => {
                let stored = data.pointer(at).filter(|stored| !stored.is_null()).cloned();
                with_directives(stored.unwrap_or_else(|| json!(pod_set.template)), directives)
            }
            Place::TemplatePatch(_) => with_directives(json!({}), directives),
            Place::PodSetInfo(_) => json!(directives),
        };
        if let Ok(field) = Pointer::parse(pod_set.place.pointer()) {
            assign(data, field, value);
        }
    }
    // From the last, so that entries of one list keep their positions meanwhile.
    for (pod_set, _) in changed().rev().filter(|(pod_set, it)| is_withdrawn(pod_set, it)) {
        let at = pod_set.place.pointer();
        remove(data, at);
        if get(data, parent(at)).as_array().is_some_and(Vec::is_empty) {
            remove(data, parent(at));
        }
    }
}

/// Replaces the directives of a template, and nothing else.
pub(super) fn with_directives(mut template: Value, directives: &Directives) -> Value {
    let mut wanted = json!(directives);
    // A toleration that stays is kept as it was written.
    let written = entries(get(&template, "/spec/tolerations"));
    for (position, toleration) in directives.tolerations.iter().enumerate() {
        if let Some(same) =
            written.iter().find(|it| Toleration::deserialize(*it).is_ok_and(|it| it == *toleration))
        {
            wanted["tolerations"][position] = same.clone();
        }
    }
    for field in [
        "/metadata/labels",
        "/metadata/annotations",
        "/spec/nodeSelector",
        "/spec/tolerations",
        "/spec/schedulingGates",
    ] {
        match field.rsplit_once('/').and_then(|(_, key)| wanted.get_mut(key)) {
            Some(value) => assign(&mut template, Pointer::from_static(field), value.take()),
            None => remove(&mut template, field),
        }
    }
    template
}

fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A count that the API server has checked. An absent one is `None`.
pub(super) fn number(value: &Value) -> Option<i32> {
    value.as_i64().map(|count| i32::try_from(count).unwrap_or(i32::MAX))
}

/// The most Pods that a Job with this spec runs at once.
pub(super) fn concurrent_pods(spec: &Value) -> i32 {
    number(&spec["parallelism"]).unwrap_or(1).min(number(&spec["completions"]).unwrap_or(i32::MAX))
}

//! A job's pod sets, as its kind file describes them.

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kind_file::{Injected, JOB_NAME, KindFile, Pointer};
use objects::kueue::names::MAIN_POD_SET;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::any_job::AnyJob;
use super::kind::Kind;
use crate::api::overlay;

/// One group of identical Pods of a job.
#[derive(Clone, Debug)]
pub struct PodSet {
    pub name: String,
    pub count: i64,
    /// What its Pods are made from, with all that admission has added. Where the job does not hold the template,
    /// this has only those additions.
    pub template: PodTemplateSpec,
    /// The JSON pointer of the template, in the job or in its companion.
    pub template_field: String,
    /// The JSON pointers of the numbers whose product is the count.
    pub count_fields: Vec<String>,
}

/// One pod set of the kind file, at one entry of its list.
struct Location {
    declared: &'static kind_file::PodSet,
    entry: String,
}

impl Location {
    fn of(&self, pointer: &Pointer) -> String {
        format!("{}{pointer}", self.entry)
    }
}

impl AnyJob {
    /// In the order of its Workload. A Pod is a pod set of one.
    pub fn pod_sets(&self) -> Vec<PodSet> {
        self.read_pod_sets().expect("the API server, or else the reading of the job, has checked their shape")
    }

    pub fn templates(&self) -> Vec<PodTemplateSpec> {
        self.pod_sets().into_iter().map(|pod_set| pod_set.template).collect()
    }

    /// Changes the templates that the job holds. A Pod is its own template.
    pub fn edit_templates(&mut self, change: impl FnMut(&mut PodTemplateSpec)) {
        self.edit_templates_with(&mut [], change);
    }

    /// Changes the templates in these companions too.
    pub(crate) fn edit_templates_with(
        &mut self,
        companions: &mut [Value],
        mut change: impl FnMut(&mut PodTemplateSpec),
    ) {
        let Some(file) = self.kind().file() else {
            let mut pod = json!({"metadata": self.meta(), "spec": self.body["spec"]});
            edit(&mut pod, &mut change);
            *self.meta_mut() = ObjectMeta::deserialize(&pod["metadata"]).unwrap_or_default();
            self.body["spec"] = pod["spec"].take();
            return;
        };
        for location in self.locations(file) {
            let holder = match &location.declared.companion {
                Some(kind) => companions.iter_mut().find(|companion| companion["kind"] == *kind),
                None => Some(&mut self.body),
            };
            if let Some(template) =
                holder.and_then(|it| it.pointer_mut(&location.of(&location.declared.template)))
            {
                edit(template, &mut change);
            }
        }
    }

    /// Sets the number of Pods of the last pod set that has a field for it.
    pub fn set_count(&mut self, count: Option<i32>) {
        let field = self.pod_sets().into_iter().rev().find_map(|it| it.count_fields.into_iter().next());
        if let Some(pointer) = field.and_then(|field| Pointer::try_from(field).ok()) {
            self.set_field(&pointer, count);
        }
    }

    pub(super) fn read_pod_sets(&self) -> Result<Vec<PodSet>, String> {
        let Some(file) = self.kind().file() else {
            let template = PodTemplateSpec { metadata: Some(self.meta().clone()), spec: self.read("/spec")? };
            let (name, template_field) = (MAIN_POD_SET.to_owned(), String::new());
            return Ok(vec![PodSet { name, count: 1, template, template_field, count_fields: Vec::new() }]);
        };
        self.locations(file).iter().map(|location| self.pod_set_at(location)).collect()
    }

    fn locations(&self, file: &'static KindFile) -> Vec<Location> {
        let entries = |declared: &kind_file::PodSet| match &declared.for_each {
            Some(list) => {
                let length = self.field(list.as_str()).as_array().map_or(0, Vec::len);
                (0..length).map(|index| format!("{list}/{index}")).collect()
            }
            None => vec![String::new()],
        };
        let all = file.pod_sets.iter().flat_map(|declared| {
            entries(declared).into_iter().map(move |entry| Location { declared, entry })
        });
        all.filter(|it| {
            it.declared.companion.is_some() || !self.field(&it.of(&it.declared.template)).is_null()
        })
        .collect()
    }

    fn pod_set_at(&self, location: &Location) -> Result<PodSet, String> {
        let kind_file::PodSet { name, name_from, template, count, companion, injected, .. } =
            location.declared;
        let name = match name_from {
            Some(field) => self.field(&location.of(field)).as_str().unwrap_or_default().to_lowercase(),
            None => name
                .as_deref()
                .unwrap_or_default()
                .replace(JOB_NAME, self.meta().name.as_deref().unwrap_or_default()),
        };
        let template_field = location.of(template);
        let own = if companion.is_some() { None } else { self.read(&template_field)? };
        let mut template = own.unwrap_or_default();
        match injected {
            Some(Injected::Template(field)) => {
                inject(&mut template, self.read(field.as_str())?.unwrap_or_default())
            }
            Some(Injected::PodSetInfo(field)) => {
                let (metadata, spec) = (self.read(field.as_str())?, self.read(field.as_str())?);
                inject(&mut template, PodTemplateSpec { metadata, spec });
            }
            None => {}
        }
        let count_fields: Vec<_> = count.iter().map(|field| location.of(field)).collect();
        let mut factors: Vec<_> =
            count_fields.iter().map(|field| self.field(field).as_i64().unwrap_or(1)).collect();
        // A Job runs no more Pods at once than it has completions, which a kind file cannot say.
        if matches!(self.kind(), Kind::Job | Kind::JobSet) {
            for (factor, field) in factors.iter_mut().zip(&count_fields) {
                let completions =
                    field.strip_suffix("/parallelism").map(|spec| format!("{spec}/completions"));
                *factor =
                    completions.and_then(|it| self.field(&it).as_i64()).map_or(*factor, |it| it.min(*factor));
            }
        }
        let count = factors.into_iter().fold(1, i64::saturating_mul);
        Ok(PodSet { name, count, template, template_field, count_fields })
    }

    fn read<T: DeserializeOwned>(&self, pointer: &str) -> Result<Option<T>, String> {
        Option::deserialize(self.field(pointer)).map_err(|error| format!("{pointer}: {error}"))
    }
}

fn edit(stored: &mut Value, change: &mut impl FnMut(&mut PodTemplateSpec)) {
    let mut template =
        PodTemplateSpec::deserialize(&*stored).expect("the shape of a template has been checked");
    let before = json!(template);
    change(&mut template);
    overlay(stored, &before, &json!(template));
}

/// Adds admission's directives to a template, as the kind's operator does when it makes the Pods.
fn inject(template: &mut PodTemplateSpec, added: PodTemplateSpec) {
    let (meta, spec) = (template.metadata.get_or_insert_default(), template.spec.get_or_insert_default());
    let ObjectMeta { labels, annotations, .. } = added.metadata.unwrap_or_default();
    let PodSpec { node_selector, tolerations, scheduling_gates, .. } = added.spec.unwrap_or_default();
    meta.labels.get_or_insert_default().extend(labels.into_iter().flatten());
    meta.annotations.get_or_insert_default().extend(annotations.into_iter().flatten());
    spec.node_selector.get_or_insert_default().extend(node_selector.into_iter().flatten());
    spec.scheduling_gates.get_or_insert_default().extend(scheduling_gates.into_iter().flatten());
    let own = spec.tolerations.clone().unwrap_or_default();
    let new = tolerations.into_iter().flatten().filter(|toleration| !own.contains(toleration));
    spec.tolerations.get_or_insert_default().extend(new);
}

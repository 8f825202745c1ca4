//! The pod sets, as the sample has them.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::Value;
use yaml::{Invalid, KeyPath};

use super::names::is_dns_label;
use super::sample::Object;
use super::{Check, require};
use crate::kind::{JOB_NAME, KindFile};
use crate::pod_set::{Injected, PodSet};
use crate::pointer::Pointer;

pub(super) fn check(file: &KindFile) -> Check {
    let at = KeyPath::named("podSets");
    let mut seen = Seen::default();
    for (index, pod_set) in file.pod_sets.iter().enumerate() {
        let at = at.index(index);
        match (&pod_set.name, &pod_set.for_each, &pod_set.name_from) {
            (Some(name), None, None) => seen.named(file, pod_set, &at, name)?,
            (None, Some(list), Some(name_from)) => seen.listed(file, pod_set, &at, list, name_from)?,
            _ => {
                let help = "give it either `name`, or `forEach` with `nameFrom`";
                return Err(Invalid::new(at, "it is not clear what this pod set is called", help));
            }
        }
    }
    require(
        !seen.templates.is_empty(),
        &at,
        "the sample has no pod set",
        "list a pod set that the sample has",
    )
}

/// What the pod sets so far have taken.
#[derive(Default)]
struct Seen {
    names: BTreeSet<String>,
    templates: Vec<KeyPath>,
}

impl Seen {
    fn named(&mut self, file: &KindFile, pod_set: &PodSet, at: &KeyPath, name: &str) -> Check {
        self.name(&at.key("name"), name)?;
        let sample = Object::sample(file);
        if let Some(Injected::PodSetInfo(pointer) | Injected::Template(pointer)) = &pod_set.injected {
            let message = format!("the sample has something at `{pointer}`");
            let help = "point at the place that admission fills, and leave it out of the sample";
            require(pointer.resolve(&file.sample).is_err(), &at.key("injected"), message, help)?;
        }
        match &pod_set.companion {
            Some(kind) => self.pods(pod_set, at, &companion(file, pod_set, at, kind)?, &sample),
            None => self.pods(pod_set, at, &sample, &sample),
        }
    }

    fn listed(
        &mut self,
        file: &KindFile,
        pod_set: &PodSet,
        at: &KeyPath,
        list: &Pointer,
        name_from: &Pointer,
    ) -> Check {
        require(
            pod_set.companion.is_none() && pod_set.injected.is_none(),
            &at.key("forEach"),
            "it does not go with `companion` or `injected`",
            "list the sample's pod sets one by one, each with its `name`",
        )?;
        if pod_set.optional && list.resolve(&file.sample).is_err() {
            return Ok(());
        }
        let found = Object::sample(file).required(&at.key("forEach"), list)?;
        let entries = found.value.as_array().map(Vec::as_slice).unwrap_or_default();
        let message = format!("`{list}` is not a list with an entry in the sample");
        require(!entries.is_empty(), &at.key("forEach"), message, "point at a list, and give it an entry")?;
        for (index, value) in entries.iter().enumerate() {
            let entry = Object { value, path: found.path.index(index) };
            let name = entry.required(&at.key("nameFrom"), name_from)?;
            let Some(text) = name.value.as_str() else {
                let message = format!("{} is not a string", name.path);
                return Err(Invalid::new(at.key("nameFrom"), message, "point at the entry's name"));
            };
            self.name(&name.path, &text.to_lowercase())?;
            self.pods(pod_set, at, &entry, &entry)?;
        }
        Ok(())
    }

    fn name(&mut self, at: &KeyPath, name: &str) -> Check {
        require(
            is_dns_label(&name.replace(JOB_NAME, "job")),
            at,
            format!("`{name}` cannot be the name of a Workload's pod set"),
            "use lower-case letters, digits and `-`; Kueue writes the name of a replica type in lower case",
        )?;
        let message = format!("two pod sets are called `{name}`");
        require(self.names.insert(name.to_owned()), at, message, "give each pod set a name of its own")
    }

    /// Checks the template, which `holder` has, and the count, which `counter` has.
    fn pods(&mut self, pod_set: &PodSet, at: &KeyPath, holder: &Object, counter: &Object) -> Check {
        if pod_set.optional && pod_set.template.resolve(holder.value).is_err() {
            return Ok(());
        }
        let template = holder.required(&at.key("template"), &pod_set.template)?;
        pod_template(&at.key("template"), &template)?;
        let message = format!("an earlier pod set has the template {}", template.path);
        require(
            !self.templates.contains(&template.path),
            &at.key("template"),
            message,
            "point at this pod set's own",
        )?;
        self.templates.push(template.path);
        pod_set.count.iter().try_for_each(|pointer| {
            let count = counter.required(&at.key("count"), pointer)?;
            let message = format!("{} is not a number", count.path);
            require(count.value.is_number(), &at.key("count"), message, "point at the number of Pods")?;
            let help = "write 1: the suite sets the count where a scenario needs more Pods";
            require(*count.value == 1, &count.path, "the sample must have one Pod in each pod set", help)
        })
    }
}

fn companion<'a>(
    file: &'a KindFile,
    pod_set: &PodSet,
    at: &KeyPath,
    kind: &str,
) -> Result<Object<'a>, Invalid> {
    let at = at.key("companion");
    let Some(index) = file.companions.iter().position(|it| it["kind"] == kind) else {
        return Err(Invalid::new(at, format!("no companion is a `{kind}`"), "add one under `companions`"));
    };
    let message = "the job has no template to take admission's directives";
    require(pod_set.injected.is_some(), &at, message, "say with `injected` where they appear")?;
    Ok(Object { value: &file.companions[index], path: KeyPath::named("companions").index(index) })
}

fn pod_template(at: &KeyPath, template: &Object) -> Check {
    require(
        template.value.pointer("/spec/containers/0").is_some_and(Value::is_object),
        at,
        format!("{} is not a pod template: it has no `spec.containers`", template.path),
        "point at the mapping that holds a Pod's `spec`, and give that a container",
    )?;
    let help = Some("write it as in a Pod".to_owned());
    yaml::from_value::<PodTemplateSpec>(template.value)
        .map(drop)
        .map_err(|invalid| Invalid { help, ..invalid.within(&template.path) })
}

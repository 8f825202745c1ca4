//! Which changes the implementation makes together, in one write.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use report::Habit;
use serde_json::Value;

use super::Version;
use super::writer::writer;
use crate::api::FIELD_MANAGER;

/// The start of the names under which Kubernetes' own controllers and scheduler write.
const KUBERNETES: &str = "kube-";

/// The API server changes these along with others.
const BOOKKEEPING: [&str; 3] = ["resourceVersion", "generation", "observedGeneration"];

pub fn write_habits(versions: &[Arc<Version>]) -> Vec<Habit> {
    let mut previous = HashMap::new();
    let habits = versions.iter().filter_map(|version| {
        let before = previous.insert(version.uid(), version)?;
        let is_others = |writer: String| writer == FIELD_MANAGER || writer.starts_with(KUBERNETES);
        // A deletion has no writer on record.
        let is_deletion = version.deleted || version.is_terminating() != before.is_terminating();
        if is_deletion || writer(Some(before), version).is_some_and(is_others) {
            return None;
        }
        let changes = changes(before, version).join(", ");
        (!changes.is_empty()).then(|| Habit::Write { kind: version.resource.to_string(), changes })
    });
    habits.collect()
}

/// The conditions that turned, and the other fields, named only to their second level.
fn changes(before: &Version, after: &Version) -> Vec<String> {
    let earlier: BTreeSet<_> = before.conditions().collect();
    let turned = after.conditions().filter(|it| !earlier.contains(it));
    let mut changes: BTreeSet<_> = turned.map(|(type_, state)| format!("{type_}={state}")).collect();
    for section in ["metadata", "spec", "status"] {
        let (old, new) = (&before.json[section], &after.json[section]);
        let fields = [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let unlike = fields.filter(|it| old[it] != new[it] && !BOOKKEEPING.contains(&it.as_str()));
        changes.extend(unlike.filter(|it| *it != "conditions").map(|it| format!("{section}.{it}")));
    }
    changes.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::api::Resource;

    fn job(manager: &str, spec: &Value, status: &Value) -> Arc<Version> {
        let owned = json!([{"manager": manager, "fieldsV1": {"f:spec": {}, "f:status": {}}}]);
        let metadata = json!({"uid": "1", "resourceVersion": spec.to_string(), "managedFields": owned});
        let json = json!({"metadata": metadata, "spec": spec, "status": status});
        Arc::new(Version::new(ClusterName::Manager, Resource::Job, json, false))
    }

    #[rstest]
    #[case::the_implementation("queueing", &["spec.template", "Ready=True/Up, spec.suspend"])]
    #[case::the_suite(FIELD_MANAGER, &[])]
    #[case::kubernetes("kube-controller-manager", &[])]
    fn each_write_of_the_implementation_is_a_habit(#[case] writer: &str, #[case] expected: &[&str]) {
        let ready = json!({"conditions": [{"type": "Ready", "status": "True", "reason": "Up"}]});
        let versions = [
            job(writer, &json!({"suspend": true}), &Value::Null),
            job(writer, &json!({"suspend": true, "template": {"a": 1}}), &Value::Null),
            job(writer, &json!({"suspend": false, "template": {"a": 1}}), &ready),
        ];
        let habit = |changes: &&str| Habit::Write { kind: "Job".to_owned(), changes: (*changes).to_owned() };
        assert_eq!(write_habits(&versions), expected.iter().map(habit).collect::<Vec<_>>());
    }
}

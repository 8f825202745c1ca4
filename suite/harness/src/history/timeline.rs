//! Turns versions into the short list of changes that a report shows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use report::Change;
use serde_json::Value;

use super::Version;
use super::writer::writer;
use crate::names::without_scope;

const MOST_FIELDS: usize = 6;
const LONGEST_VALUE: usize = 60;

/// Fields that change along with others and explain nothing.
const NOISE: [&str; 9] = [
    "resourceVersion",
    "generation",
    "observedGeneration",
    "deletionGracePeriodSeconds",
    "uncountedTerminatedPods",
    "containerStatuses",
    "lastTransitionTime",
    "flavorsReservation",
    "flavorsUsage",
];

/// What tells at a glance how an object was born.
const AT_CREATION: [&str; 5] = ["suspend", "managedBy", "schedulingGates", "queueName", "queue-name"];

type Fields = BTreeMap<String, String>;

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub fn timeline(versions: &[Arc<Version>], began: Instant) -> Vec<Change> {
    let mut previous: HashMap<&str, (&Version, Fields)> = HashMap::new();
    let mut changes = Vec::new();
    for version in versions {
        let fields = flatten(&version.json);
        let before = previous.get(version.uid());
        let summary = match before {
            _ if version.deleted => "deleted".to_owned(),
            Some((earlier, _)) if version.is_terminating() && !earlier.is_terminating() => {
                "terminating".to_owned()
            }
            Some((_, earlier)) => differences(earlier, &fields),
            None => creation(&fields),
        };
        if !summary.is_empty() {
            let is_deletion = matches!(summary.as_str(), "deleted" | "terminating");
            let writer =
                if is_deletion { None } else { writer(before.map(|(earlier, _)| *earlier), version) };
            changes.push(Change {
                at_ms: millis(version.seen_at.saturating_duration_since(began)),
                cluster: version.cluster.to_string(),
                kind: version.resource.to_string(),
                name: without_scope(version.name()),
                writer: writer.unwrap_or_else(|| "-".to_owned()),
                summary: without_scope(&summary),
            });
        }
        previous.insert(version.uid(), (version, fields));
    }
    changes
}

fn creation(fields: &Fields) -> String {
    let telling = fields.iter().filter(|(path, _)| AT_CREATION.iter().any(|field| path.ends_with(field)));
    let parts =
        telling.map(|(path, value)| format!("{}: {value}", path.rsplit(['.', '/']).next().unwrap_or(path)));
    std::iter::once("created".to_owned()).chain(parts).collect::<Vec<_>>().join(", ")
}

fn differences(before: &Fields, after: &Fields) -> String {
    let set = after.iter().filter_map(|(path, new)| match before.get(path) {
        Some(old) if old == new => None,
        Some(old) => Some(format!("{path}: {old} -> {new}")),
        None => Some(format!("{path}: {new}")),
    });
    let removed =
        before.keys().filter(|path| !after.contains_key(*path)).map(|path| format!("{path} removed"));
    let mut parts: Vec<String> = set.chain(removed).collect();
    // Conditions and the fields near the top say most, and their paths are the shortest.
    parts.sort_by_key(|part| part.split(' ').next().unwrap_or_default().matches('.').count());
    if parts.len() > MOST_FIELDS {
        let more = parts.split_off(MOST_FIELDS).len();
        parts.push(format!("and {more} more"));
    }
    parts.join(", ")
}

fn flatten(object: &Value) -> Fields {
    let mut fields = Fields::new();
    for section in ["metadata", "spec", "status"] {
        collect(&object[section], "", &mut fields);
    }
    fields
}

fn collect(value: &Value, path: &str, fields: &mut Fields) {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null => {}
        Value::Object(map) => {
            for (key, value) in map.iter().filter(|(key, _)| !NOISE.contains(&key.as_str())) {
                let dot = if path.is_empty() { "" } else { "." };
                collect(value, &format!("{path}{dot}{key}"), fields);
            }
        }
        Value::Array(conditions) if path == "conditions" => {
            for condition in conditions {
                let reason =
                    condition["reason"].as_str().map(|reason| format!("/{reason}")).unwrap_or_default();
                fields.insert(text(&condition["type"]), text(&condition["status"]) + &reason);
            }
        }
        Value::Array(items) if path == "schedulingGates" || path == "ownerReferences" => {
            fields.insert(
                path.to_owned(),
                items.iter().map(|item| text(&item["name"])).collect::<Vec<_>>().join(" "),
            );
        }
        Value::Array(items) if items.iter().all(Value::is_string) => {
            fields.insert(path.to_owned(), items.iter().map(text).collect::<Vec<_>>().join(" "));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let key = item["name"].as_str().map_or_else(|| index.to_string(), str::to_owned);
                collect(item, &format!("{path}[{key}]"), fields);
            }
        }
        scalar => {
            // Shortened after the scenario's prefix is gone, so that a cut cannot leave half of it.
            let mut value = without_scope(&text(scalar));
            if let Some((end, _)) = value.char_indices().nth(LONGEST_VALUE) {
                value.replace_range(end.., "…");
            }
            fields.insert(path.to_owned(), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;
    use serde_json::json;

    use super::*;
    use crate::api::Resource;

    fn job(spec: &Value, status: &Value, managers: &Value, deleted: bool) -> Arc<Version> {
        let metadata = json!({"name": "a", "uid": "1", "managedFields": managers});
        let json = json!({"metadata": metadata, "spec": spec, "status": status});
        Arc::new(Version::new(ClusterName::Manager, Resource::Job, json, deleted))
    }

    #[test]
    fn each_change_names_its_fields_and_its_writer() {
        let suite = json!({"manager": "suite", "fieldsV1": {"f:spec": {"f:suspend": {}}}});
        let queueing = json!({"manager": "queueing", "fieldsV1": {"f:spec": {"f:suspend": {}}}});
        let controller = json!({"manager": "job-controller", "fieldsV1": {"f:status": {"f:conditions": {}}}});
        let (suspended, running) = (json!({"suspend": true}), json!({"suspend": false}));
        let complete = json!({"conditions": [{"type": "Complete", "status": "True", "reason": "Done"}]});
        let versions = [
            job(&suspended, &json!({}), &json!([suite]), false),
            job(&running, &json!({}), &json!([queueing]), false),
            job(&running, &json!({"observedGeneration": 2}), &json!([queueing]), false),
            job(&running, &complete, &json!([queueing, controller]), false),
            job(&running, &complete, &json!([]), true),
        ];
        let lines: Vec<_> = timeline(&versions, Instant::now())
            .iter()
            .map(|c| format!("{} {}", c.writer, c.summary))
            .collect();
        assert_eq!(
            lines,
            [
                "suite created, suspend: true",
                "queueing suspend: true -> false",
                "job-controller Complete: True/Done",
                "- deleted"
            ]
        );
    }
}

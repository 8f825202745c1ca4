//! Renders the contract of an object for an insta snapshot: the same text in every run and on every provider.

use std::collections::BTreeMap;

use clusters::OWNED_LABEL;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use objects::Conditioned;
use objects::kueue::names::{QUEUE_NAME_LABEL, TOPOLOGY_GATE};
use objects::kueue::{Admission, CheckState, ConditionType, ReclaimablePod, Workload};
use serde::Serialize;
use serde_json::{Value, json};

use crate::kinds::AnyJob;
use crate::names::without_scope;

/// Any value as YAML, with uids, times and the scenario's prefix redacted, and empty fields left out.
pub fn yaml<T: Serialize + ?Sized>(value: &T) -> String {
    render(serde_json::to_value(value).unwrap_or_else(|error| error.to_string().into()))
}

/// The status and reason of each condition.
pub fn conditions_of(object: &impl Conditioned) -> String {
    yaml(&conditions(object))
}

fn conditions(object: &impl Conditioned) -> BTreeMap<&str, String> {
    // An implementation need not claim `PodsReady`.
    let conditions = object.conditions().iter().filter(|it| it.type_ != ConditionType::PodsReady.as_ref());
    conditions.map(|it| (it.type_.as_str(), format!("{}/{}", it.status, it.reason))).collect()
}

/// The labels, annotations and finalizers under `kueue.x-k8s.io/`, without that prefix.
pub fn marks_of(metadata: &ObjectMeta) -> String {
    let short = |key: &str| key.strip_prefix("kueue.x-k8s.io/").map(str::to_owned);
    let among = |entries: &Option<BTreeMap<String, String>>| -> BTreeMap<_, _> {
        entries.iter().flatten().filter_map(|(key, value)| Some((short(key)?, value.clone()))).collect()
    };
    let finalizers: Vec<_> = metadata.finalizers.iter().flatten().filter_map(|name| short(name)).collect();
    yaml(&json!({
        "labels": among(&metadata.labels),
        "annotations": among(&metadata.annotations),
        "finalizers": finalizers,
    }))
}

/// The fields of a kind that queueing is about. Free-text messages stay out.
pub trait Contract {
    fn contract(&self) -> String;
}

impl Contract for AnyJob {
    fn contract(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Queueing<'a> {
            queue: Option<&'a str>,
            suspend: Option<bool>,
            managed_by: Option<&'a str>,
            gates: Vec<&'a str>,
        }
        let mut gates = self.gates();
        // Whether a Pod has this gate before it has a topology assignment is left open.
        gates.retain(|&gate| gate != TOPOLOGY_GATE);
        yaml(&Queueing {
            queue: self.label(QUEUE_NAME_LABEL),
            // Some kinds declare the field so that Go leaves `false` out.
            suspend: self.suspend().or(self.kind().is_played().then_some(false)),
            managed_by: self.managed_by(),
            gates,
        })
    }
}

impl Contract for Workload {
    fn contract(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Decisions<'a> {
            conditions: BTreeMap<&'a str, String>,
            admission: Option<&'a Admission>,
            checks: BTreeMap<&'a str, Option<CheckState>>,
            reclaimable_pods: &'a [ReclaimablePod],
            cluster_name: Option<&'a str>,
        }
        let status = self.status();
        yaml(&Decisions {
            conditions: conditions(self),
            admission: self.admission(),
            checks: status.admission_checks.iter().map(|check| (check.name.as_str(), check.state)).collect(),
            reclaimable_pods: &status.reclaimable_pods,
            cluster_name: status.cluster_name.as_deref(),
        })
    }
}

fn render(value: Value) -> String {
    let text = serde_yaml::to_string(&redact(value)).unwrap_or_else(|error| error.to_string());
    text.trim_end().to_owned()
}

fn redact(value: Value) -> Value {
    match value {
        Value::String(text) if is_uid(&text) => "[uid]".into(),
        Value::String(text) if is_time(&text) => "[time]".into(),
        Value::String(text) => without_scope(&text).into(),
        Value::Array(items) => items.into_iter().map(redact).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| key != OWNED_LABEL);
            let sorted: BTreeMap<_, _> =
                kept.map(|(key, value)| (without_scope(&key), redact(value))).collect();
            sorted.into_iter().filter(|(_, value)| !is_empty(value)).collect()
        }
        other => other,
    }
}

pub(crate) fn is_time(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<Timestamp>().is_ok()
}

pub(crate) fn is_uid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_differs_between_runs_is_redacted() {
        let object = json!({
            "uid": "0f8fad5b-d9cb-469f-a165-70867728950e",
            "at": "2026-01-02T03:04:05Z",
            "flavors": {"bc-x1y2z-7-cpu": "bc-x1y2z-7-main"},
            "labels": {OWNED_LABEL: "x1y2z"},
            "count": 0,
        });
        assert_eq!(yaml(&object), "at: '[time]'\ncount: 0\nflavors:\n  cpu: main\nuid: '[uid]'");
    }
}

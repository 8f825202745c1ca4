//! What a job's status says, by the tests of its kind file.

use batch_api::kueue::{Reason, api_time};
use k8s_openapi::jiff::Timestamp;
use kind_file::{JOB_NAME, NOW, Pointer, State, Test};
use serde_json::Value;

use super::{entries, get, integration};
use crate::config::JobKind;

/// Why a Workload finishes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub reason: Reason,
    pub message: String,
}

/// How a job with this status ended, if it has.
pub fn outcome(kind: &JobKind, status: &Value) -> Option<Outcome> {
    let described = &kind.file.status;
    let ended = |state: &Option<State>, reason| {
        let state = state.as_ref().filter(|state| holds(state, status))?;
        let message = match &described.message {
            Some(field) => get(status, in_status(field)).as_str(),
            None => state.when.iter().find_map(|test| match test {
                Test::Condition(type_) => true_condition(status, type_)?["message"].as_str(),
                _ => None,
            }),
        };
        Some(Outcome { reason, message: message.unwrap_or_default().to_owned() })
    };
    ended(&described.succeeded, Reason::Succeeded)
        .or_else(|| ended(&described.failed, Reason::Failed))
        .or_else(|| integration(kind).other_outcome(status))
}

pub(super) fn is_active(kind: &JobKind, status: &Value) -> bool {
    holds(&kind.file.status.running, status)
}

/// The status of an inactive job. Where counts tell activity they are set to zero, since what the kind file writes
/// for a suspended job covers only the pod sets of its sample.
pub(super) fn idle(kind: &JobKind, name: &str, own: &Value, now: Timestamp) -> Value {
    let (described, mut idle) = (&kind.file.status, own.clone());
    for test in &described.running.when {
        if let Test::Positive(counts) = test {
            zero(&mut idle, in_status(counts));
            if let Some(Value::Array(conditions)) = idle.get_mut("conditions") {
                conditions.retain(|condition| condition["type"] != "Running");
            }
        }
    }
    if let Some(suspended) = described.suspended.as_ref().filter(|_| is_active(kind, &idle)) {
        let mut write = suspended.write.clone();
        fill_in(&mut write, name, &api_time(now).0.to_string());
        json_patch::merge(&mut idle, &write);
    }
    idle
}

/// Sets each positive number at `pattern` to zero.
pub(super) fn zero(status: &mut Value, pattern: &str) {
    for field in positive(status, pattern) {
        if let Some(count) = status.pointer_mut(&field) {
            *count = 0.into();
        }
    }
}

fn holds(state: &State, status: &Value) -> bool {
    let is_in = |field, values: &[String]| {
        let text = get(status, in_status(field)).as_str().unwrap_or_default();
        values.iter().any(|value| value == text)
    };
    state.when.iter().all(|test| match test {
        Test::Condition(type_) => true_condition(status, type_).is_some(),
        Test::NotCondition(type_) => true_condition(status, type_).is_none(),
        Test::In { field, values } => is_in(field, values),
        Test::NotIn { field, values } => !is_in(field, values),
        Test::Positive(counts) => !positive(status, in_status(counts)).is_empty(),
    })
}

pub(super) fn true_condition<'a>(status: &'a Value, type_: &str) -> Option<&'a Value> {
    entries(&status["conditions"]).iter().find(|it| it["type"] == type_ && it["status"] == "True")
}

/// The pointers to the positive numbers at `pattern`, in which `*` is every entry of a list or mapping.
fn positive(status: &Value, pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for token in pattern.split('/').skip(1) {
        let below = |parent: String| {
            let keys: Vec<_> = match (token, get(status, &parent)) {
                ("*", Value::Array(list)) => (0..list.len()).map(|position| position.to_string()).collect(),
                ("*", Value::Object(fields)) => fields
                    .keys()
                    .map(|key| json_patch::jsonptr::Token::new(key).encoded().to_owned())
                    .collect(),
                _ => vec![token.to_owned()],
            };
            keys.into_iter().map(move |key| format!("{parent}/{key}"))
        };
        found = found.into_iter().flat_map(below).collect();
    }
    found.retain(|field| get(status, field).as_f64().is_some_and(|count| count > 0.0));
    found
}

/// A kind file's pointers start at the object, and those of its tests are all under `/status`.
fn in_status(field: &Pointer) -> &str {
    field.as_str().strip_prefix("/status").unwrap_or_default()
}

fn fill_in(value: &mut Value, name: &str, now: &str) {
    match value {
        Value::String(text) => *text = text.replace(NOW, now).replace(JOB_NAME, name),
        Value::Array(list) => list.iter_mut().for_each(|entry| fill_in(entry, name, now)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, name, now)),
        _ => {}
    }
}

//! Tells from `managedFields` who wrote a version.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Version;
use crate::api::FIELD_MANAGER;

#[derive(Deserialize)]
struct Entry {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: Value,
}

/// Whoever sets a field becomes its owner, so the writer is the owner of what changed. A removal has none.
///
/// The entries' times cannot tell: they are whole seconds.
pub(super) fn writer(before: Option<&Version>, after: &Version) -> Option<String> {
    let before = before.map_or(&Value::Null, |before| &before.json);
    let entries = Vec::<Entry>::deserialize(&after.managed_fields).ok()?;
    let counted =
        entries.into_iter().map(|entry| (changes(&entry.fields, before, &after.json), entry.manager));
    counted.filter(|(changes, _)| *changes > 0).max().map(|(_, manager)| manager)
}

pub(crate) fn is_written_by_the_suite(before: &Version, after: &Version) -> bool {
    writer(Some(before), after).is_some_and(|writer| writer == FIELD_MANAGER)
}

/// How many of the owned fields have a new value.
fn changes(owned: &Value, before: &Value, after: &Value) -> usize {
    if before == after || after.is_null() {
        return 0;
    }
    match owned.as_object().filter(|members| !members.is_empty()) {
        Some(members) => {
            members.iter().map(|(key, owned)| changes(owned, member(before, key), member(after, key))).sum()
        }
        None => 1,
    }
}

/// What a key of `fieldsV1` names: a field, a list's item by its keys, or a set's item by its value.
fn member<'a>(parent: &'a Value, key: &str) -> &'a Value {
    let mut items = parent.as_array().into_iter().flatten();
    let found = match key.split_once(':') {
        Some(("f", name)) => parent.get(name),
        Some(("k", keys)) => serde_json::from_str::<Map<_, _>>(keys)
            .ok()
            .and_then(|keys| items.find(|item| keys.iter().all(|(key, value)| item[key] == *value))),
        Some(("v", value)) => {
            serde_json::from_str::<Value>(value).ok().and_then(|value| items.find(|item| **item == value))
        }
        _ => None,
    };
    found.unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;
    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::api::Resource;

    /// Three managers that all wrote in the same second, and a finalizer that a webhook added.
    fn workload(first: &str, second: &str, finalizers: &[&str]) -> Version {
        let condition = |type_: &str| {
            let key = format!(r#"k:{{"type":"{type_}"}}"#);
            json!({"f:status": {"f:conditions": {".": {}, key: {".": {}, "f:status": {}, "f:type": {}}}}})
        };
        let finalizer = json!({"f:metadata": {"f:finalizers": {r#"v:"owned""#: {}}}});
        let entries = [("one", condition("First")), ("two", condition("Second")), ("three", finalizer)]
            .map(|(manager, fields)| json!({"manager": manager, "time": "1", "fieldsV1": fields}));
        let conditions = json!([{"type": "First", "status": first}, {"type": "Second", "status": second}]);
        let metadata = json!({"finalizers": finalizers, "managedFields": entries});
        let json = json!({"metadata": metadata, "status": {"conditions": conditions}});
        Version::new(ClusterName::Manager, Resource::Workload, json, false)
    }

    #[rstest]
    #[case::first_condition(workload("False", "True", &["webhook"]), Some("one"))]
    #[case::second_condition(workload("True", "False", &["webhook"]), Some("two"))]
    #[case::added_finalizer(workload("True", "True", &["webhook", "owned"]), Some("three"))]
    #[case::removed_finalizer(workload("True", "True", &[]), None)]
    fn the_writer_is_the_owner_of_what_changed(#[case] after: Version, #[case] expected: Option<&str>) {
        let before = workload("True", "True", &["webhook"]);
        assert_eq!(writer(Some(&before), &after).as_deref(), expected);
    }
}

//! Turns the difference between two typed forms of an object into a change that spares every field which
//! the type does not model.

use serde_json::{Map, Value, json};

#[derive(Debug, PartialEq)]
pub(super) enum Patch {
    Merge(Value),
    Json(Value),
}

/// The patch for everything but the status, or `None` if nothing differs.
pub(super) fn for_object(mut before: Value, mut after: Value) -> Option<Patch> {
    for form in [&mut before, &mut after] {
        form.as_object_mut()?.remove("status");
    }
    if edits_list_item(&before, &after) {
        // A merge patch would replace the list, and with it the unmodelled fields of its items. A JSON patch
        // addresses them by position, which only holds for the version that was read.
        let version = &before["metadata"]["resourceVersion"];
        let mut steps =
            vec![json!({ "op": "replace", "path": "/metadata/resourceVersion", "value": version })];
        json_steps("", &before, &after, &mut steps);
        return Some(Patch::Json(steps.into()));
    }
    merge_difference(&before, &after).map(|patch| Patch::Merge(guarded(patch, &before)))
}

/// The merge patch for the status, or `None` if it does not differ.
pub(super) fn for_status(before: &Value, after: &Value) -> Option<Value> {
    let status = merge_difference(&before["status"], &after["status"])?;
    Some(guarded(json!({ "status": status }), before))
}

/// Makes in `raw` the changes that lead from `before`, its typed form, to `after`.
pub(super) fn carry_over(raw: &mut Value, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    match (raw, before, after) {
        (Value::Object(raw), Value::Object(before), Value::Object(after)) => {
            raw.retain(|field, _| after.contains_key(field) || !before.contains_key(field));
            for (field, value) in after {
                let old = before.get(field).unwrap_or(&Value::Null);
                if old != value {
                    carry_over(raw.entry(field).or_insert(Value::Null), old, value);
                }
            }
        }
        (Value::Array(raw), Value::Array(before), Value::Array(after))
            if raw.len() == before.len() && before.len() == after.len() =>
        {
            for ((raw, before), after) in raw.iter_mut().zip(before).zip(after) {
                carry_over(raw, before, after);
            }
        }
        (raw, ..) => *raw = after.clone(),
    }
}

/// Makes the write fail if the object has changed since it was read.
fn guarded(mut patch: Value, before: &Value) -> Value {
    patch["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
    patch
}

fn edits_list_item(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            after.iter().any(|(field, new)| before.get(field).is_some_and(|old| edits_list_item(old, new)))
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).any(|(old, new)| old.is_object() && old != new)
        }
        _ => false,
    }
}

fn merge_difference(before: &Value, after: &Value) -> Option<Value> {
    let (Value::Object(before), Value::Object(after)) = (before, after) else {
        return (before != after).then(|| after.clone());
    };
    let removed =
        before.keys().filter(|field| !after.contains_key(*field)).map(|field| (field.clone(), Value::Null));
    let changed = after.iter().filter_map(|(field, new)| {
        Some((field.clone(), merge_difference(before.get(field).unwrap_or(&Value::Null), new)?))
    });
    let patch: Map<_, _> = removed.chain(changed).collect();
    (!patch.is_empty()).then(|| patch.into())
}

fn json_steps(path: &str, before: &Value, after: &Value, steps: &mut Vec<Value>) {
    let below = |field: &str| format!("{path}/{}", field.replace('~', "~0").replace('/', "~1"));
    match (before, after) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after)) => {
            for field in before.keys().filter(|field| !after.contains_key(*field)) {
                steps.push(json!({ "op": "remove", "path": below(field) }));
            }
            for (field, new) in after {
                json_steps(&below(field), before.get(field).unwrap_or(&Value::Null), new, steps);
            }
        }
        (Value::Array(before), Value::Array(after))
            if before.len() == after.len() && before[0].is_object() =>
        {
            for (position, (old, new)) in before.iter().zip(after).enumerate() {
                json_steps(&format!("{path}/{position}"), old, new, steps);
            }
        }
        // Unlike `replace`, `add` also works where the old value was only a default of the type.
        _ => steps.push(json!({ "op": "add", "path": path, "value": after })),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn object(spec: &Value) -> Value {
        json!({ "metadata": { "uid": "u", "resourceVersion": "7" }, "spec": spec })
    }

    /// Each case is the typed spec before and after, and the stored one before and after.
    #[rstest]
    #[case::field_changed(json!([{"a": 1}, {"a": 2}, {"a": 1, "x": 0}, {"a": 2, "x": 0}]))]
    #[case::field_removed(json!([{"a": 1}, {}, {"a": 1, "x": 0}, {"x": 0}]))]
    #[case::default_of_the_type_changed(json!([{"a": 0}, {"a": 2}, {"x": 0}, {"a": 2, "x": 0}]))]
    #[case::list_grown(json!([{"l": [1]}, {"l": [1, 2]}, {"l": [1], "x": 0}, {"l": [1, 2], "x": 0}]))]
    #[case::list_item_edited(json!([
        {"l": [{"a/b": 1, "c": 1, "n": [1]}]}, {"l": [{"a/b": 2, "n": [2]}]},
        {"l": [{"a/b": 1, "c": 1, "n": [1], "x": 0}]}, {"l": [{"a/b": 2, "n": [2], "x": 0}]},
    ]))]
    fn unmodelled_fields_survive(#[case] specs: Value) {
        let [before, after, stored, expected] = [0, 1, 2, 3].map(|position| object(&specs[position]));

        let mut mutated = stored.clone();
        carry_over(&mut mutated, &before, &after);
        assert_eq!(mutated, expected);

        let mut patched = stored;
        match for_object(before, after).unwrap() {
            Patch::Merge(patch) => json_patch::merge(&mut patched, &patch),
            Patch::Json(steps) => {
                let steps: json_patch::Patch = serde_json::from_value(steps).unwrap();
                json_patch::patch(&mut patched, &steps).unwrap();
            }
        }
        assert_eq!(patched, expected);
    }

    #[test]
    fn a_patch_names_the_version_that_was_read() {
        let patch = for_object(object(&json!(1)), object(&json!(2)));
        assert_eq!(patch, Some(Patch::Merge(json!({ "metadata": { "resourceVersion": "7" }, "spec": 2 }))));
    }

    #[test]
    fn object_and_status_each_ignore_changes_to_the_other() {
        let before = object(&json!(1));
        let mut with_status = before.clone();
        with_status["status"] = json!({ "ready": 1 });
        assert_eq!(for_status(&before, &object(&json!(2))), None);
        assert_eq!(for_object(before, with_status), None);
    }
}

//! Carries an edit of a typed object over to the stored one.

use serde_json::Value;

/// Changes `stored` as `before` changed into `after`, so that fields which the type lacks survive.
pub(crate) fn overlay(stored: &mut Value, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    match (stored, before, after) {
        (Value::Object(stored), Value::Object(before), Value::Object(after)) => {
            stored.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, new) in after {
                let old = before.get(key).unwrap_or(&Value::Null);
                if old != new {
                    overlay(stored.entry(key).or_insert(Value::Null), old, new);
                }
            }
        }
        (Value::Array(stored), Value::Array(before), Value::Array(after))
            if stored.len() == before.len() && before.len() == after.len() =>
        {
            for ((stored, old), new) in stored.iter_mut().zip(before).zip(after) {
                overlay(stored, old, new);
            }
        }
        (stored, _, after) => stored.clone_from(after),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unknown_fields_survive_also_inside_lists() {
        let mut stored = json!({"jobs": [{"name": "a", "new": 1}], "gone": 1, "new": 2});
        let before = json!({"jobs": [{"name": "a"}], "gone": 1, "status": {}});
        let after = json!({"jobs": [{"name": "b"}], "status": {"ready": 1}});
        overlay(&mut stored, &before, &after);
        assert_eq!(stored, json!({"jobs": [{"name": "b", "new": 1}], "new": 2, "status": {"ready": 1}}));
    }
}

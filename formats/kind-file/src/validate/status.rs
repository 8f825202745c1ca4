//! Each status that the file writes must read as the state that it is written for.

use serde_json::{Value, json};
use yaml::{Invalid, KeyPath};

use super::{Check, require};
use crate::kind::KindFile;
use crate::pointer::Pointer;
use crate::status::{State, Status, Test};

/// A merge patch keeps what it does not name, so each state is tried after those that can come before it.
const LIVES: [&[&str]; 6] = [
    &["suspended", "running", "suspended", "running"],
    &["running", "suspended"],
    &["succeeded"],
    &["failed"],
    &["suspended", "running", "succeeded"],
    &["suspended", "running", "failed"],
];

pub(super) fn check(file: &KindFile) -> Check {
    let (status, at) = (&file.status, KeyPath::named("status"));
    require(
        status.succeeded.is_some() == status.failed.is_some(),
        &at,
        "it has only one of `succeeded` and `failed`",
        "give both, or neither for a kind that never ends",
    )?;
    status.message.iter().try_for_each(|message| in_status(&at.key("message"), message))?;
    for (name, state) in states(status) {
        let at = at.key(name).key("when");
        require(
            !state.when.is_empty(),
            &at,
            "it has no test",
            "add one, such as `{ condition: Succeeded }`",
        )?;
        state.when.iter().try_for_each(|test| match test {
            Test::In { field, .. } | Test::NotIn { field, .. } | Test::Positive(field) => {
                in_status(&at, field)
            }
            Test::Condition(_) | Test::NotCondition(_) => Ok(()),
        })?;
        let message = "it holds for a job that has no status yet";
        let help = "test for something that the operator writes; with `notIn`, list \"\" too";
        require(!meets(state, &json!({})), &at, message, help)?;
    }
    if file.has_controller() { Ok(()) } else { LIVES.into_iter().try_for_each(|life| live(status, life)) }
}

fn in_status(at: &KeyPath, pointer: &Pointer) -> Check {
    let message = format!("`{pointer}` is not in the job's status");
    require(pointer.as_str().starts_with("/status/"), at, message, "start the pointer with `/status/`")
}

fn states(status: &Status) -> impl Iterator<Item = (&'static str, &State)> {
    [
        ("running", Some(&status.running)),
        ("succeeded", status.succeeded.as_ref()),
        ("failed", status.failed.as_ref()),
    ]
    .into_iter()
    .filter_map(|(name, state)| Some((name, state?)))
}

/// Writes the states of `life` one over another, and reads each back.
fn live(status: &Status, life: &[&str]) -> Check {
    let mut job = json!({});
    for (step, &name) in life.iter().enumerate() {
        let at = KeyPath::named("status").key(name).key("write");
        let write = match states(status).find(|(it, _)| *it == name) {
            Some((_, state)) => state.write.as_ref(),
            None if name == "suspended" => status.suspended.as_ref().map(|it| &it.write),
            None => continue,
        };
        let Some(write) = write.filter(|it| it.is_object()) else {
            let help = "the suite plays the operator: give the status that it writes, as a mapping";
            return Err(Invalid::new(at, "it is missing, or is not a mapping", help));
        };
        json_patch::merge(&mut job, &json!({ "status": write }));
        let after = life[..step].last().map(|it| format!("after `{it}`, ")).unwrap_or_default();
        read_back(status, name, &job, &at, &after)?;
    }
    Ok(())
}

fn read_back(status: &Status, name: &str, job: &Value, at: &KeyPath, after: &str) -> Check {
    let has_ended = matches!(name, "succeeded" | "failed");
    for (other, state) in states(status) {
        if other == name {
            let message = format!("{after}this status does not meet `{name}.when`");
            require(
                meets(state, job),
                at,
                message,
                "write what the test looks for, without `status:` around it",
            )?;
        } else if !(has_ended && other == "running") {
            let message = format!("{after}this status meets `{other}.when`");
            let help =
                "narrow that test, or undo here what it looks for: a merge patch keeps what it does not name";
            require(!meets(state, job), at, message, help)?;
        }
    }
    match &status.message {
        Some(pointer) if name == "failed" => require(
            pointer.resolve(job).is_ok_and(Value::is_string),
            &KeyPath::named("status").key("message"),
            format!("`{pointer}` leads to no string in the status of a failed job"),
            "correct the pointer, or add the message to `failed.write`",
        ),
        _ => Ok(()),
    }
}

fn meets(state: &State, job: &Value) -> bool {
    let is_true = |type_: &str| {
        let conditions = job["status"]["conditions"].as_array();
        conditions.into_iter().flatten().any(|it| it["type"] == type_ && it["status"] == "True")
    };
    let is_in = |field: &Pointer, values: &[String]| {
        let text = field.resolve(job).ok().and_then(Value::as_str).unwrap_or_default();
        values.iter().any(|it| it == text)
    };
    state.when.iter().all(|test| match test {
        Test::Condition(type_) => is_true(type_),
        Test::NotCondition(type_) => !is_true(type_),
        Test::In { field, values } => is_in(field, values),
        Test::NotIn { field, values } => !is_in(field, values),
        Test::Positive(pointer) => matches(pointer, job).iter().any(|it| it.as_f64() > Some(0.0)),
    })
}

fn matches<'a>(pointer: &Pointer, job: &'a Value) -> Vec<&'a Value> {
    pointer.tokens().fold(vec![job], |values, token| {
        let children = values.into_iter().flat_map(|value| match (value, token.encoded()) {
            (Value::Array(items), "*") => items.iter().collect(),
            (Value::Object(fields), "*") => fields.values().collect(),
            (_, key) => Vec::from_iter(value.pointer(&format!("/{key}"))),
        });
        children.collect()
    })
}

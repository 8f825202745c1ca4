//! Expectations about `status.conditions`, for any kind.

use k8s_openapi::jiff::Timestamp;
use objects::Conditioned;
use objects::kueue::{CheckState, ConditionType, Reason, Workload};
use serde::{Deserialize, Serialize};

use super::{Expect, has, json};

#[derive(Deserialize)]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    reason: Option<String>,
    message: Option<String>,
}

fn find<K: Serialize>(object: &K, type_: &str) -> Option<Condition> {
    let conditions = Vec::<Condition>::deserialize(&json(object)["status"]["conditions"]).ok()?;
    conditions.into_iter().find(|condition| condition.type_ == type_)
}

fn condition<K: Serialize + 'static>(
    type_: &str,
    status: Option<&'static str>,
    reason: Option<&str>,
) -> Expect<K> {
    let wanted = match (status, reason) {
        (Some(status), Some(reason)) => format!("{type_}: {status}/{reason}"),
        (status, _) => format!("{type_}: {}", status.unwrap_or("absent")),
    };
    let (type_, shown, reason) = (type_.to_owned(), type_.to_owned(), reason.map(str::to_owned));
    let holds = move |object: &K| match find(object, &type_) {
        Some(found) => Some(found.status.as_str()) == status && (reason.is_none() || found.reason == reason),
        None => status.is_none(),
    };
    Expect::new(wanted, holds, move |object| match find(object, &shown) {
        Some(Condition { status, reason, message, .. }) => {
            let message = message.filter(|text| !text.is_empty()).map(|text| format!(" ({text})"));
            format!("{shown}: {status}/{}{}", reason.unwrap_or_default(), message.unwrap_or_default())
        }
        None => format!("{shown}: absent"),
    })
}

pub fn is_true<K: Serialize + 'static>(type_: impl AsRef<str>) -> Expect<K> {
    condition(type_.as_ref(), Some("True"), None)
}

pub fn is_false<K: Serialize + 'static>(type_: impl AsRef<str>) -> Expect<K> {
    condition(type_.as_ref(), Some("False"), None)
}

pub fn true_because<K: Serialize + 'static>(type_: impl AsRef<str>, reason: impl AsRef<str>) -> Expect<K> {
    condition(type_.as_ref(), Some("True"), Some(reason.as_ref()))
}

pub fn false_because<K: Serialize + 'static>(type_: impl AsRef<str>, reason: impl AsRef<str>) -> Expect<K> {
    condition(type_.as_ref(), Some("False"), Some(reason.as_ref()))
}

/// The condition is neither True nor False.
pub fn lacks<K: Serialize + 'static>(type_: impl AsRef<str>) -> Expect<K> {
    condition(type_.as_ref(), None, None)
}

/// The condition's last transition is no earlier than this, going by the API's whole seconds.
pub fn changed_no_sooner_than(type_: ConditionType, earliest: Timestamp) -> Expect<Workload> {
    let changed = move |workload: &Workload| workload.condition(type_).map(|it| it.last_transition_time.0);
    Expect::new(
        format!("{type_}: changed at {earliest:.0} or later"),
        move |workload| changed(workload).is_some_and(|at| at.as_second() >= earliest.as_second()),
        move |workload| match changed(workload) {
            Some(at) => format!("{type_}: changed at {at:.0}"),
            None => format!("{type_}: absent"),
        },
    )
}

pub fn admitted() -> Expect<Workload> {
    is_true(ConditionType::Admitted)
}

/// The implementation has looked at it and found no room: the barrier for "is not admitted".
pub fn waiting() -> Expect<Workload> {
    false_because(ConditionType::QuotaReserved, Reason::Pending)
}

/// The Workload's entry for this admission check is in this state.
pub fn check_is(check: &str, state: CheckState) -> Expect<Workload> {
    let name = check.to_owned();
    let read = move |workload: &Workload| workload.check(&name)?.state;
    has(&format!("check {check}"), read, Some(state))
}

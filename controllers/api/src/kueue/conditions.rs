//! Reading and setting conditions, alike for every kind.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use kube::Resource;

use super::{ConditionType, Reason};

/// The longest message that the API accepts, in bytes.
const MAX_MESSAGE: usize = 32_768;

/// `now` as the API stores it: in whole seconds.
pub fn api_time(now: Timestamp) -> Time {
    Time(Timestamp::from_second(now.as_second()).unwrap_or(now))
}

/// An object with `status.conditions`.
pub trait Conditioned: Resource {
    fn conditions(&self) -> &[Condition];

    fn conditions_mut(&mut self) -> &mut Vec<Condition>;

    fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        self.conditions().iter().find(|condition| condition.type_ == type_.as_ref())
    }

    fn is_true(&self, type_: ConditionType) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "True")
    }

    /// The condition is present and false.
    fn is_false(&self, type_: ConditionType) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "False")
    }

    /// The condition's reason, if it is present and the reason is a known one.
    fn reason(&self, type_: ConditionType) -> Option<Reason> {
        self.condition(type_)?.reason.parse().ok()
    }

    /// Sets a condition and tells whether its status, reason or message changed.
    /// `lastTransitionTime` moves only with the status.
    fn set_condition(
        &mut self,
        type_: ConditionType,
        status: bool,
        reason: impl AsRef<str>,
        message: impl AsRef<str>,
        now: Timestamp,
    ) -> bool {
        let message = message.as_ref();
        let wanted = Condition {
            type_: type_.to_string(),
            status: if status { "True" } else { "False" }.to_owned(),
            reason: reason.as_ref().to_owned(),
            message: message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned(),
            observed_generation: self.meta().generation,
            last_transition_time: api_time(now),
        };
        upsert(self.conditions_mut(), wanted)
    }
}

fn upsert(conditions: &mut Vec<Condition>, mut wanted: Condition) -> bool {
    let Some(current) = conditions.iter_mut().find(|condition| condition.type_ == wanted.type_) else {
        conditions.push(wanted);
        return true;
    };
    if current.status == wanted.status {
        if current.reason == wanted.reason && current.message == wanted.message {
            return false;
        }
        wanted.last_transition_time = current.last_transition_time.clone();
    }
    *current = wanted;
    true
}

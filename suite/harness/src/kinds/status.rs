//! Reads a job's status by the tests of its kind file, and writes it as its operator would.

use k8s_openapi::jiff::Timestamp;
use kind_file::{JOB_NAME, NOW, State, Test};
use serde_json::{Value, json};

use super::any_job::AnyJob;
use super::pod::Phase;
use crate::api::substitute;

/// The keys under `status` in a kind file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum JobState {
    Suspended,
    Running,
    Succeeded,
    Failed,
}

impl AnyJob {
    /// `Succeeded` or `Failed`, once its own status says so.
    pub fn outcome(&self) -> Option<Phase> {
        let Some(file) = self.kind().file() else {
            return self.pod_phase().filter(|phase| matches!(phase, Phase::Succeeded | Phase::Failed));
        };
        let outcomes = [(&file.status.succeeded, Phase::Succeeded), (&file.status.failed, Phase::Failed)];
        let reached = outcomes.into_iter().find(|(state, _)| state.as_ref().is_some_and(|it| self.is_in(it)));
        reached.map(|(_, outcome)| outcome)
    }

    /// Its own status says that it has Pods that may be running.
    pub fn is_active(&self) -> bool {
        match self.kind().file() {
            Some(file) => self.is_in(&file.status.running),
            None => self.pod_phase() == Some(Phase::Running),
        }
    }

    /// Writes what the kind's operator writes in this state.
    pub(crate) fn enter(&mut self, state: JobState) {
        let Some(status) = self.kind().file().map(|file| &file.status) else { return };
        let write = match state {
            JobState::Suspended => status.suspended.as_ref().map(|it| &it.write),
            JobState::Running => status.running.write.as_ref(),
            JobState::Succeeded => status.succeeded.as_ref().and_then(|it| it.write.as_ref()),
            JobState::Failed => status.failed.as_ref().and_then(|it| it.write.as_ref()),
        };
        let Some(mut patch) = write.map(|write| json!({"status": write})) else { return };
        substitute(&mut patch, NOW, &format!("{:.0}", Timestamp::now()));
        substitute(&mut patch, JOB_NAME, self.meta().name.as_deref().unwrap_or_default());
        json_patch::merge(&mut self.body, &patch);
    }

    fn pod_phase(&self) -> Option<Phase> {
        self.field("/status/phase").as_str()?.parse().ok()
    }

    fn is_in(&self, state: &State) -> bool {
        let is_true = |type_: &str| {
            let mut conditions = self.field("/status/conditions").as_array().into_iter().flatten();
            conditions.any(|condition| condition["type"] == type_ && condition["status"] == "True")
        };
        let is_among = |field: &str, values: &[String]| {
            values.iter().any(|value| value == self.field(field).as_str().unwrap_or_default())
        };
        state.when.iter().all(|test| match test {
            Test::Condition(type_) => is_true(type_),
            Test::NotCondition(type_) => !is_true(type_),
            Test::In { field, values } => is_among(field.as_str(), values),
            Test::NotIn { field, values } => !is_among(field.as_str(), values),
            Test::Positive(field) => is_positive(&self.body, field.as_str()),
        })
    }
}

/// `*` in the pointer stands for every entry of a list or mapping.
fn is_positive(value: &Value, pointer: &str) -> bool {
    let Some((parent, rest)) = pointer.split_once("/*") else {
        return value.pointer(pointer).and_then(Value::as_f64).is_some_and(|number| number > 0.0);
    };
    match value.pointer(parent) {
        Some(Value::Array(entries)) => entries.iter().any(|entry| is_positive(entry, rest)),
        Some(Value::Object(entries)) => entries.values().any(|entry| is_positive(entry, rest)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

    use super::super::kind::Kind;
    use super::*;

    #[test]
    fn each_played_kind_reads_back_what_its_operator_writes() {
        for kind in Kind::all().filter(|kind| kind.is_played()) {
            let mut job = AnyJob::new(kind, ObjectMeta::default(), json!({}));
            let mut after = |state| {
                job.enter(state);
                (job.is_active(), job.outcome())
            };
            assert_eq!(after(JobState::Running), (true, None), "{kind}");
            assert_eq!(after(JobState::Suspended), (false, None), "{kind}");
            assert_eq!(after(JobState::Failed).1, kind.ends().then_some(Phase::Failed), "{kind}");
        }
    }
}

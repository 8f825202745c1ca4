//! What an update to a JobSet may change.

use batch_api::jobset::{JobSet, ReplicatedJob};
use batch_api::quantity::Amount;
use serde_json::{Value, json};

use super::directives::Directives;
use super::startup_rules::of_coordinator;
use super::validation::unimplemented;
use crate::runtime::Refusal;

const FROZEN: [&str; 6] =
    ["replicatedJobs", "managedBy", "network", "successPolicy", "failurePolicy", "startupPolicy"];

pub fn of_update(old: &JobSet, new: &JobSet) -> Vec<Refusal> {
    // Suspension on either side counts, so that one write can suspend a JobSet and restore its directives.
    let directives_may_change = old.is_suspended() || new.is_suspended();
    let [before, after] = [old, new].map(|job_set| {
        let mut spec = job_set.spec.clone();
        if directives_may_change {
            for template in spec.replicated_jobs.iter_mut().map(ReplicatedJob::pod_template_mut) {
                Directives::default().put(template);
            }
        }
        json!(spec)
    });
    let changed =
        FROZEN.iter().filter_map(|field| difference(format!("spec.{field}"), &before[field], &after[field]));
    let [tolerated, faults] =
        [old, new].map(|it| [unimplemented(it), Vec::from_iter(of_coordinator(it))].concat());
    let added = faults.into_iter().filter(|refusal| !tolerated.contains(refusal));
    changed.map(Refusal::immutable).chain(added).collect()
}

/// The first field that differs in meaning. A typed client that writes back what it read adds empty objects
/// and respells quantities, and that is no change.
fn difference(path: String, before: &Value, after: &Value) -> Option<String> {
    let is_object_or_absent = |value: &Value| value.is_object() || value.is_null();
    let is_blank = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    match (before, after) {
        _ if before == after || (is_blank(before) && is_blank(after)) => None,
        _ if is_object_or_absent(before) && is_object_or_absent(after) => {
            let mut fields =
                [before, after].into_iter().filter_map(Value::as_object).flat_map(serde_json::Map::keys);
            fields.find_map(|field| difference(format!("{path}.{field}"), &before[field], &after[field]))
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            let mut pairs = before.iter().zip(after).enumerate();
            pairs.find_map(|(position, (old, new))| difference(format!("{path}[{position}]"), old, new))
        }
        (Value::String(before), Value::String(after)) if path.contains(".resources.") => {
            let is_same =
                before.parse::<Amount>().is_ok_and(|old| after.parse::<Amount>().is_ok_and(|new| old == new));
            (!is_same).then_some(path)
        }
        _ => Some(path),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::fixtures::{POD, edited, job_set};
    use super::*;

    #[rstest]
    #[case::while_running(false, false, false)]
    #[case::while_suspended(true, true, true)]
    #[case::with_the_suspension(false, true, true)]
    #[case::with_the_resumption(true, false, true)]
    fn directives_change_only_around_a_suspension(
        #[case] before: bool,
        #[case] after: bool,
        #[case] accepted: bool,
    ) {
        let [old, new] = [before, after].map(|suspend| edited(&job_set(), "/spec/suspend", json!(suspend)));
        let new = edited(&new, &format!("{POD}/nodeSelector"), json!({ "pool": "x" }));
        assert_eq!(of_update(&old, &new).is_empty(), accepted);
    }

    #[rstest]
    #[case::image(&format!("{POD}/containers/0/image"), json!("other"), Some("containers[0].image"))]
    #[case::request(&format!("{POD}/containers/0/resources/requests/cpu"), json!("2"), Some("requests.cpu"))]
    #[case::replicas("/spec/replicatedJobs/0/replicas", json!(2), Some("spec.replicatedJobs[0].replicas"))]
    #[case::manager("/spec/managedBy", json!(batch_api::jobset::CONTROLLER_NAME), Some("spec.managedBy"))]
    #[case::network("/spec/network/subdomain", json!("other"), Some("spec.network.subdomain"))]
    #[case::unimplemented_field("/spec/volumeClaimPolicies", json!([{}]), Some("spec.volumeClaimPolicies"))]
    #[case::dependency("/spec/replicatedJobs/1/dependsOn", json!([{ "name": "leader", "status": "Ready" }]), Some("dependsOn"))]
    #[case::coordinator("/spec/coordinator", json!({ "replicatedJob": "leader" }), None)]
    #[case::unknown_coordinator("/spec/coordinator", json!({ "replicatedJob": "x" }), Some("spec.coordinator"))]
    #[case::time_to_live("/spec/ttlSecondsAfterFinished", json!(5), None)]
    #[case::respelt_quantity(&format!("{POD}/containers/0/resources/requests/cpu"), json!("1000m"), None)]
    #[case::empty_object(&format!("{POD}/securityContext"), json!({}), None)]
    fn the_rest_is_frozen_even_while_suspended(
        #[case] path: &str,
        #[case] value: Value,
        #[case] field: Option<&str>,
    ) {
        let old = edited(&job_set(), "/spec/suspend", json!(true));
        let refusal = Refusal::all(of_update(&old, &edited(&old, path, value)))
            .err()
            .map(|refusal| refusal.to_string());
        assert_eq!(refusal.is_some(), field.is_some(), "{refusal:?}");
        assert!(refusal.zip(field).is_none_or(|(refusal, field)| refusal.contains(field)));
    }
}

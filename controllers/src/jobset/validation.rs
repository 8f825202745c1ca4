//! What a new JobSet must satisfy.

use std::collections::{BTreeMap, HashSet};

use batch_api::jobset::{FailureAction, FailureRule, JobSet, ReplicatedJob, RestartStrategy};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use super::{child, startup_rules};
use crate::runtime::Refusal;

const LONGEST_NAME: usize = 63;
const LABEL_RULE: &str =
    "lower case letters, digits and `-`, beginning with a letter, in at most 63 characters";
const EXCLUSIVE_PLACEMENT: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
const JOB_FAILURE_REASONS: [&str; 5] = [
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
];

pub fn of_new(job_set: &JobSet) -> Vec<Refusal> {
    let spec = &job_set.spec;
    let mut refusals = unimplemented(job_set);
    if let Some(manager) = spec.managed_by.as_deref().filter(|manager| !is_manager_name(manager)) {
        let why = format!("{manager:?} must be a domain, `/` and a path, in at most 63 characters");
        refusals.push(Refusal::invalid("spec.managedBy", why));
    }
    let subdomain = spec.network.as_ref().and_then(|network| network.subdomain.as_deref());
    if let Some(subdomain) = subdomain.filter(|subdomain| !subdomain.is_empty()) {
        refusals.extend(unless_label("spec.network.subdomain", subdomain));
    }
    for (position, replicated) in spec.replicated_jobs.iter().enumerate() {
        refusals.extend(of_replicated_job(job_set, replicated, &format!("spec.replicatedJobs[{position}]")));
    }
    refusals.extend(startup_rules::of_dependencies(job_set));
    refusals.extend(startup_rules::of_coordinator(job_set));
    if let Some(policy) = &spec.success_policy {
        refusals.extend(unknown_targets(job_set, &policy.target_replicated_jobs, "spec.successPolicy"));
    }
    let mut rule_names = HashSet::new();
    for (field, rule) in rules(job_set) {
        if !is_rule_name(&rule.name) {
            let why =
                "must be 1 to 128 letters, digits or `_,:`, begin with a letter and not end in `,` or `:`";
            refusals.push(Refusal::invalid(format!("{field}.name"), format!("{:?} {why}", rule.name)));
        } else if !rule_names.insert(&rule.name) {
            refusals.push(Refusal::new(format!("{field}.name"), format!("Duplicate value: {:?}", rule.name)));
        }
        refusals.extend(unknown_targets(job_set, &rule.target_replicated_jobs, &field));
        for reason in
            rule.on_job_failure_reasons.iter().filter(|reason| !JOB_FAILURE_REASONS.contains(&&***reason))
        {
            let why = format!("{reason:?} is not one of {}", JOB_FAILURE_REASONS.join(", "));
            refusals.push(Refusal::invalid(format!("{field}.onJobFailureReasons"), why));
        }
    }
    refusals
}

/// The fields that would change the outcome and that we would ignore. Another controller may honour them.
pub fn unimplemented(job_set: &JobSet) -> Vec<Refusal> {
    if job_set.is_managed_externally() {
        return Vec::new();
    }
    let is_set = |other: &BTreeMap<String, Value>, name: &str| {
        other.get(name).is_some_and(|value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty))
    };
    let is_exclusive = |meta: &ObjectMeta| {
        meta.annotations.as_ref().is_some_and(|all| all.contains_key(EXCLUSIVE_PLACEMENT))
    };
    let mut refusals = Vec::new();
    let mut refuse_if =
        |is_used: bool, field: &str| refusals.extend(is_used.then(|| Refusal::unimplemented(field)));

    let spec = &job_set.spec;
    let strategy =
        spec.failure_policy.as_ref().and_then(|policy| policy.restart_strategy).unwrap_or_default();
    refuse_if(is_exclusive(&job_set.metadata), &format!("metadata.annotations[{EXCLUSIVE_PLACEMENT}]"));
    refuse_if(is_set(&spec.other, "volumeClaimPolicies"), "spec.volumeClaimPolicies");
    refuse_if(strategy != RestartStrategy::Recreate, "spec.failurePolicy.restartStrategy");
    for (position, replicated) in spec.replicated_jobs.iter().enumerate() {
        let field = format!("spec.replicatedJobs[{position}]");
        refuse_if(
            replicated.template.metadata.as_ref().is_some_and(is_exclusive),
            &format!("{field}.template.metadata.annotations[{EXCLUSIVE_PLACEMENT}]"),
        );
    }
    for (field, rule) in rules(job_set) {
        let restarts_one =
            matches!(rule.action, FailureAction::RestartJob | FailureAction::RestartJobAndIgnoreMaxRestarts);
        refuse_if(restarts_one, &format!("{field}.action"));
        refuse_if(
            !rule.on_job_failure_message_patterns.is_empty(),
            &format!("{field}.onJobFailureMessagePatterns"),
        );
    }
    refusals
}

fn rules(job_set: &JobSet) -> impl Iterator<Item = (String, &FailureRule)> {
    let rules = job_set.spec.failure_policy.iter().flat_map(|policy| &policy.rules);
    rules.enumerate().map(|(position, rule)| (format!("spec.failurePolicy.rules[{position}]"), rule))
}

fn of_replicated_job(job_set: &JobSet, replicated: &ReplicatedJob, field: &str) -> Vec<Refusal> {
    let mut refusals = Vec::from_iter(unless_label(&format!("{field}.groupName"), replicated.group()));
    let Some(job) = replicated.job_spec() else { return refusals };
    if job.template.spec.as_ref().is_none_or(|pod| pod.containers.is_empty()) {
        refusals.push(Refusal::required(
            format!("{field}.template.spec.template.spec.containers"),
            "at least one",
        ));
    }
    if replicated.replica_count().checked_mul(job.parallelism.unwrap_or(1)).is_none() {
        let why = format!("its product with parallelism must not exceed {}", i32::MAX);
        refusals.push(Refusal::invalid(format!("{field}.replicas"), why));
    }
    let last = |count: i32| count.max(1) - 1;
    let mut longest = child::name(job_set, replicated, last(replicated.replica_count()));
    if let (Some("Indexed"), Some(completions)) = (job.completion_mode.as_deref(), job.completions) {
        longest = format!("{longest}-{}-xxxxx", last(completions));
    }
    if longest.len() > LONGEST_NAME {
        let why =
            format!("the name is too long: {longest:?}, which is made from it, would exceed 63 characters");
        refusals.push(Refusal::invalid(format!("{field}.name"), why));
    } else {
        refusals.extend(unless_label(&format!("{field}.name"), &longest));
    }
    refusals
}

fn unknown_targets(job_set: &JobSet, targets: &[String], field: &str) -> Vec<Refusal> {
    let is_unknown = |target: &&String| job_set.replicated_job(target).is_none();
    let refuse = |target| {
        Refusal::invalid(
            format!("{field}.targetReplicatedJobs"),
            format!("{target:?} is not in spec.replicatedJobs"),
        )
    };
    targets.iter().filter(is_unknown).map(refuse).collect()
}

fn unless_label(field: &str, text: &str) -> Option<Refusal> {
    let is_label = text.len() <= LONGEST_NAME && is_dns_part(text) && text.starts_with(char::is_alphabetic);
    (!is_label).then(|| Refusal::invalid(field, format!("{text:?} must be {LABEL_RULE}")))
}

fn is_dns_part(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_end) && text.ends_with(is_end) && text.chars().all(|c| is_end(c) || c == '-')
}

fn is_manager_name(text: &str) -> bool {
    let is_path =
        |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c));
    let is_well_formed = |(domain, path): (&str, &str)| {
        domain.split('.').all(is_dns_part) && !path.is_empty() && is_path(path)
    };
    text.len() <= LONGEST_NAME && text.split_once('/').is_some_and(is_well_formed)
}

fn is_rule_name(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(char::is_alphabetic)
        && !text.ends_with([',', ':'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::super::fixtures::{edited, job_set};
    use super::*;

    fn with_rule(field: &str, value: Value) -> Value {
        let mut rule = json!({ "name": "rule", "action": "FailJobSet" });
        rule[field] = value;
        json!({ "rules": [rule] })
    }

    #[rstest]
    #[case::manager_without_a_path("/spec/managedBy", json!("a.io/"), "spec.managedBy")]
    #[case::manager_with_a_bad_domain("/spec/managedBy", json!("Bad_.com/x"), "spec.managedBy")]
    #[case::dotted_subdomain("/spec/network/subdomain", json!("a.b"), "spec.network.subdomain")]
    #[case::pod_name_too_long("/spec/replicatedJobs/0/name", json!("x".repeat(48)), "spec.replicatedJobs[0].name")]
    #[case::capital_in_a_name("/spec/replicatedJobs/1/name", json!("Workers"), "spec.replicatedJobs[1].name")]
    #[case::too_many_pods("/spec/replicatedJobs/1/replicas", json!(i32::MAX), "spec.replicatedJobs[1].replicas")]
    #[case::unknown_success_target("/spec/successPolicy/targetReplicatedJobs", json!(["x"]), "spec.successPolicy.targetReplicatedJobs")]
    #[case::unknown_rule_target("/spec/failurePolicy", with_rule("targetReplicatedJobs", json!(["x"])), "spec.failurePolicy.rules[0].targetReplicatedJobs")]
    #[case::unknown_reason("/spec/failurePolicy", with_rule("onJobFailureReasons", json!(["x"])), "spec.failurePolicy.rules[0].onJobFailureReasons")]
    #[case::bad_rule_name("/spec/failurePolicy", with_rule("name", json!("a b")), "spec.failurePolicy.rules[0].name")]
    #[case::restart_of_one_job("/spec/failurePolicy", with_rule("action", json!("RestartJob")), "spec.failurePolicy.rules[0].action")]
    #[case::message_patterns("/spec/failurePolicy", with_rule("onJobFailureMessagePatterns", json!(["x"])), "spec.failurePolicy.rules[0].onJobFailureMessagePatterns")]
    #[case::blocking_restart("/spec/failurePolicy", json!({ "restartStrategy": "BlockingRecreate" }), "spec.failurePolicy.restartStrategy")]
    #[case::volume_claims("/spec/volumeClaimPolicies", json!([{}]), "spec.volumeClaimPolicies")]
    #[case::exclusive_placement("/metadata/annotations", json!({ EXCLUSIVE_PLACEMENT: "rack" }), "metadata.annotations[")]
    fn a_refusal_names_the_field(#[case] path: &str, #[case] value: Value, #[case] field: &str) {
        let refusals = of_new(&edited(&job_set(), path, value));
        assert!(matches!(&refusals[..], [only] if only.to_string().starts_with(field)), "{refusals:?}");
    }

    #[rstest]
    #[case::manager_with_a_long_path("/spec/managedBy", json!("a.io/a/b"))]
    #[case::longest_pod_name("/spec/replicatedJobs/0/name", json!("x".repeat(47)))]
    #[case::no_replicas("/spec/replicatedJobs/0/replicas", json!(0))]
    #[case::no_dependencies("/spec/replicatedJobs/1/dependsOn", json!([]))]
    fn the_edge_of_a_rule_is_accepted(#[case] path: &str, #[case] value: Value) {
        assert_eq!(of_new(&edited(&job_set(), path, value)), []);
    }

    #[test]
    fn another_controller_may_be_asked_for_what_we_lack() {
        let foreign = edited(&job_set(), "/spec/managedBy", json!("example.com/other"));
        assert_eq!(of_new(&edited(&foreign, "/spec/volumeClaimPolicies", json!([{}]))), []);
    }
}

//! What `dependsOn` and `coordinator` must satisfy.

use batch_api::jobset::{Dependency, JobSet};

use super::child;
use crate::runtime::Refusal;

const MOST_DEPENDENCIES: usize = 5;
const LONGEST_LABEL_VALUE: usize = 63;

pub fn of_dependencies(job_set: &JobSet) -> Vec<Refusal> {
    let (all, mut refusals) = (&job_set.spec.replicated_jobs, Vec::new());
    for (position, replicated) in all.iter().enumerate().filter(|(_, it)| !it.depends_on.is_empty()) {
        let field = format!("spec.replicatedJobs[{position}].dependsOn");
        if job_set.starts_in_order() {
            refusals.push(Refusal::forbidden(&field, "cannot be combined with the startup order InOrder"));
        }
        if replicated.depends_on.len() > MOST_DEPENDENCIES {
            refusals
                .push(Refusal::new(&field, format!("Too many: must have at most {MOST_DEPENDENCIES} items")));
            continue;
        }
        for (index, Dependency { name, .. }) in replicated.depends_on.iter().enumerate() {
            let field = format!("{field}[{index}].name");
            if all[..position].iter().all(|earlier| earlier.name != *name) {
                refusals.push(Refusal::invalid(field, format!("{name:?} is not an earlier replicated job")));
            } else if replicated.depends_on[..index].iter().any(|earlier| earlier.name == *name) {
                refusals.push(Refusal::new(field, format!("Duplicate value: {name:?}")));
            }
        }
    }
    refusals
}

pub fn of_coordinator(job_set: &JobSet) -> Option<Refusal> {
    let coordinator = job_set.spec.coordinator.as_ref()?;
    let (name, field) = (&coordinator.replicated_job, "spec.coordinator.replicatedJob");
    let Some(replicated) = job_set.replicated_job(name) else {
        return Some(Refusal::invalid(field, format!("{name:?} is not in spec.replicatedJobs")));
    };
    let indexed = replicated.job_spec().filter(|job| job.completion_mode.as_deref() == Some("Indexed"));
    let Some(completions) = indexed.and_then(|job| job.completions) else {
        let why =
            format!("{name:?} must be Indexed and set completions, or its Pods have no fixed hostnames");
        return Some(Refusal::invalid(field, why));
    };
    let bounds = [
        ("jobIndex", coordinator.job_index.unwrap_or(0), "replicas", replicated.replica_count()),
        ("podIndex", coordinator.pod_index.unwrap_or(0), "completions", completions),
    ];
    if let Some((key, index, of, limit)) =
        bounds.iter().find(|(_, index, _, limit)| !(0..*limit).contains(index))
    {
        let why = format!("{index}: must be at least 0 and less than the {limit} {of} of {name:?}");
        return Some(Refusal::invalid(format!("spec.coordinator.{key}"), why));
    }
    let address =
        child::coordinator_address(job_set).filter(|address| address.len() > LONGEST_LABEL_VALUE)?;
    let why = format!("its address {address:?} becomes a label, and so must not exceed 63 characters");
    Some(Refusal::invalid("spec.coordinator", why))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::super::fixtures::{edited, in_order, job_set};
    use super::*;

    fn fields(refusals: impl IntoIterator<Item = Refusal>) -> String {
        refusals.into_iter().map(|it| it.to_string().split(':').next().unwrap().to_owned()).collect()
    }

    #[rstest]
    #[case::on_an_earlier_one(job_set(), 1, &["leader"], "")]
    #[case::on_a_later_one(job_set(), 0, &["workers"], "spec.replicatedJobs[0].dependsOn[0].name")]
    #[case::on_itself(job_set(), 1, &["workers"], "spec.replicatedJobs[1].dependsOn[0].name")]
    #[case::on_an_unknown_one(job_set(), 1, &["leader", "x"], "spec.replicatedJobs[1].dependsOn[1].name")]
    #[case::twice(job_set(), 1, &["leader"; 2], "spec.replicatedJobs[1].dependsOn[1].name")]
    #[case::on_six(job_set(), 1, &["leader"; 6], "spec.replicatedJobs[1].dependsOn")]
    #[case::beside_in_order(in_order(), 1, &["leader"], "spec.replicatedJobs[1].dependsOn")]
    fn a_dependency_is_on_an_earlier_replicated_job(
        #[case] job_set: JobSet,
        #[case] position: usize,
        #[case] names: &[&str],
        #[case] refused: &str,
    ) {
        let dependencies = names.iter().map(|name| json!({ "name": name, "status": "Ready" })).collect();
        let job_set = edited(&job_set, &format!("/spec/replicatedJobs/{position}/dependsOn"), dependencies);
        assert_eq!(fields(of_dependencies(&job_set)), refused);
    }

    #[rstest]
    #[case::the_last_pod("/spec/coordinator/podIndex", json!(1), "")]
    #[case::unknown("/spec/coordinator/replicatedJob", json!("x"), "spec.coordinator.replicatedJob")]
    #[case::past_the_last_job("/spec/coordinator/jobIndex", json!(2), "spec.coordinator.jobIndex")]
    #[case::negative("/spec/coordinator/jobIndex", json!(-1), "spec.coordinator.jobIndex")]
    #[case::past_the_last_pod("/spec/coordinator/podIndex", json!(2), "spec.coordinator.podIndex")]
    #[case::no_completions(
        "/spec/replicatedJobs/1/template/spec/completions",
        Value::Null,
        "spec.coordinator.replicatedJob"
    )]
    #[case::longest_address("/spec/network/subdomain", json!("x".repeat(45)), "")]
    #[case::address_too_long("/spec/network/subdomain", json!("x".repeat(46)), "spec.coordinator")]
    fn the_coordinator_is_a_pod_with_a_hostname(
        #[case] path: &str,
        #[case] value: Value,
        #[case] refused: &str,
    ) {
        let job_set =
            edited(&job_set(), "/spec/coordinator", json!({ "replicatedJob": "workers", "jobIndex": 1 }));
        assert_eq!(fields(of_coordinator(&edited(&job_set, path, value))), refused);
    }
}

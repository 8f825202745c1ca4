//! The policies of a Job that decide how its Pods are replaced, and when it ends.

use k8s_openapi::api::batch::v1::{
    JobSpec, PodFailurePolicy, PodFailurePolicyOnPodConditionsPattern, PodFailurePolicyRule, SuccessPolicy,
    SuccessPolicyRule,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use objects::kueue::ConditionType::Finished;

use crate::prelude::*;

fn indexed(spec: &mut JobSpec) {
    spec.completion_mode = Some("Indexed".to_owned());
}

fn first_success_suffices(spec: &mut JobSpec) {
    indexed(spec);
    // Else, after a conflict, the Job controller counts the Pod that it has deleted as a failure.
    (spec.backoff_limit, spec.pod_replacement_policy) = (Some(6), Some("Failed".to_owned()));
    let rule = SuccessPolicyRule { succeeded_count: Some(1), succeeded_indexes: None };
    spec.success_policy = Some(SuccessPolicy { rules: vec![rule] });
}

fn no_index_may_fail(spec: &mut JobSpec) {
    indexed(spec);
    (spec.backoff_limit, spec.backoff_limit_per_index, spec.max_failed_indexes) = (None, Some(0), Some(0));
}

fn any_failure_is_fatal(spec: &mut JobSpec) {
    let unready = PodFailurePolicyOnPodConditionsPattern {
        type_: "Ready".to_owned(),
        status: Some("False".to_owned()),
    };
    let rule = PodFailurePolicyRule {
        action: "FailJob".to_owned(),
        on_exit_codes: None,
        on_pod_conditions: Some(vec![unready]),
    };
    (spec.backoff_limit, spec.pod_replacement_policy) = (Some(6), Some("Failed".to_owned()));
    spec.pod_failure_policy = Some(PodFailurePolicy { rules: vec![rule] });
}

fn own_selector(spec: &mut JobSpec) {
    let labels = Some([("app".to_owned(), "train".to_owned())].into());
    spec.template.metadata.get_or_insert_default().labels.clone_from(&labels);
    spec.selector = Some(LabelSelector { match_labels: labels, match_expressions: None });
    spec.manual_selector = Some(true);
}

/// One Pod of two decides the Job's outcome. The Workload finishes with it, and only once the other Pod has stopped.
#[rstest]
#[case::success_policy(first_success_suffices, Reason::Succeeded)]
#[case::limit_per_index(no_index_may_fail, Reason::Failed)]
#[case::pod_failure_policy(any_failure_is_fatal, Reason::Failed)]
#[case::manual_selector(own_selector, Reason::Failed)]
#[test_attr(scenario(proves = ["ADM-36"]))]
async fn job_that_ends_early_holds_quota_for_its_last_pod(
    cx: Scenario,
    #[case] policy: fn(&mut JobSpec),
    #[case] outcome: Reason,
) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let job = cx.manager.start(Kind::Job.build("train").pods(2).job_spec(policy).queue(&queue)).await?;
    let pods = job.pods().at_least(2, active()).await?;
    pods[1].linger().await?;

    if outcome == Reason::Succeeded {
        pods[0].succeed().await?
    } else {
        pods[0].fail().await?
    }

    job.eventually(is_true("SuccessCriteriaMet").or(is_true("FailureTarget"))).await?;
    pods[1].eventually(terminating()).await?;
    cx.manager.await_job_controller(Kind::Job).await?;
    job.workload().always(lacks(Finished)).await?;
    pods[1].fail().await?;
    job.workload().eventually(true_because(Finished, outcome)).await?;
    Ok(())
}

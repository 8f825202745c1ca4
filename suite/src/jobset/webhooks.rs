//! Defaults, and what is refused.

use k8s_openapi::api::core::v1::{
    Affinity, NodeAffinity, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, PodSpec,
};
use objects::jobset::{
    FailureAction, FailurePolicy, FailureRule, JobSet, JobSetSpec, Network, Operator, SuccessPolicy,
};
use serde_json::json;

use super::support::{Directive, create, train};
use crate::prelude::*;

fn with_rules(rules: &[FailureRule]) -> Draft {
    let restarting =
        |rule: &FailureRule| FailureRule { action: Some(FailureAction::RestartJobSet), ..rule.clone() };
    let policy = FailurePolicy { rules: rules.iter().map(restarting).collect(), ..FailurePolicy::default() };
    train(&[("workers", 1, 1)]).job_set_spec(|spec| spec.failure_policy = Some(policy))
}

/// Fields that are left out have their defaults in the reply.
#[rstest]
#[test_attr(scenario(proves = ["JS-01"]))]
async fn omitted_fields_are_defaulted(cx: Scenario) -> Result {
    let bare = train(&[("workers", 1, 1)]).pod_spec(|pod| pod.restart_policy = None);
    let set = create(&cx, bare.job_set_spec(|spec| spec.replicated_jobs[0].replicas = None)).await?;

    let mut spec = set.reply().spec.clone();
    let workers = spec.replicated_jobs.remove(0);
    let job = workers.job_spec().cloned().unwrap_or_default();
    let of_workers = json!({
        "replicas": workers.replicas,
        "groupName": workers.group_name,
        "completionMode": job.completion_mode,
        "restartPolicy": job.template.spec.and_then(|pod| pod.restart_policy),
    });
    assert_snapshot!(yaml(&json!({ "spec": spec, "workers": of_workers })), @r"
    spec:
      network:
        enableDNSHostnames: true
        publishNotReadyAddresses: true
      startupPolicy:
        startupPolicyOrder: AnyOrder
      successPolicy:
        operator: All
    workers:
      completionMode: Indexed
      groupName: default
      replicas: 1
      restartPolicy: OnFailure
    ");
    Ok(())
}

/// A failure rule without a name is named after its position.
#[rstest]
#[test_attr(scenario(proves = ["JS-01"]))]
async fn unnamed_failure_rules_are_numbered(cx: Scenario) -> Result {
    let rules = ["", "mine", ""].map(|name| FailureRule { name: name.into(), ..FailureRule::default() });
    let reply = cx.manager.dry_run(with_rules(&rules)).await?;

    let names = |job: &AnyJob| -> Vec<_> {
        let policy = job.typed::<JobSet>().and_then(|set| set.spec.failure_policy);
        policy.into_iter().flat_map(|it| it.rules).map(|it| it.name).collect()
    };
    reply.should(has(
        "rule names",
        names,
        ["failurePolicyRule0", "mine", "failurePolicyRule2"].map(String::from).into(),
    ))?;
    Ok(())
}

/// A JobSet that could not run as asked is refused, and the refusal says what is wrong.
#[rstest]
#[test_attr(scenario(proves = ["JS-02"]))]
async fn unrunnable_job_set_is_refused(cx: Scenario) -> Result {
    let twins = train(&[("twin", 1, 1), ("twin", 1, 1)]);
    cx.manager.dry_run(twins).await.refused_for("Duplicate value")?;

    let policy = SuccessPolicy {
        operator: Some(Operator::All),
        target_replicated_jobs: vec!["absent".into()],
        ..SuccessPolicy::default()
    };
    let success = train(&[("workers", 1, 1)]).job_set_spec(|spec| spec.success_policy = Some(policy));
    cx.manager.dry_run(success).await.refused_for("absent")?;

    let rule = FailureRule { target_replicated_jobs: vec!["absent".into()], ..FailureRule::default() };
    cx.manager.dry_run(with_rules(&[rule])).await.refused_for("absent")?;

    let rule = FailureRule { on_job_failure_reasons: vec!["BadLuck".into()], ..FailureRule::default() };
    cx.manager.dry_run(with_rules(&[rule])).await.refused_for("BadLuck")?;

    let network = Network { subdomain: Some("a.b".into()), ..Network::default() };
    let dotted = train(&[("workers", 1, 1)]).job_set_spec(|spec| spec.network = Some(network));
    cx.manager.dry_run(dotted).await.refused_for("subdomain")?;
    Ok(())
}

/// The name must leave room for the hostnames of the Pods, where they have any.
#[rstest]
#[test_attr(scenario(proves = ["JS-02"]))]
async fn name_must_leave_room_for_pod_names(cx: Scenario) -> Result {
    let longest = 63 - "-workers-0-0-xxxxx".len();
    let of_length = |length| Kind::JobSet.build(&"n".repeat(length));

    cx.manager.dry_run(of_length(longest)).await?;
    cx.manager.dry_run(of_length(longest + 1)).await.refused_for("63 characters")?;
    cx.manager.dry_run(of_length(longest).pods(11)).await.refused_for("63 characters")?;
    cx.manager
        .dry_run(of_length(longest + 1).job_spec(|job| job.completion_mode = Some("NonIndexed".into())))
        .await?;
    Ok(())
}

/// Each directive may change if the JobSet is suspended before or after the update, and not otherwise.
#[rstest]
#[test_attr(scenario(proves = ["JS-07"]))]
async fn directives_change_only_around_a_suspension(cx: Scenario) -> Result {
    let running = create(&cx, Kind::JobSet.build("running")).await?;
    let suspended = create(&cx, Kind::JobSet.build("suspended").suspend(true)).await?;

    for directive in Directive::ALL {
        let change = |suspend| {
            move |set: &mut JobSet| {
                set.spec.suspend = Some(suspend);
                directive.add("example.com/added", set.spec.replicated_jobs[0].pod_template_mut());
            }
        };
        suspended.dry_edit(change(true)).await?;
        suspended.dry_edit(change(false)).await?;
        running.dry_edit(change(true)).await?;
        running.dry_edit(change(false)).await.refused_for("spec.replicatedJobs")?;
    }
    Ok(())
}

/// Even while it is suspended, nothing else about the Jobs changes, nor the success policy, nor the network.
#[rstest]
#[test_attr(scenario(proves = ["JS-07"]))]
async fn the_rest_of_the_spec_is_frozen(cx: Scenario) -> Result {
    fn pod(spec: &mut JobSetSpec) -> &mut PodSpec {
        spec.replicated_jobs[0].pod_template_mut().spec.get_or_insert_default()
    }
    let set = create(&cx, train(&[("workers", 1, 1)]).suspend(true)).await?;
    let edit = async |change: fn(&mut JobSetSpec)| set.dry_edit(|set| change(&mut set.spec)).await;

    edit(|spec| pod(spec).affinity = Some(node_affinity())).await.refused_for("spec.replicatedJobs")?;
    edit(|spec| pod(spec).containers[0].image = Some("other".into()))
        .await
        .refused_for("spec.replicatedJobs")?;
    edit(|spec| spec.replicated_jobs[0].replicas = Some(2)).await.refused_for("spec.replicatedJobs")?;
    edit(|spec| spec.success_policy.get_or_insert_default().operator = Some(Operator::Any))
        .await
        .refused_for("spec.successPolicy")?;
    edit(|spec| spec.network.get_or_insert_default().subdomain = Some("other".into()))
        .await
        .refused_for("spec.network")?;
    Ok(())
}

fn node_affinity() -> Affinity {
    let has_a_zone = NodeSelectorRequirement { key: ZONE.0.into(), operator: "Exists".into(), values: None };
    let term = NodeSelectorTerm { match_expressions: Some(vec![has_a_zone]), match_fields: None };
    let nodes = NodeAffinity {
        required_during_scheduling_ignored_during_execution: Some(NodeSelector {
            node_selector_terms: vec![term],
        }),
        ..NodeAffinity::default()
    };
    Affinity { node_affinity: Some(nodes), ..Affinity::default() }
}

#[rstest]
#[test_attr(scenario(proves = ["STR-38"]))]
async fn negative_replicas_are_refused(cx: Scenario) -> Result {
    cx.manager.dry_run(train(&[("workers", -1, 1)])).await.refused_for("replicas")?;
    Ok(())
}

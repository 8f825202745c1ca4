//! The API server's rule for a Pod: while it is gated, where it may run can only narrow.
//!
//! These Pods are in no queue, and dry runs let one of them serve many updates.

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PodAntiAffinity, PodSchedulingGate, PodSpec,
    TopologySpreadConstraint,
};

use super::directives::{
    Directives, node_affinity, pod_spec, prefer, require, requirement, same_host, select, set_pod_affinity,
    strings, term, terms,
};
use crate::prelude::*;

const SELECTOR: &str = "spec.nodeSelector";
const TERMS: &str = "nodeSelectorTerms";
const FROZEN: &str = "pod updates may not change fields";

fn gated_pod(name: &str) -> Draft {
    Kind::Pod.build(name).gate(OWN_GATE)
}

/// The answer to an update of the Pod's spec.
async fn update(pod: &Handle<AnyJob>, change: impl Fn(&mut PodSpec)) -> Step<AnyJob> {
    pod.dry_edit(pod_spec(change)).await
}

fn expressions(spec: &mut PodSpec, term: usize) -> &mut Vec<NodeSelectorRequirement> {
    terms(spec)[term].match_expressions.get_or_insert_default()
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-01"]))]
async fn gated_pod_may_only_gain_selector_keys(cx: Scenario) -> Result {
    let bare = cx.manager.create(gated_pod("bare")).await?;
    update(&bare, |spec| select(spec, POOL)).await?.should(selects(POOL))?;

    let pod = cx.manager.create(gated_pod("choosy").node_selector(POOL).node_selector(TIER)).await?;
    let narrowed = update(&pod, |spec| select(spec, ZONE)).await?;
    assert_snapshot!(yaml(&Directives::of_each(&narrowed)[0].node_selector), @r"
    batch-conformance/pool: a
    batch-conformance/tier: a
    batch-conformance/zone: a
    ");
    update(&pod, |spec| select(spec, (POOL.0, "b"))).await.refused_for(SELECTOR)?;
    update(&pod, |spec| spec.node_selector = Some(strings(&[POOL]))).await.refused_for(SELECTOR)?;
    update(&pod, |spec| spec.node_selector = None).await.refused_for(SELECTOR)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-02"]))]
async fn gated_pod_without_terms_may_get_any(cx: Scenario) -> Result {
    let without_affinity = gated_pod("bare");
    let with_preferences = gated_pod("mild").pod_spec(|spec| prefer(spec, &[TIER]));
    for draft in [without_affinity, with_preferences] {
        let pod = cx.manager.create(draft).await?;
        update(&pod, |spec| require(spec, vec![term(&[POOL])])).await?;
        update(&pod, |spec| require(spec, vec![term(&[POOL]), term(&[ZONE]), term(&[TIER])])).await?;
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-03"]))]
async fn terms_of_a_gated_pod_may_only_be_appended_to(cx: Scenario) -> Result {
    let pod = gated_pod("choosy").pod_spec(|spec| {
        require(spec, vec![term(&[POOL]), term(&[ZONE]), NodeSelectorTerm::default()]);
        expressions(spec, 0).push(requirement("size", &["s", "m"]));
    });
    let pod = cx.manager.create(pod).await?;
    let more = || requirement("rack", &["1"]);

    update(&pod, |spec| expressions(spec, 0).push(more())).await?;
    update(&pod, |spec| expressions(spec, 1).push(more())).await?;
    update(&pod, |spec| terms(spec)[1].match_fields = Some(vec![requirement("metadata.name", &["n"])]))
        .await?;

    update(&pod, |spec| expressions(spec, 0)[1] = requirement("size", &["s"])).await.refused_for(TERMS)?;
    update(&pod, |spec| expressions(spec, 0).truncate(1)).await.refused_for(TERMS)?;
    update(&pod, |spec| expressions(spec, 0).insert(0, more())).await.refused_for(TERMS)?;
    // An empty term matches no node, so filling it would widen.
    update(&pod, |spec| expressions(spec, 2).push(more())).await.refused_for(TERMS)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-04"]))]
async fn list_of_terms_of_a_gated_pod_is_frozen(cx: Scenario) -> Result {
    let pod = gated_pod("choosy").pod_spec(|spec| require(spec, vec![term(&[POOL]), term(&[ZONE])]));
    let pod = cx.manager.create(pod).await?;

    update(&pod, |spec| terms(spec).push(term(&[TIER]))).await.refused_for(TERMS)?;
    update(&pod, |spec| terms(spec).truncate(1)).await.refused_for(TERMS)?;
    update(&pod, |spec| terms(spec).reverse()).await.refused_for(TERMS)?;
    update(&pod, |spec| spec.affinity = None).await.refused_for(TERMS)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-05"]))]
async fn gated_pod_may_change_preferences_but_no_other_placement(cx: Scenario) -> Result {
    let pod = cx.manager.create(gated_pod("mild").pod_spec(|spec| prefer(spec, &[POOL]))).await?;
    update(&pod, |spec| prefer(spec, &[POOL, ZONE])).await?;
    update(&pod, |spec| prefer(spec, &[ZONE])).await?;
    update(&pod, |spec| node_affinity(spec).preferred_during_scheduling_ignored_during_execution = None)
        .await?;

    let apart = PodAntiAffinity {
        required_during_scheduling_ignored_during_execution: Some(same_host()),
        ..PodAntiAffinity::default()
    };
    let spread = TopologySpreadConstraint {
        max_skew: 1,
        topology_key: ZONE.0.to_owned(),
        when_unsatisfiable: "DoNotSchedule".to_owned(),
        ..TopologySpreadConstraint::default()
    };
    update(&pod, set_pod_affinity).await.refused_for(FROZEN)?;
    update(&pod, |spec| spec.affinity.get_or_insert_default().pod_anti_affinity = Some(apart.clone()))
        .await
        .refused_for(FROZEN)?;
    update(&pod, |spec| spec.topology_spread_constraints = Some(vec![spread.clone()]))
        .await
        .refused_for(FROZEN)?;
    update(&pod, |spec| spec.scheduler_name = Some("other".to_owned())).await.refused_for(FROZEN)?;
    update(&pod, |spec| spec.node_name = Some("node".to_owned())).await.refused_for(FROZEN)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-06"]))]
async fn narrowing_ends_with_the_last_gate(cx: Scenario) -> Result {
    let pod = cx.manager.create(gated_pod("leaving")).await?;
    let narrow_and_ungate = |spec: &mut PodSpec| {
        select(spec, POOL);
        require(spec, vec![term(&[ZONE])]);
        spec.scheduling_gates = None;
    };
    pod.edit(pod_spec(narrow_and_ungate)).await?.should(selects(POOL))?;

    update(&pod, |spec| select(spec, TIER)).await.refused_for(FROZEN)?;
    update(&pod, |spec| expressions(spec, 0).push(requirement("rack", &["1"]))).await.refused_for(FROZEN)?;
    update(&pod, |spec| prefer(spec, &[TIER])).await.refused_for(FROZEN)?;
    Ok(())
}

#[rstest]
#[case::gated(gated_pod("pod"))]
#[case::ungated(Kind::Pod.build("pod"))]
#[test_attr(scenario(proves = ["DIR-07"]))]
async fn pod_may_gain_tolerations_but_no_gates(cx: Scenario, #[case] pod: Draft) -> Result {
    let pod = cx.manager.create(pod.toleration("own")).await?;
    let gate = PodSchedulingGate { name: "example.com/late".to_owned() };

    update(&pod, |spec| spec.tolerations.get_or_insert_default().push(toleration("more"))).await?;
    update(&pod, |spec| spec.tolerations.get_or_insert_default().retain(|it| *it != toleration("own")))
        .await
        .refused_for("spec.tolerations")?;
    update(&pod, |spec| spec.scheduling_gates.get_or_insert_default().push(gate.clone()))
        .await
        .refused_for("spec.schedulingGates")?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-07"]))]
async fn gated_pod_cannot_be_bound(cx: Scenario) -> Result {
    let pod = cx.manager.create(gated_pod("held")).await?.cast::<Pod>();
    pod.is(false_because("PodScheduled", "SchedulingGated")).await?;

    match pod.bind().await {
        Err(Stop::Refused { message, .. }) if message.contains("schedulingGates") => Ok(()),
        Err(other) => Err(other)?,
        Ok(()) => Err(Stop::mismatch("Binding a gated Pod got another answer", "refused", "accepted"))?,
    }
}

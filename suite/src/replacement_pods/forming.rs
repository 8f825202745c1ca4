//! How Pods become a group, and the group a Workload.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::EnvVar;
use objects::kueue::ConditionType::WaitingForReplacementPods;
use objects::kueue::names::{
    IS_GROUP_WORKLOAD_ANNOTATION, POD_GROUP_NAME_LABEL as NAME, POD_GROUP_TOTAL_COUNT_ANNOTATION as COUNT,
    RETRIABLE_IN_GROUP_ANNOTATION as RETRIABLE,
};

use super::{bigger, group_contract, group_shape, role_of, unretriable};
use crate::prelude::*;

/// Exactly these Pods own it, none as its controller.
fn has_members(pods: &[&str]) -> Expect<Workload> {
    let owners = |workload: &Workload| {
        let describe = |owner: &k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference| {
            let role = if owner.controller == Some(true) { "controller " } else { "" };
            format!("{role}{} {}", owner.kind, owner.name)
        };
        let mut owners: Vec<_> = workload.metadata.owner_references.iter().flatten().map(describe).collect();
        owners.sort();
        owners
    };
    has("owners", owners, pods.iter().map(|name| format!("Pod {name}")).collect())
}

/// A group needs both a legal name and a positive count, and the refusal names the one at fault.
#[rstest]
#[case::name_without_count(Some("train"), None, COUNT)]
#[case::count_without_name(None, Some("2"), NAME)]
#[case::count_is_zero(Some("train"), Some("0"), COUNT)]
#[case::count_is_negative(Some("train"), Some("-1"), COUNT)]
#[case::count_is_no_number(Some("train"), Some("two"), COUNT)]
#[case::name_is_no_subdomain(Some("Bad_Name"), Some("2"), NAME)]
#[test_attr(scenario(proves = ["RPL-04"]))]
async fn invalid_group_is_refused(
    cx: Scenario,
    #[case] name: Option<&str>,
    #[case] count: Option<&str>,
    #[case] at_fault: &str,
) -> Result {
    let pod = Kind::Pod.build("a").queue("main").edit(|pod| pod.set_label(NAME, name));
    let pod = if let Some(count) = count { pod.annotation(COUNT, count) } else { pod };

    cx.manager.dry_run(pod).await.refused_for(at_fault)?;
    Ok(())
}

/// A Pod can neither move to another group nor take back that its group is unretriable.
#[rstest]
#[test_attr(scenario(proves = ["RPL-04"]))]
async fn group_name_and_unretriable_mark_are_final(cx: Scenario) -> Result {
    let pod = cx.manager.create(unretriable(cx.manager.pod_group("a.b", 2, "main").draft(0))).await?;
    let set_retriable = |value: Option<&'static str>| {
        move |pod: &mut AnyJob| {
            let annotations = pod.meta_mut().annotations.get_or_insert_default();
            annotations.remove(RETRIABLE);
            annotations.extend(value.map(|value| (RETRIABLE.to_owned(), value.to_owned())));
        }
    };

    pod.dry_edit(|pod| pod.set_label("other", Some("label"))).await?;
    pod.dry_edit(|pod| pod.set_label(NAME, Some("other"))).await.refused_for(NAME)?;
    pod.dry_edit(set_retriable(Some("true"))).await.refused_for(RETRIABLE)?;
    pod.dry_edit(set_retriable(None)).await.refused_for(RETRIABLE)?;
    Ok(())
}

/// The group gets its Workload with its last Pod. A deleted Pod and a namesake elsewhere do not count.
#[rstest]
#[test_attr(scenario(proves = ["RPL-05"]))]
async fn incomplete_group_has_no_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue);
    group.on(&cx.manager.other_namespace("decoy")).add(9).await?;
    let deleted = group.add(0).await?;
    deleted.hold().await?;
    deleted.delete().await?;
    deleted.eventually(super::released()).await?;

    group.add(1).await?;

    cx.manager.await_job_controller(Kind::Pod).await?;
    group.pods().never(ungated()).await?;
    assert_snapshot!(group.pod(1).get().await?.shape(), @r"
    annotations:
      pod-group-total-count: '2'
      role-hash: '[role]'
    finalizers:
    - kueue.x-k8s.io/managed
    gates:
    - kueue.x-k8s.io/admission
    labels:
      managed: 'true'
      pod-group-name: train
      queue-name: main
    ");
    deleted.release().await?;
    deleted.gone().await?;
    group.add(2).await?;
    group.workload().eventually(admitted()).await?;
    group.workload().always(has_members(&["train-1", "train-2"])).await?;
    Ok(())
}

/// Pods that disagree about their group get no Workload until the odd one is replaced.
#[rstest]
#[case::on_the_count(|pod: Draft| pod.annotation(COUNT, "3"))]
#[case::on_the_queue(|pod: Draft| pod.queue("other"))]
#[test_attr(scenario(proves = ["RPL-05"]))]
async fn disagreeing_group_has_no_workload(cx: Scenario, #[case] dissent: fn(Draft) -> Draft) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(1, dissent).create().await?;

    cx.manager.await_job_controller(Kind::Pod).await?;
    group.pods().never(ungated()).await?;

    group.pod(1).delete().await?;
    group.pod(1).gone().await?;
    group.add(2).await?;
    group.workload().eventually(admitted()).await?;
    group.workload().always(has_members(&["train-0", "train-2"])).await?;
    Ok(())
}

/// A group that has a Pod too many before it gets its Workload is admitted with its total count.
#[rstest]
#[test_attr(scenario(proves = ["RPL-08"]))]
async fn youngest_pod_of_an_overfull_group_is_deleted(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let creation = cx.manager.block(Write::create(Resource::Workload)).await?;
    let group = cx.manager.pod_group("train", 2, &queue).create().await?;
    cx.next_second().await;
    let youngest = group.add(2).await?;

    creation.release().await?;

    youngest.gone().await?;
    youngest.always(gated()).await?;
    group.pods().eventually(count(2).and(each(ungated()))).await?;
    let created = group.workload().first(exists()).await?;
    created.should(has_members(&["train-0", "train-1"]))?;
    assert_snapshot!(group_shape(&created), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod train-0
    - Pod train-1
    podSets:
      role-0:
        count: 2
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    Ok(())
}

/// A complete group has one Workload, which all its Pods own, and they are ungated together.
#[rstest]
#[test_attr(scenario(proves = ["RPL-06"]))]
async fn complete_group_is_admitted_as_one_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 3, &queue).create().await?;
    group.workload().eventually(waiting()).await?;
    group.pods().never(ungated()).await?;

    queue.set_millicpu(0, 3).await?;

    group.pods().eventually(each(ungated())).await?;
    group.await_controller(0).await?;
    let workload = group.workload().is(has_annotation(IS_GROUP_WORKLOAD_ANNOTATION, "true")).await?;
    assert_snapshot!(group_contract(&workload), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 3
        flavors:
          cpu: main
        name: role-0
        resourceUsage:
          cpu: 3m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    let created = group.workload().first(exists()).await?;
    created.should(has_members(&["train-0", "train-1", "train-2"]))?;
    assert_snapshot!(group_shape(&created), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod train-0
    - Pod train-1
    - Pod train-2
    podSets:
      role-0:
        count: 3
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    group.workload().always(lacks(WaitingForReplacementPods)).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

pub(super) fn other_image(pod: Draft) -> Draft {
    pod.pod_spec(|spec| spec.containers[0].image = Some("localhost/other".to_owned()))
}

fn other_arguments_and_environment(pod: Draft) -> Draft {
    pod.pod_spec(|spec| {
        spec.containers[0].args = Some(vec!["--rank=1".to_owned()]);
        spec.containers[0].env = Some(vec![EnvVar { name: "RANK".to_owned(), ..EnvVar::default() }]);
    })
}

/// What a Pod needs decides its role. What it runs, and how it is labelled, do not.
#[rstest]
#[test_attr(scenario(proves = ["RPL-07"]))]
async fn each_role_is_one_pod_set(cx: Scenario) -> Result {
    let group = (cx.manager.pod_group("train", 7, "main"))
        .member(1, |pod| pod.label("rank", "1"))
        .member(2, other_image)
        .member(3, other_arguments_and_environment)
        .member(4, bigger)
        .member(5, |pod| pod.node_selector(ZONE))
        .member(6, |pod| pod.toleration("spot"))
        .create()
        .await?;

    let roles: Vec<_> = group.pods().get().await?.iter().map(role_of).collect();
    let first_alike: Vec<_> =
        roles.iter().filter_map(|role| roles.iter().position(|it| it == role)).collect();
    first_alike.should(has("the first Pod of each Pod's role", Vec::clone, vec![0, 0, 0, 0, 4, 5, 6]))?;

    let counts = [(0, 4), (4, 1), (5, 1), (6, 1)].map(|(pod, count)| (roles[pod].clone(), Some(count)));
    let pod_sets = |it: &Workload| it.spec.pod_sets.iter().map(|set| (set.name.clone(), set.count)).collect();
    let workload = group.workload().eventually(has("pod sets", pod_sets, BTreeMap::from(counts))).await?;
    assert_snapshot!(group_shape(&workload), @r"
    annotations:
      is-group-workload: 'true'
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    owners:
    - Pod train-0
    - Pod train-1
    - Pod train-2
    - Pod train-3
    - Pod train-4
    - Pod train-5
    - Pod train-6
    podSets:
      role-0:
        count: 1
        nodeSelector:
          batch-conformance/zone: a
        requests:
        - cpu: 1m
      role-1:
        count: 1
        requests:
        - cpu: 1m
        tolerations:
        - spot
      role-2:
        count: 1
        requests:
        - cpu: 2m
      role-3:
        count: 4
        requests:
        - cpu: 1m
    priority: 0
    queueName: main
    ");
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-58"], needs = [Pods]))]
async fn waiting_group_moves_once_all_its_pods_have(cx: Scenario) -> Result {
    let full = cx.manager.queue().named("full").millicpu(0).create().await?;
    let free = cx.manager.queue().named("free").create().await?;
    let group = cx.manager.pod_group("train", 2, &full).create().await?;
    group.workload().eventually(waiting()).await?;

    group.pod(0).set_label(names::QUEUE_NAME_LABEL, free.as_ref()).await?;
    cx.manager.await_job_controller(Kind::Pod).await?;
    group
        .workload()
        .always(has("queueName", |it: &Workload| it.spec.queue_name.clone(), "full".into()))
        .await?;
    group.pod(1).set_label(names::QUEUE_NAME_LABEL, free.as_ref()).await?;

    group.pods().at_least(2, ungated()).await?;
    Ok(())
}

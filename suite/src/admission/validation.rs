//! Queues, flavors and Workloads that make no sense are refused, at creation and in an update.

use objects::kueue::{
    ClusterQueue, ClusterQueueSpec, PodSet, ReclaimablePod, ResourceFlavorSpec, ResourceQuota, WorkloadSpec,
};
use objects::kueue::{ResourceFlavor, ResourceGroup};
use objects::quantity::Amount;

use crate::prelude::*;

fn group(spec: &mut ClusterQueueSpec) -> &mut ResourceGroup {
    &mut spec.resource_groups[0]
}

fn second_group(spec: &mut ClusterQueueSpec, resource: &str, flavor: Option<&str>) {
    let mut second = group(spec).clone();
    second.covered_resources = vec![resource.to_owned()];
    second.flavors[0].resources = vec![ResourceQuota::new(resource, Amount::units(1))];
    if let Some(flavor) = flavor {
        flavor.clone_into(&mut second.flavors[0].name);
    }
    spec.resource_groups.push(second);
}

type QueueEdit = fn(&mut ClusterQueueSpec);

#[rstest]
#[case::negative_quota(|spec: &mut ClusterQueueSpec| group(spec).flavors[0].resources[0].nominal_quota = Some(Amount::units(-1)), "nominalQuota")]
#[case::quota_for_another_resource(|spec: &mut ClusterQueueSpec| "memory".clone_into(&mut group(spec).flavors[0].resources[0].name), "resources")]
#[case::resource_without_quota(|spec: &mut ClusterQueueSpec| group(spec).covered_resources.push("memory".to_owned()), "resourceGroups")]
#[case::resource_in_two_groups(|spec: &mut ClusterQueueSpec| second_group(spec, "cpu", Some("second")), "coveredResources")]
#[case::flavor_in_two_groups(|spec: &mut ClusterQueueSpec| second_group(spec, "memory", None), "flavors")]
#[case::illegal_resource(|spec: &mut ClusterQueueSpec| second_group(spec, "not a name", Some("second")), "coveredResources")]
#[case::illegal_selector(
    |spec: &mut ClusterQueueSpec| spec.namespace_selector.get_or_insert_default().match_labels = Some([("not a key".to_owned(), String::new())].into()),
    "namespaceSelector"
)]
#[case::check_on_an_unlisted_flavor(|spec: &mut ClusterQueueSpec| spec.add_check("check", vec!["unlisted".to_owned()]), "onFlavors")]
#[test_attr(scenario(proves = ["ADM-35"]))]
async fn invalid_cluster_queue_is_refused(
    cx: Scenario,
    #[case] spoil: QueueEdit,
    #[case] field: &str,
) -> Result {
    let queue = cx.manager.queue().create().await?;
    let mut spec = queue.cluster_queue.reply().spec.clone();
    spoil(&mut spec);

    cx.manager.dry_run(ClusterQueue::new(&cx.manager.unique("invalid"), spec)).await.refused_for(field)?;
    queue.cluster_queue.dry_edit(|queue| spoil(&mut queue.spec)).await.refused_for(field)?;
    Ok(())
}

#[rstest]
#[case::illegal_label(|spec: &mut ResourceFlavorSpec| drop(spec.node_labels.insert("pool".to_owned(), "not a value".to_owned())), "nodeLabels")]
#[case::illegal_taint(|spec: &mut ResourceFlavorSpec| "not a key".clone_into(&mut spec.node_taints[0].key), "nodeTaints")]
#[case::illegal_taint_value(|spec: &mut ResourceFlavorSpec| spec.node_taints[0].value = Some("not a value".to_owned()), "nodeTaints")]
#[case::repeated_taint(|spec: &mut ResourceFlavorSpec| spec.node_taints.push(spec.node_taints[0].clone()), "nodeTaints")]
#[case::illegal_toleration(|spec: &mut ResourceFlavorSpec| spec.tolerations.push(toleration("not a key")), "tolerations")]
#[test_attr(scenario(proves = ["ADM-35"]))]
async fn invalid_flavor_is_refused(
    cx: Scenario,
    #[case] spoil: fn(&mut ResourceFlavorSpec),
    #[case] field: &str,
) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("main").taint("spot")).create().await?;
    let mut spec = queue.flavors[0].reply().spec.clone();
    spoil(&mut spec);

    cx.manager.dry_run(ResourceFlavor::new(&cx.manager.unique("invalid"), spec)).await.refused_for(field)?;
    queue.flavors[0].dry_edit(|flavor| spoil(&mut flavor.spec)).await.refused_for(field)?;
    Ok(())
}

#[rstest]
#[case::negative_count(-1, "cpu", 1, "count")]
#[case::negative_request(1, "cpu", -1, "requests")]
#[case::request_for_pods(1, "pods", 1, "requests")]
#[test_attr(scenario(proves = ["ADM-35"]))]
async fn invalid_workload_is_refused(
    cx: Scenario,
    #[case] count: i32,
    #[case] resource: &str,
    #[case] amount: i64,
    #[case] field: &str,
) -> Result {
    let template = Kind::Job.build("a").request(resource, Amount::units(amount)).job().templates().remove(0);
    let pod_sets = vec![PodSet::new(names::MAIN_POD_SET, count, template)];
    let spec = WorkloadSpec { pod_sets, queue_name: "nowhere".to_owned(), ..WorkloadSpec::default() };

    cx.manager.dry_run(Workload::new("invalid", spec)).await.refused_for(field)?;
    Ok(())
}

fn spare(workload: &mut Workload, pod_set: &str, count: i32) {
    let pods = ReclaimablePod { name: pod_set.to_owned(), count: Some(count), ..ReclaimablePod::default() };
    workload.status_mut().reclaimable_pods = vec![pods];
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-20"]))]
async fn status_that_contradicts_the_pod_sets_is_refused(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let workload = cx.manager.start(Kind::Job.build("a").pods(2).queue(&queue)).await?.workload();
    let rename = |it: &mut Workload| {
        "other".clone_into(&mut it.status_mut().admission.get_or_insert_default().pod_set_assignments[0].name)
    };
    let add_pod_set = |it: &mut Workload| {
        it.spec.pod_sets.push(PodSet { name: "other".to_owned(), ..it.spec.pod_sets[0].clone() })
    };

    workload.dry_edit_status(|it| it.status_mut().admission = None).await.refused_for("status.admission")?;
    workload.dry_edit_status(rename).await.refused_for("status.admission.podSetAssignments")?;
    workload.dry_edit_status(|it| spare(it, "other", 1)).await.refused_for("status.reclaimablePods")?;
    workload
        .dry_edit_status(|it| spare(it, names::MAIN_POD_SET, 3))
        .await
        .refused_for("status.reclaimablePods")?;
    workload.dry_edit(add_pod_set).await.refused_for("podSets")?;
    Ok(())
}

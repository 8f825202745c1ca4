//! Queues that are incomplete, selective or being deleted.

use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::LabelSelector};
use objects::kueue::{
    ClusterQueue, FlavorQuotas, LocalQueue, LocalQueueSpec, ResourceFlavor, ResourceFlavorSpec,
};

use super::{evicted, inadmissible, reserved, without_quota};
use crate::prelude::*;

/// A Job whose LocalQueue is missing is admitted once that exists.
#[rstest]
#[test_attr(scenario(proves = ["ADM-06"]))]
async fn job_awaits_a_missing_local_queue(cx: Scenario) -> Result {
    let job = cx.manager.create(Kind::Job.build("a").queue("main")).await?;
    job.workload().eventually(inadmissible()).await?;
    job.always(suspended()).await?;

    cx.manager.queue().create().await?;

    job.eventually(started()).await?;
    Ok(())
}

/// A LocalQueue whose ClusterQueue is missing says so, and works once that exists.
#[rstest]
#[test_attr(scenario(proves = ["ADM-06"]))]
async fn job_awaits_a_missing_cluster_queue(cx: Scenario) -> Result {
    let spec = LocalQueueSpec { cluster_queue: cx.manager.unique("late"), ..LocalQueueSpec::default() };
    let local_queue = cx.manager.create(LocalQueue::new("early", spec)).await?;
    local_queue.eventually(false_because(ConditionType::Active, Reason::ClusterQueueDoesNotExist)).await?;
    let job = cx.manager.create(Kind::Job.build("a").queue("early")).await?;
    job.workload().eventually(inadmissible()).await?;
    job.always(suspended()).await?;

    cx.manager.queue().named("late").create().await?;

    job.eventually(started()).await?;
    local_queue.eventually(is_true(ConditionType::Active)).await?;
    Ok(())
}

/// One missing flavor stops a ClusterQueue, even for a Job that another flavor could take.
#[rstest]
#[test_attr(scenario(proves = ["ADM-06"]))]
async fn job_awaits_a_missing_flavor(cx: Scenario) -> Result {
    let late = cx.manager.unique("late");
    let name = late.clone();
    let queue = cx.manager.queue().edit(|spec| {
        let flavors = &mut spec.resource_groups[0].flavors;
        flavors.push(FlavorQuotas { name, ..flavors[0].clone() });
    });
    let queue = queue.create_without_waiting().await?;
    queue.cluster_queue.eventually(false_because(ConditionType::Active, Reason::FlavorNotFound)).await?;
    queue.local_queue.eventually(is_false(ConditionType::Active)).await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().eventually(inadmissible()).await?;
    job.always(suspended()).await?;

    cx.manager.create(ResourceFlavor::new(&late, ResourceFlavorSpec::default())).await?;

    job.eventually(started()).await?;
    Ok(())
}

/// A ClusterQueue without a `namespaceSelector` admits from no namespace.
#[rstest]
#[test_attr(scenario(proves = ["ADM-06"]))]
async fn absent_namespace_selector_selects_nothing(cx: Scenario) -> Result {
    let queue = cx.manager.queue().edit(|spec| spec.namespace_selector = None).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;
    job.always(suspended()).await?;

    let select_all =
        |queue: &mut ClusterQueue| queue.spec.namespace_selector = Some(LabelSelector::default());
    queue.cluster_queue.edit(select_all).await?;

    job.eventually(started()).await?;
    Ok(())
}

/// A Job waits until its namespace matches the ClusterQueue's selector.
#[rstest]
#[test_attr(scenario(proves = ["ADM-06"]))]
async fn job_awaits_the_label_of_its_namespace(cx: Scenario) -> Result {
    let (key, value) = ("example.com/team", "batch");
    let selector =
        LabelSelector { match_labels: Some([(key.into(), value.into())].into()), match_expressions: None };
    let queue = cx.manager.queue().edit(|spec| spec.namespace_selector = Some(selector)).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;
    job.always(suspended()).await?;

    cx.manager.find::<Namespace>(cx.manager.namespace()).set_label(key, value).await?;

    job.eventually(started()).await?;
    Ok(())
}

/// A deleted ClusterQueue and its flavor admit nothing more, and stay until the last job has ended.
#[rstest]
#[test_attr(scenario(proves = ["ADM-21"]))]
async fn deleted_queue_and_flavor_outlast_their_jobs(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let (cluster_queue, flavor) = (&queue.cluster_queue, &queue.flavors[0]);
    cluster_queue.eventually(has_finalizer(names::RESOURCE_IN_USE_FINALIZER)).await?;
    flavor.eventually(has_finalizer(names::RESOURCE_IN_USE_FINALIZER)).await?;
    let running = cx.manager.start(Kind::Job.build("running").queue(&queue)).await?;

    flavor.delete().await?;
    cluster_queue.delete().await?;

    cluster_queue.eventually(false_because(ConditionType::Active, Reason::Terminating)).await?;
    let late = cx.manager.create(Kind::Job.build("late").queue(&queue)).await?;
    late.workload().eventually(without_quota()).await?;
    cluster_queue.is(terminating()).await?;
    flavor.is(terminating()).await?;

    running.succeed().await?;

    cluster_queue.gone().await?;
    flavor.gone().await?;
    running.workload().never(evicted()).await?;
    late.workload().never(reserved()).await?;
    Ok(())
}

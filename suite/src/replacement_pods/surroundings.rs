//! What reaches a queued Pod without passing a webhook: a resize, and the end of its namespace.

use k8s_openapi::api::core::v1::Namespace;
use objects::quantity::Amount;

use crate::prelude::*;

fn grow(pod: &mut Pod) {
    let resources = pod.spec.get_or_insert_default().containers[0].resources.get_or_insert_default();
    resources.requests = Some([("cpu".to_owned(), Amount::millis(8).into())].into());
}

async fn is_refused_or_stops(cx: &Scenario, pod: &Handle<Pod>) -> Result {
    if !cx.kubernetes_at_least(33)? {
        return Err(Stop::Skipped("resizing a Pod needs Kubernetes 1.33".to_owned()).into());
    }
    if pod.resize(grow).await.accepted()? {
        pod.first(terminating()).await?;
    }
    Ok(())
}

/// A Pod cannot outgrow its admission.
#[rstest]
#[test_attr(scenario(proves = ["RPL-20"]))]
async fn resized_pod_is_stopped(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let pod = cx.manager.start(Kind::Pod.build("a").queue(&queue)).await?.cast();

    is_refused_or_stops(&cx, &pod).await
}

/// Nor can the member of a group.
#[rstest]
#[test_attr(scenario(proves = ["STR-39"]))]
async fn resized_member_is_stopped(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;

    is_refused_or_stops(&cx, &group.pod(0)).await?;

    group.pod(1).never_deleted().await?;
    Ok(())
}

/// Kubernetes deletes a namespace's Pods first, and its Workloads only once they have gone.
#[rstest]
#[test_attr(scenario(proves = ["STR-30"]))]
async fn group_goes_with_its_namespace(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).start().await?;

    cx.manager.find::<Namespace>(cx.manager.namespace()).delete().await?;

    group.pod(0).eventually(terminating()).await?;
    group.pods().eventually(count(0)).await?;
    group.workload().gone().await?;
    Ok(())
}

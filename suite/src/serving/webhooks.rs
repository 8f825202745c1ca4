//! How a template is marked, and what is refused.

use objects::kueue::names::{PRIORITY_CLASS_LABEL, QUEUE_NAME_LABEL};

use super::SUSPENDING_PARENT;
use super::server::ServerKind::{self, Deployment, StatefulSet};
use super::server::{Server, pods, serve, submit};
use crate::prelude::*;

fn in_default_queue() -> Expect<Server> {
    has_label(QUEUE_NAME_LABEL, "default")
}

/// A Deployment's template is marked for queueing, with its queue and priority class. An edit cannot undo that.
#[rstest]
#[test_attr(scenario(proves = ["SRV-01"], needs = [Deployments]))]
async fn deployment_template_is_marked(cx: Scenario) -> Result {
    let unqueued = Deployment.build(0);
    let server =
        cx.manager.create(unqueued.clone().queue("main").label(PRIORITY_CLASS_LABEL, "high")).await?;

    assert_snapshot!(server.reply().contract(), @r"
    queue: main
    replicas: 0
    template:
      annotations:
        kueue.x-k8s.io/pod-suspending-parent: deployment
      labels:
        app: server
        kueue.x-k8s.io/managed: 'true'
        kueue.x-k8s.io/priority-class: high
        kueue.x-k8s.io/queue-name: main
    ");
    let bare = cx.manager.other_namespace("plain").dry_run(unqueued).await?;
    assert_snapshot!(bare.contract(), @r"
    replicas: 0
    template:
      labels:
        app: server
    ");
    let replaced = server.dry_edit(|server| server.spec.template = bare.spec.template.clone()).await?;
    replaced.should(has("template", Server::contract, server.reply().contract()))?;
    Ok(())
}

/// A StatefulSet's template gets only the annotation, and not even that if it names another parent.
#[rstest]
#[test_attr(scenario(proves = ["SRV-01"], needs = [StatefulSets]))]
async fn stateful_set_template_is_marked(cx: Scenario) -> Result {
    let unqueued = StatefulSet.build(2);
    let queued = unqueued.clone().queue("main").label(PRIORITY_CLASS_LABEL, "high");
    let of_another = queued.clone().edit(|server| server.annotate_template(SUSPENDING_PARENT, "another"));

    assert_snapshot!(cx.manager.dry_run(queued).await?.contract(), @r"
    queue: main
    replicas: 2
    template:
      annotations:
        kueue.x-k8s.io/pod-suspending-parent: statefulset
      labels:
        app: server
    ");
    assert_snapshot!(cx.manager.dry_run(unqueued).await?.contract(), @r"
    replicas: 2
    template:
      labels:
        app: server
    ");
    assert_snapshot!(cx.manager.dry_run(of_another).await?.contract(), @r"
    queue: main
    replicas: 2
    template:
      annotations:
        kueue.x-k8s.io/pod-suspending-parent: another
      labels:
        app: server
    ");
    Ok(())
}

/// What names no queue goes to the default one of its namespace, and its Pods wait there.
#[rstest]
#[case::deployment(Deployment)]
#[case::stateful_set(StatefulSet)]
#[test_attr(scenario(proves = ["SRV-02"]))]
async fn unlabelled_server_gets_the_default_queue(cx: Scenario, #[case] kind: ServerKind) -> Result {
    kind.is_needed(&cx)?;
    cx.manager.queue().named("default").millicpu(0).create().await?;
    cx.manager.dry_run_until(kind.build(1), in_default_queue()).await?;

    let server = cx.manager.create(kind.build(1)).await?;

    let named =
        cx.manager.dry_run(kind.build(1).queue("default").edit(|it| it.metadata.name = Some("named".into())));
    server.reply().should(has("what queueing writes", Server::contract, named.await?.contract()))?;
    cx.manager.all::<Workload>().one(super::in_queue("default").and(waiting())).await?;
    pods(&server).one(exists()).await?.always(gated()).await?;
    Ok(())
}

/// A server that was running before its namespace had a default queue can still be edited, and stays unqueued.
#[rstest]
#[case::deployment(Deployment)]
#[case::stateful_set(StatefulSet)]
#[test_attr(scenario(proves = ["STR-21"]))]
async fn older_server_stays_out_of_the_default_queue(cx: Scenario, #[case] kind: ServerKind) -> Result {
    kind.is_needed(&cx)?;
    let (server, _) = serve(&cx, kind.build(1)).await?;
    cx.manager.queue().named("default").create().await?;
    let probe = kind.build(1).edit(|it| it.metadata.name = Some("probe".into()));
    cx.manager.dry_run_until(probe, in_default_queue()).await.set_up("SRV-02")?;

    let edited = server.dry_edit(|server| server.set_label("touched", Some("yes"))).await?;

    edited.should(has("what queueing writes", Server::contract, server.reply().contract()))?;
    Ok(())
}

/// Until a replica is ready, the queue may change and a priority class be added. Neither can be removed.
#[rstest]
#[case::deployment(Deployment)]
#[case::stateful_set(StatefulSet)]
#[test_attr(scenario(proves = ["SRV-03"]))]
async fn labels_of_a_waiting_server_may_change(cx: Scenario, #[case] kind: ServerKind) -> Result {
    kind.is_needed(&cx)?;
    cx.manager.dry_run(kind.build(0).queue("Bad_Name")).await.refused_for(QUEUE_NAME_LABEL)?;
    let server = cx.manager.create(kind.build(0).queue("main")).await?;
    let relabel = async |key, value| server.dry_edit(|server| server.set_label(key, value)).await;

    relabel(QUEUE_NAME_LABEL, Some("other")).await?;
    relabel(QUEUE_NAME_LABEL, Some("Bad_Name")).await.refused_for(QUEUE_NAME_LABEL)?;
    relabel(QUEUE_NAME_LABEL, None).await.refused_for(QUEUE_NAME_LABEL)?;
    server.set_label(PRIORITY_CLASS_LABEL, "high").await?;
    relabel(PRIORITY_CLASS_LABEL, None).await.refused_for(PRIORITY_CLASS_LABEL)?;
    Ok(())
}

/// Once a replica is ready, the queue is fixed and no priority class can be added.
#[rstest]
#[case::deployment(Deployment)]
#[case::stateful_set(StatefulSet)]
#[test_attr(scenario(proves = ["SRV-03"]))]
async fn labels_of_a_ready_server_are_fixed(cx: Scenario, #[case] kind: ServerKind) -> Result {
    kind.is_needed(&cx)?;
    let queue = cx.manager.queue().create().await?;
    let (server, _) = serve(&cx, kind.build(1).queue(&queue)).await?;
    let relabel = async |key, value| server.dry_edit(|server| server.set_label(key, Some(value))).await;

    relabel("touched", "yes").await?;
    relabel(QUEUE_NAME_LABEL, "other").await.refused_for(QUEUE_NAME_LABEL)?;
    relabel(PRIORITY_CLASS_LABEL, "high").await.refused_for(PRIORITY_CLASS_LABEL)?;
    Ok(())
}

/// What a queued StatefulSet's Pods run may change, but not what they need, nor how many there are.
#[rstest]
#[test_attr(scenario(proves = ["SRV-04"], needs = [StatefulSets]))]
async fn size_of_a_stateful_set_is_fixed(cx: Scenario) -> Result {
    const TEMPLATE: &str = "spec.template.spec";
    type Change = fn(&mut Server);
    let changes: [(Change, &str); 5] = [
        (|it| it.spec.replicas = 3, "spec.replicas"),
        (|it| it.spec.replicas = 1, "spec.replicas"),
        (|it| it.pod_spec().containers[0].resources = None, TEMPLATE),
        (|it| it.pod_spec().node_selector = Some([(ZONE.0.into(), ZONE.1.into())].into()), TEMPLATE),
        (|it| it.pod_spec().tolerations = Some(vec![toleration("spot")]), TEMPLATE),
    ];
    let queued = submit(&cx.manager, StatefulSet.build(2).queue("main")).await?;
    let unqueued = cx.manager.other_namespace("plain").create(StatefulSet.build(2)).await?;

    for (change, field) in changes {
        unqueued.dry_edit(change).await?;
        queued.dry_edit(change).await.refused_for(field)?;
    }
    queued.dry_edit(|it| it.pod_spec().containers[0].image = Some("localhost/other".into())).await?;
    queued.dry_edit(|it| it.spec.replicas = 0).await?;
    Ok(())
}

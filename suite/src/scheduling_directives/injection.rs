//! What an admission adds. Each check is on the first version that is unsuspended or ungated.

use std::collections::BTreeMap;

use objects::kueue::names::{
    CLUSTER_QUEUE_NAME_LABEL, LOCAL_QUEUE_NAME_LABEL, POD_SET_LABEL, ROLE_HASH_ANNOTATION,
};
use objects::quantity::Amount;

use super::directives::{
    Directives, pod_spec, select, selects_only, strings, tolerates_only, with_own_directives,
};
use crate::prelude::*;

async fn pool_queue(cx: &Scenario, millicpu: i64) -> Step<Queue> {
    cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL).millicpu(millicpu)).create().await
}

fn assert_own_directives_and_pool(directives: Directives) {
    assert_snapshot!(yaml(&directives.without_bookkeeping()), @r"
    annotations:
      own: annotation
    labels:
      own: label
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: batch-conformance/tier
            operator: In
            values:
            - a
    nodeSelector:
      batch-conformance/pool: a
      batch-conformance/tier: a
    tolerations:
    - own
    ");
}

/// The flavor's node labels join a job's own directives, and reach its Pods. The Workload keeps the original.
#[rstest]
#[test_attr(scenario(proves = ["DIR-12"], kinds = Kind::is_job))]
async fn job_starts_with_its_flavors_node_labels(cx: Scenario, kind: Kind) -> Result {
    let job = with_own_directives(kind.build("train"));
    let queue = pool_queue(&cx, job.pod_count()).await?;
    let job = cx.manager.start(job.queue(&queue)).await?;

    let mut carriers = Directives::of_each(&job.first(started()).await?);
    if kind == Kind::JobSet {
        let child = job.owned::<Job>().one(exists()).await?.cast::<AnyJob>();
        carriers.extend(Directives::of_each(&child.first(started()).await?));
    }
    if !kind.is_played() {
        carriers.extend(Directives::of_each(&job.pods().one(exists()).await?.cast().get().await?));
    }
    if kind.holds_templates() {
        carriers.into_iter().for_each(assert_own_directives_and_pool);
    } else {
        job.is(selects_only(&[POOL])).await?;
    }
    job.workload().always(selects_as_submitted(job.reply())).await?;
    Ok(())
}

/// Each pod set has the `nodeSelector` that was submitted, without the flavor's labels.
fn selects_as_submitted(job: &AnyJob) -> Expect<Workload> {
    let selectors = |workload: &Workload| {
        let templates = workload.spec.pod_sets.iter().filter_map(|pod_set| pod_set.template.as_ref());
        templates.map(|template| Directives::of(template).node_selector).collect()
    };
    has("nodeSelectors", selectors, vec![strings(&[TIER]); job.pod_sets().len()])
}

/// A Pod is narrowed to its flavor as the admission gate goes. Another owner's gate is not ours to remove.
#[rstest]
#[test_attr(scenario(proves = ["DIR-15"]))]
async fn pod_is_ungated_with_its_flavors_node_labels(cx: Scenario) -> Result {
    let queue = pool_queue(&cx, 1).await?;
    let pod =
        cx.manager.start(with_own_directives(Kind::Pod.build("solo")).gate(OWN_GATE).queue(&queue)).await?;

    let ungated = pod.first(started()).await?;

    Directives::of_each(&ungated).into_iter().for_each(assert_own_directives_and_pool);
    assert_snapshot!(ungated.contract(), @r"
    gates:
    - batch-conformance.x-k8s.io/gate
    queue: main
    ");
    cx.manager.await_job_controller(Kind::Pod).await?;
    pod.workload().always(selects_as_submitted(pod.reply())).await?;
    pod.edit(pod_spec(|spec| select(spec, ZONE))).await?.should(selects_only(&[POOL, TIER, ZONE]))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-13"], kinds = Kind::is_job_or_pod))]
async fn flavors_tolerations_are_added_once(cx: Scenario, kind: Kind) -> Result {
    let queue = cx
        .manager
        .queue()
        .flavor(Flavor::new("spot").toleration("both").toleration("flavor"))
        .create()
        .await?;

    let job =
        cx.manager.create(kind.build("hardy").toleration("own").toleration("both").queue(&queue)).await?;

    let started = job.first(started()).await?;
    if !kind.holds_templates() {
        return Ok(started.should(tolerates_only(&["both", "flavor"]))?);
    }
    started.should(tolerates_only(&["both", "flavor", "own"]))?;
    for template in started.templates() {
        let added = template.spec.and_then(|pod| pod.tolerations).into_iter().flatten();
        let added: Vec<_> = added.filter(|it| it.key.as_deref() == Some("flavor")).collect();
        assert_snapshot!(yaml(&added), @r"
        - effect: NoSchedule
          key: flavor
          operator: Exists
        ");
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-17"], kinds = Kind::is_job_or_pod))]
async fn pods_are_labelled_with_their_queues(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().named("team").create().await?;
    let job = cx.manager.create(kind.build("train").queue(&queue)).await?;

    let pod_sets = job.first(started()).await?.pod_sets();

    pod_sets
        .iter()
        .map(|it| it.name.clone())
        .collect::<Vec<_>>()
        .should(count(job.reply().pod_sets().len()))?;
    for PodSet { name, template, .. } in pod_sets {
        let queues = has_label(LOCAL_QUEUE_NAME_LABEL, "team")
            .and(has_label(CLUSTER_QUEUE_NAME_LABEL, queue.cluster_queue.name()));
        template.should(queues.and(has_label(POD_SET_LABEL, &name)))?;
        let labels = Directives::of(&template).labels;
        let queues = [LOCAL_QUEUE_NAME_LABEL, CLUSTER_QUEUE_NAME_LABEL].map(|key| (key, labels.get(key)));
        assert_snapshot!(yaml(&BTreeMap::from(queues)), @r"
        kueue.x-k8s.io/cluster-queue-name: team
        kueue.x-k8s.io/local-queue-name: team
        ");
    }
    Ok(())
}

/// Room for one default Pod in `POOL`, and for the rest in `ZONE`.
async fn split_queue(cx: &Scenario) -> Step<Queue> {
    let (small, large) =
        (Flavor::new("small").node_label(POOL).millicpu(1), Flavor::new("large").node_label(ZONE));
    cx.manager.queue().flavor(small).flavor(large).create().await
}

#[rstest]
#[case::job_set(Kind::JobSet.build("train").replicated_jobs(&[("leader", 1, 1), ("workers", 1, 2)]))]
#[case::mpi_job(Kind::MpiJob.build("train").pods(2))]
#[case::first_fills_the_flavor(Kind::MpiJob.build("train"))]
#[test_attr(scenario(proves = ["DIR-14"]))]
async fn each_pod_set_gets_its_own_flavor(cx: Scenario, #[case] two_pod_sets: Draft) -> Result {
    let job = cx.manager.create(two_pod_sets.queue(split_queue(&cx).await?)).await?;

    let directives = Directives::of_each(&job.first(started()).await?);

    assert_snapshot!(yaml(&directives.iter().map(|it| &it.node_selector).collect::<Vec<_>>()), @r"
    - batch-conformance/pool: a
    - batch-conformance/zone: a
    ");
    Ok(())
}

/// The first pod set fills the first flavor, so the others get the second.
#[rstest]
#[test_attr(scenario(proves = ["DIR-14"], kinds = |kind| kind.is_played() && kind.build("a").pod_count() > 1))]
async fn later_pod_sets_get_the_next_flavor(cx: Scenario, kind: Kind) -> Result {
    let job = cx.manager.create(kind.build("train").queue(split_queue(&cx).await?)).await?;

    let directives = Directives::of_each(&job.first(started()).await?);

    let mut selectors: Vec<_> = directives.into_iter().map(|it| it.node_selector).collect();
    selectors.dedup();
    assert_snapshot!(yaml(&selectors), @r"
    - batch-conformance/pool: a
    - batch-conformance/zone: a
    ");
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-14"]))]
async fn each_role_of_a_group_gets_its_own_flavor(cx: Scenario) -> Result {
    let group = cx.manager.pod_group("train", 2, split_queue(&cx).await?);
    let small = cx.manager.create(group.draft(0)).await?;
    let large = cx.manager.create(group.draft(1).millicpu(2)).await?;
    small.first(started()).await?.should(selects_only(&[POOL]))?;
    large.first(started()).await?.should(selects_only(&[ZONE]))?;

    group.pod(1).fail().await?;
    group.workload().eventually(is_true(ConditionType::WaitingForReplacementPods)).await?;
    let replacement = cx.manager.create(group.draft(2).millicpu(2)).await?;

    replacement.first(started()).await?.should(selects_only(&[ZONE]))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-14"]))]
async fn flavors_of_two_resource_groups_add_up(cx: Scenario) -> Result {
    let memory = Amount::units(64 << 20);
    let (of_cpu, of_memory) =
        (Flavor::new("cpu").node_label(POOL), Flavor::of("memory", "memory", memory).node_label(ZONE));
    let queue = cx.manager.queue().flavor(of_cpu).flavor(of_memory).create().await?;

    let job = cx.manager.create(Kind::Job.build("train").request("memory", memory).queue(&queue)).await?;

    job.first(started()).await?.should(selects_only(&[POOL, ZONE]))?;
    Ok(())
}

/// Narrowing a waiting Pod costs it neither its Workload nor its role.
#[rstest]
#[case::pod(None)]
#[case::group(Some(2))]
#[test_attr(scenario(proves = ["DIR-16"]))]
async fn waiting_pod_may_be_narrowed(cx: Scenario, #[case] group_size: Option<usize>) -> Result {
    let queue = pool_queue(&cx, 0).await?;
    let pod = match group_size {
        Some(size) => cx.manager.pod_group("train", size, &queue).create().await?.pod(0).cast(),
        None => cx.manager.create(Kind::Pod.build("solo").queue(&queue)).await?,
    };
    let workload = cx.manager.all::<Workload>().one(waiting()).await?;
    let role = |pod: &AnyJob| pod.meta().annotations.as_ref()?.get(ROLE_HASH_ANNOTATION).cloned();
    let original_role = role(&pod.get().await?);

    pod.edit(pod_spec(|spec| select(spec, TIER))).await?;
    queue.set_millicpu(0, 2).await?;

    let ungated = pod.first(started()).await?;
    ungated.should(has("role", role, original_role))?;
    assert_snapshot!(yaml(&Directives::of_each(&ungated)[0].node_selector), @r"
    batch-conformance/pool: a
    batch-conformance/tier: a
    ");
    workload.is(admitted()).await?;
    workload.never_deleted().await?;
    Ok(())
}

/// The Job has a `startTime` from its first run, which freezes its directives: see DIR-09.
#[rstest]
#[test_attr(scenario(proves = ["STR-56"]))]
async fn job_that_has_run_unqueued_gets_its_flavors_labels(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL)).create().await?;
    let job = cx.manager.create(Kind::Job.build("train")).await?;
    job.eventually(has("has a startTime", |it: &AnyJob| it.field("/status/startTime").is_string(), true))
        .await?;
    job.edit(|job| job.set_suspend(Some(true))).await?;
    job.eventually(is_true("Suspended").and(shows_idle())).await?;

    job.set_label(names::QUEUE_NAME_LABEL, queue.as_ref()).await?;

    job.eventually(started().and(selects(POOL))).await?;
    Ok(())
}

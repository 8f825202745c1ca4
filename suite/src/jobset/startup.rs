//! The order in which Jobs start: `dependsOn`, and the startup order `InOrder`.

use objects::jobset::ConditionType::{StartupPolicyCompleted, StartupPolicyInProgress};
use objects::jobset::DependencyStatus::{self, Complete, Ready};
use objects::jobset::{Dependency, FailurePolicy, JobSet, StartupOrder, StartupPolicy, marks};
use objects::kueue::ConditionType::{Finished, QuotaReserved};

use super::support::{child, counts, create, selects_only, train, verdict};
use crate::prelude::*;

/// The two ways to have `workers` start once `leader` is ready.
#[derive(Clone, Copy)]
enum Order {
    DependsOn,
    InOrder,
}

impl Order {
    fn train(self, cx: &Scenario) -> Step<Draft> {
        let draft = train(&[("leader", 1, 1), ("workers", 1, 1)]);
        let (feature, draft) = match self {
            Self::DependsOn => ("JobSetDependsOn", depending(draft, 1, &[("leader", Ready)])),
            Self::InOrder => ("JobSetInOrder", in_order(draft)),
        };
        cx.needs(feature.parse().map_err(Stop::misuse)?).map(|()| draft)
    }
}

/// Gives the replicated job at this position its dependencies.
fn depending(draft: Draft, position: usize, on: &[(&str, DependencyStatus)]) -> Draft {
    draft.job_set_spec(|spec| spec.replicated_jobs[position].depends_on = dependencies(on))
}

fn dependencies(on: &[(&str, DependencyStatus)]) -> Vec<Dependency> {
    on.iter()
        .map(|&(name, status)| Dependency {
            name: name.into(),
            status: Some(status),
            ..Dependency::default()
        })
        .collect()
}

fn in_order(draft: Draft) -> Draft {
    let policy =
        StartupPolicy { startup_policy_order: Some(StartupOrder::InOrder), ..StartupPolicy::default() };
    draft.job_set_spec(|spec| spec.startup_policy = Some(policy))
}

fn jobs_of(set: &Handle<JobSet>, replicated_job: &str) -> Set<Job> {
    set.cluster().labelled(marks::REPLICATED_JOB_NAME, replicated_job)
}

/// The barrier for "its turn has not come": the controller has counted these Jobs, and has moved on.
async fn await_counts(set: &Handle<JobSet>, expect: Expect<JobSet>) -> Step {
    set.eventually(expect).await?;
    set.cluster().await_controller_of(Kind::JobSet).await
}

/// A replicated job is created once all Jobs of each dependency are ready, or complete if it asks for that.
#[rstest]
#[test_attr(scenario(proves = ["JS-16"], needs = [JobSetDependsOn]))]
async fn jobs_wait_for_their_dependencies(cx: Scenario) -> Result {
    let draft = train(&[("init", 1, 1), ("cache", 2, 1), ("reader", 1, 1), ("main", 1, 1), ("free", 1, 1)]);
    let draft =
        depending(depending(draft, 2, &[("cache", Ready)]), 3, &[("cache", Ready), ("init", Complete)]);
    let set = create(&cx, draft).await?;
    child(&set, "free-0", 0).await?;

    let (init, first) = (child(&set, "init-0", 0).await?, child(&set, "cache-0", 0).await?);
    futures::try_join!(init.run(), first.succeed())?;
    await_counts(&set, counts("init", "active=1 ready=1").and(counts("cache", "active=1 succeeded=1")))
        .await?;
    jobs_of(&set, "reader").none_so_far().await?;

    child(&set, "cache-1", 0).await?.run().await?;
    await_counts(&set, counts("reader", "active=1").and(counts("main", ""))).await?;
    jobs_of(&set, "main").none_so_far().await?;

    init.succeed().await?;
    assert_snapshot!(verdict(&set.eventually(counts("main", "active=1")).await?), @r"
    restarts: 0
    restartsCountTowardsMax: 0
    ");
    Ok(())
}

/// A dependency must be on an earlier replicated job, cannot go with `InOrder`, and cannot change.
#[rstest]
#[test_attr(scenario(proves = ["JS-17"], needs = [JobSetDependsOn]))]
async fn impossible_dependency_is_refused(cx: Scenario) -> Result {
    let names = ["first", "second", "third", "fourth", "fifth", "sixth", "last"];
    let seven = train(&names.map(|name| (name, 1, 1))).suspend(true);
    let dry_run = async |position, on: &[_]| cx.manager.dry_run(depending(seven.clone(), position, on)).await;
    let on_each = names.map(|name| (name, Ready));

    dry_run(6, &on_each[..5]).await?;
    dry_run(6, &on_each[..6]).await.refused_for("dependsOn")?;
    dry_run(0, &[("second", Ready)]).await.refused_for("second")?;
    dry_run(1, &[("third", Ready)]).await.refused_for("third")?;
    dry_run(1, &[("absent", Ready)]).await.refused_for("absent")?;
    dry_run(1, &[("first", Ready), ("first", Complete)]).await.refused_for("Duplicate value")?;

    let valid = depending(seven, 1, &[("first", Ready)]);
    cx.manager.dry_run(in_order(valid.clone())).await.refused_for("spec")?;
    let change =
        |set: &mut JobSet| set.spec.replicated_jobs[1].depends_on = dependencies(&[("first", Complete)]);
    let set = create(&cx, valid).await?;
    set.dry_edit(change).await.refused_for("spec.replicatedJobs")?;
    // A busy controller takes longer over its seven replicated jobs than a digest waits.
    set.eventually(counts("first", "suspended=1")).await?;
    Ok(())
}

/// Each replicated job is created once all Jobs of the one before are ready, and two conditions follow that.
#[rstest]
#[test_attr(scenario(proves = ["JS-18"], needs = [JobSetInOrder]))]
async fn jobs_start_in_order(cx: Scenario) -> Result {
    let set = create(&cx, in_order(train(&[("first", 2, 1), ("second", 1, 1), ("third", 1, 1)]))).await?;

    child(&set, "first-0", 0).await?.succeed().await?;
    await_counts(&set, counts("first", "active=1 succeeded=1")).await?;
    jobs_of(&set, "second").none_so_far().await?;

    child(&set, "first-1", 0).await?.run().await?;
    await_counts(&set, counts("second", "active=1")).await?;
    jobs_of(&set, "third").none_so_far().await?;

    child(&set, "second-0", 0).await?.run().await?;
    assert_snapshot!(verdict(&set.eventually(counts("third", "active=1")).await?), @r"
    conditions:
      StartupPolicyInProgress: True/InOrderStartupPolicyInProgress
    restarts: 0
    restartsCountTowardsMax: 0
    ");

    child(&set, "third-0", 0).await?.run().await?;
    assert_snapshot!(verdict(&set.eventually(is_true(StartupPolicyCompleted)).await?), @r"
    conditions:
      StartupPolicyCompleted: True/InOrderStartupPolicyCompleted
      StartupPolicyInProgress: False/InOrderStartupPolicyInProgress
    restarts: 0
    restartsCountTowardsMax: 0
    ");
    let reorder = |set: &mut JobSet| {
        set.spec.startup_policy.get_or_insert_default().startup_policy_order = Some(StartupOrder::AnyOrder);
    };
    set.dry_edit(reorder).await.refused_for("spec.startupPolicy")?;
    Ok(())
}

/// A suspended JobSet has all its Jobs under `InOrder`, and only those without dependencies under `dependsOn`.
#[rstest]
#[case::depends_on(Order::DependsOn, "")]
#[case::in_order(Order::InOrder, "suspended=1")]
#[test_attr(scenario(proves = ["JS-19"]))]
async fn each_resumption_keeps_the_order(
    cx: Scenario,
    #[case] order: Order,
    #[case] at_first: &str,
) -> Result {
    let set = create(&cx, order.train(&cx)?.suspend(true)).await?;
    await_counts(&set, counts("leader", "suspended=1")).await?;
    set.eventually(counts("workers", at_first).and(lacks(StartupPolicyInProgress))).await?;

    for waiting in [at_first, "suspended=1"] {
        set.edit(|set| set.spec.suspend = Some(false)).await?;
        await_counts(&set, counts("leader", "active=1")).await?;
        set.is(counts("workers", waiting)).await?;
        jobs_of(&set, "workers").is(exactly(0, has("suspend", suspend_of, Some(false)))).await?;

        child(&set, "leader-0", 0).await?.run().await?;
        set.eventually(counts("workers", "active=1")).await?;

        set.edit(|set| set.spec.suspend = Some(true)).await?;
        set.eventually(counts("leader", "suspended=1").and(counts("workers", "suspended=1"))).await?;
    }
    set.owned::<Job>().ever_created().await?.should(count(2))?;
    Ok(())
}

fn suspend_of(job: &Job) -> Option<bool> {
    job.spec.as_ref()?.suspend
}

/// After a restart, what the Jobs of the earlier attempt reached counts for nothing.
#[rstest]
#[case::depends_on(Order::DependsOn)]
#[case::in_order(Order::InOrder)]
#[test_attr(scenario(proves = ["JS-20"]))]
async fn restart_keeps_the_order(cx: Scenario, #[case] order: Order) -> Result {
    let policy = FailurePolicy { max_restarts: Some(1), ..FailurePolicy::default() };
    let set = create(&cx, order.train(&cx)?.job_set_spec(|spec| spec.failure_policy = Some(policy))).await?;
    child(&set, "leader-0", 0).await?.succeed().await?;
    let failing = child(&set, "workers-0", 0).await?;

    failing.fail().await?;

    let leader = child(&set, "leader-0", 1).await?;
    failing.gone().await?;
    await_counts(&set, counts("leader", "active=1")).await?;
    jobs_of(&set, "workers").never(has_label(marks::RESTART_ATTEMPT, "1")).await?;
    leader.run().await?;
    child(&set, "workers-0", 1).await?.run().await?;
    set.eventually(is_false("RestartingJobSet").and(has("restarts", JobSet::restarts, 1))).await?;
    Ok(())
}

/// The Workload has quota for every replicated job from the start, and those that start later get their flavor.
#[rstest]
#[case::depends_on(Order::DependsOn)]
#[case::in_order(Order::InOrder)]
#[test_attr(scenario(proves = ["JS-21"]))]
async fn ordered_job_set_is_admitted_as_a_whole(cx: Scenario, #[case] order: Order) -> Result {
    let draft = order.train(&cx)?;
    let queue = cx.manager.queue().flavor(Flavor::new("pool").node_label(POOL).millicpu(1)).create().await?;
    let job = cx.manager.create(draft.queue(&queue)).await?;
    let (set, workload) = (job.cast::<JobSet>(), job.workload());
    workload.eventually(waiting()).await?;

    queue.set_millicpu(0, 2).await?;

    assert_snapshot!(workload.eventually(admitted()).await?.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: pool
        name: leader
        resourceUsage:
          cpu: 1m
      - count: 1
        flavors:
          cpu: pool
        name: workers
        resourceUsage:
          cpu: 1m
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    await_counts(&set, counts("leader", "active=1")).await?;
    set.pods().is(count(1)).await?;
    child(&set, "leader-0", 0).await?.run().await?;
    set.pods().eventually(count(2).and(each(selects_only(&[POOL])))).await?;

    workload.set_active(false).await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    set.pods().eventually(count(0)).await?;
    workload.set_active(true).await?;
    job.succeed().await?;
    workload.eventually(true_because(Finished, Reason::Succeeded)).await?;
    Ok(())
}

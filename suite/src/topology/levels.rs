//! Which domains a request is given.

use objects::kueue::names::{
    PREFERRED_TOPOLOGY_ANNOTATION, REQUIRED_TOPOLOGY_ANNOTATION, UNCONSTRAINED_TOPOLOGY_ANNOTATION,
};

use super::{assigned, assignment, in_one, known_site, site};
use crate::prelude::*;

/// The racks have room for 3, 4 and 2 Pods, so the blocks for 7 and 2.
const NODES: [(&str, i64); 4] = [("a11", 2), ("a12", 1), ("a21", 4), ("b11", 2)];

#[rstest]
#[test_attr(scenario(proves = ["TAS-01"], kinds = Kind::is_job_or_pod, needs = [Topology]))]
async fn job_is_assigned_to_the_rack_that_has_room(cx: Scenario, kind: Kind) -> Result {
    let job = in_one(RACK, kind.build("train")).millicpu(2);
    let pods = job.pod_count();
    let queue = site(&cx, &[("a11", 1), ("a21", 2 * pods)]).await?.create().await?;

    let job = cx.manager.start(job.queue(&queue)).await.under_test()?;

    job.workload().is(assigned(&[("a21", pods.try_into().map_err(Stop::misuse)?)])).await?;
    Ok(())
}

#[rstest]
#[case::tightest_rack(REQUIRED_TOPOLOGY_ANNOTATION, RACK, 3, &[("a11", 2), ("a12", 1)])]
#[case::required_block(REQUIRED_TOPOLOGY_ANNOTATION, BLOCK, 7, &[("a11", 2), ("a12", 1), ("a21", 4)])]
#[case::fewest_hosts(REQUIRED_TOPOLOGY_ANNOTATION, BLOCK, 5, &[("a12", 1), ("a21", 4)])]
#[case::preferred_rack(PREFERRED_TOPOLOGY_ANNOTATION, RACK, 4, &[("a21", 4)])]
#[case::widened_to_a_block(PREFERRED_TOPOLOGY_ANNOTATION, RACK, 7, &[("a11", 2), ("a12", 1), ("a21", 4)])]
#[case::spread_over_blocks(PREFERRED_TOPOLOGY_ANNOTATION, RACK, 9, &[("a11", 2), ("a12", 1), ("a21", 4), ("b11", 2)])]
#[case::unconstrained(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "true", 9, &[("a11", 2), ("a12", 1), ("a21", 4), ("b11", 2)])]
#[test_attr(scenario(proves = ["TAS-01", "TAS-02", "TAS-03"], needs = [Topology]))]
async fn pods_are_as_near_as_asked(
    cx: Scenario,
    #[case] request: &str,
    #[case] level: &str,
    #[case] pods: i32,
    #[case] hosts: &[(&str, i32)],
) -> Result {
    let queue = known_site(&cx, &NODES).await?;

    let job = cx
        .manager
        .create(Kind::Job.build("train").queue(&queue).pods(pods).pod_annotation(request, level))
        .await?;

    job.workload().eventually(admitted()).await?.should(assigned(hosts))?;
    Ok(())
}

/// No node has room for all five, and they leave a choice.
#[rstest]
#[test_attr(scenario(proves = ["TAS-03"], needs = [Topology]))]
async fn unconstrained_pods_take_any_room(cx: Scenario) -> Result {
    let nodes = [("a11", 2), ("a12", 1), ("a21", 4), ("b11", 3)];
    let queue = known_site(&cx, &nodes).await?;
    let job = Kind::Job.build("train").queue(&queue).pods(5);

    let job = cx.manager.create(job.pod_annotation(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "true")).await?;

    let with_room = move |workload: &Workload| {
        let hosts = assignment(workload);
        nodes.iter().filter_map(|&(host, room)| Some(room.min((*hosts.get(host)?).into()))).sum::<i64>()
    };
    job.workload().eventually(admitted()).await?.should(has("Pods that have room", with_room, 5))?;
    Ok(())
}

/// Neither of the other nodes has room for all four.
#[rstest]
#[test_attr(scenario(proves = ["TAS-03"], needs = [Topology]))]
async fn unconstrained_pods_pass_over_a_full_node(cx: Scenario) -> Result {
    let queue = known_site(&cx, &[("a11", 1), ("a21", 2), ("b11", 3)]).await?;
    let holder = cx.manager.start(in_one(RACK, Kind::Job.build("holder")).queue(&queue).pods(2)).await?;
    cx.manager.set_up("TAS-01", holder.workload().is(assigned(&[("a21", 2)]))).await?;
    let job = Kind::Job.build("train").queue(&queue).pods(4);

    let job = cx.manager.create(job.pod_annotation(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "true")).await?;

    job.workload().eventually(admitted()).await?.should(assigned(&[("a11", 1), ("b11", 3)]))?;
    Ok(())
}

/// The two racks named `1` would have room for five.
#[rstest]
#[case::rack(REQUIRED_TOPOLOGY_ANNOTATION, RACK, 5)]
#[case::block(REQUIRED_TOPOLOGY_ANNOTATION, BLOCK, 8)]
#[case::anywhere(PREFERRED_TOPOLOGY_ANNOTATION, RACK, 10)]
#[test_attr(scenario(proves = ["TAS-01", "TAS-02"], needs = [Topology]))]
async fn job_without_a_domain_waits(
    cx: Scenario,
    #[case] request: &str,
    #[case] level: &str,
    #[case] pods: i32,
) -> Result {
    let queue = known_site(&cx, &NODES).await?;
    let job = cx
        .manager
        .create(Kind::Job.build("train").queue(&queue).pods(pods).pod_annotation(request, level))
        .await?;
    job.workload().eventually(waiting().or(admitted())).await?;

    cx.manager.start(Kind::Job.build("small").queue(&queue)).await?;

    job.workload().never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-01", "TAS-06"], needs = [Topology]))]
async fn topology_without_hosts_assigns_racks(cx: Scenario) -> Result {
    for name in ["a11", "a12", "b11"] {
        cx.manager.add_node(cx.manager.node(name, 1)).await?;
    }
    cx.manager.create(cx.manager.topology(&[BLOCK, RACK])).await?;
    let queue = cx.manager.queue().flavor(cx.manager.site_flavor()).create().await?;

    let job =
        cx.manager.start(in_one(RACK, Kind::Job.build("train")).queue(&queue).pods(2)).await.under_test()?;

    let workload = job.workload().get().await?;
    let domains = workload
        .assignment("main")
        .and_then(|it| Some(Vec::from_iter(it.topology_assignment.as_ref()?.domains())));
    assert_snapshot!(yaml(&domains), @r"
    - - batch-conformance/block: a
        batch-conformance/rack: '1'
      - 2
    ");
    let block = |pod: &Pod| pod.spec.as_ref()?.node_selector.as_ref()?.get(BLOCK).cloned();
    job.pods().at_least(2, has("block", block, Some("a".to_owned()))).await?;
    Ok(())
}

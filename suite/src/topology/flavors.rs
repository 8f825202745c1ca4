//! Which flavors and requests go together, and which are refused.

use objects::kueue::ConditionType::Active;
use objects::kueue::names::{
    HOSTNAME_LABEL, PREFERRED_TOPOLOGY_ANNOTATION, RESOURCE_IN_USE_FINALIZER,
    UNCONSTRAINED_TOPOLOGY_ANNOTATION,
};
use objects::kueue::{ResourceFlavor, ResourceFlavorSpec};
use objects::quantity::Amount;

use super::{LEVELS, assigned, in_one, site};
use crate::prelude::*;

#[rstest]
#[case::plain_first(true)]
#[case::topology_first(false)]
#[test_attr(scenario(proves = ["TAS-09"], needs = [Topology]))]
async fn request_decides_between_flavors(cx: Scenario, #[case] plain_first: bool) -> Result {
    site(&cx, &[("a11", 9)]).await?;
    let (plain, near) = (Flavor::new("plain"), cx.manager.site_flavor());
    let [first, second] = if plain_first { [plain, near] } else { [near, plain] };
    let queue = cx.manager.queue().flavor(first).flavor(second).create().await?;
    let submit = async |job: Draft| Step::Ok(cx.manager.create(job.queue(&queue)).await?.workload());

    let unknown = submit(in_one("example.com/aisle", Kind::Job.build("unknown"))).await?;
    unknown.eventually(waiting()).await?;
    submit(in_one(RACK, Kind::Job.build("near"))).await?.eventually(assigned(&[("a11", 1)])).await?;
    let anywhere = Kind::Job.build("anywhere").pod_annotation(UNCONSTRAINED_TOPOLOGY_ANNOTATION, "true");
    submit(anywhere).await?.eventually(assigned(&[("a11", 1)])).await?;
    submit(Kind::Job.build("plain")).await?.eventually(assigned(&[])).await?;

    unknown.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-09"], needs = [Topology]))]
async fn topology_is_awaited_and_kept(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(cx.manager.site_flavor()).create_without_waiting().await?;
    queue.cluster_queue.eventually(false_because(Active, Reason::TopologyNotFound)).await?;

    let topology = cx.manager.create(cx.manager.topology(&LEVELS)).await?;
    queue.cluster_queue.eventually(is_true(Active)).await?;
    topology.eventually(has_finalizer(RESOURCE_IN_USE_FINALIZER)).await?;

    topology.delete().await?;
    queue.cluster_queue.delete().await?;
    queue.cluster_queue.gone().await?;
    topology.is(terminating()).await?;
    queue.flavors[0].delete().await?;
    topology.gone().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-10"], kinds = |kind: Kind| kind.is_job_or_pod() && !kind.is_played(), needs = [Topology]))]
async fn two_requests_are_refused(cx: Scenario, kind: Kind) -> Result {
    let job = in_one(RACK, kind.build("train")).queue("main");
    cx.manager.dry_run(job.clone()).await?;

    cx.manager
        .dry_run(job.pod_annotation(PREFERRED_TOPOLOGY_ANNOTATION, BLOCK))
        .await
        .refused_for(PREFERRED_TOPOLOGY_ANNOTATION)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-10"], needs = [Topology]))]
async fn senseless_topology_is_refused(cx: Scenario) -> Result {
    let spec = ResourceFlavorSpec { topology_name: Some("site".to_owned()), ..ResourceFlavorSpec::default() };

    cx.manager.dry_run(cx.manager.topology(&[RACK, RACK])).await.refused_for("levels")?;
    cx.manager.dry_run(cx.manager.topology(&[HOSTNAME_LABEL, RACK])).await.refused_for("levels")?;
    cx.manager
        .dry_run(ResourceFlavor::new(&cx.manager.unique("site"), spec))
        .await
        .refused_for("nodeLabel")?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-09"], needs = [Topology]))]
async fn pod_set_cannot_have_two_flavors_with_a_topology(cx: Scenario) -> Result {
    let topology_name = cx.manager.topology(&LEVELS).metadata.name;
    let memory = Flavor::of("memory", "memory", Amount::units(1 << 30)).edit(|spec| {
        spec.node_labels.insert(SITE.to_owned(), cx.manager.namespace().to_owned());
        spec.topology_name = topology_name;
    });
    let queue = site(&cx, &[("a11", 9)]).await?.flavor(memory).create().await?;
    let job = |name| in_one(RACK, Kind::Job.build(name)).queue(&queue);

    let both = cx.manager.create(job("both").request("memory", Amount::units(100))).await?.workload();

    both.eventually(waiting().or(admitted())).await?;
    cx.manager.start(job("sentinel")).await?;
    both.never(admitted()).await?;
    Ok(())
}

//! How a job's own directives steer the choice of its flavor.

use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, Toleration};

use super::directives::{pod_spec, require, requirement, select, selects_only, strings, term};
use crate::prelude::*;

const OTHER_ZONE: NodeLabel = (ZONE.0, "b");

fn on_flavor(flavor: &str) -> Expect<Workload> {
    let flavors = |workload: &Workload| Some(workload.assignment("main")?.flavors.get("cpu")?.clone());
    has("flavor", flavors, Some(flavor.to_owned()))
}

/// A flavor whose nodes the Pods could not run on is passed over. Keys that no flavor sets do not count.
#[rstest]
#[case::node_selector(Flavor::new("unfit").node_label(OTHER_ZONE), |job: Draft| job.node_selector(ZONE))]
#[case::terms(Flavor::new("unfit").node_label(OTHER_ZONE), |job: Draft| job.pod_spec(|spec| require(spec, vec![term(&[ZONE, TIER])])))]
#[case::taint(Flavor::new("unfit").node_label(ZONE).taint("reserved"), |job| job)]
#[test_attr(scenario(proves = ["DIR-11"]))]
async fn incompatible_flavor_is_skipped(
    cx: Scenario,
    #[case] unfit: Flavor,
    #[case] direct: fn(Draft) -> Draft,
) -> Result {
    let queue = cx.manager.queue().flavor(unfit).flavor(Flavor::new("fit").node_label(ZONE)).create().await?;

    let job = cx.manager.create(direct(Kind::Job.build("choosy").node_selector(TIER).queue(&queue))).await?;

    job.workload().first(admitted()).await?.should(on_flavor(queue.flavors[1].name()))?;
    Ok(())
}

/// Each operator of a required term is read as the scheduler would read it.
#[rstest]
#[case::not_in("NotIn", "4", "6")]
#[case::greater("Gt", "4", "6")]
#[case::less("Lt", "4", "2")]
#[test_attr(scenario(proves = ["DIR-11"]))]
async fn operator_rules_out_a_flavor(
    cx: Scenario,
    #[case] operator: &str,
    #[case] bound: &str,
    #[case] fitting: &'static str,
) -> Result {
    const SPEED: &str = "batch-conformance/speed";
    let flavor = |name, speed| Flavor::new(name).node_label((SPEED, speed));
    let (unfit, fit) = (flavor("unfit", "4"), flavor("fit", fitting));
    let queue = cx.manager.queue().flavor(unfit).flavor(fit).create().await?;
    let rule = NodeSelectorRequirement { operator: operator.to_owned(), ..requirement(SPEED, &[bound]) };
    let term = NodeSelectorTerm { match_expressions: Some(vec![rule]), match_fields: None };

    let job = Kind::Job.build("choosy").pod_spec(|spec| require(spec, vec![term.clone()]));
    let job = cx.manager.create(job.queue(&queue)).await?;

    job.workload().first(admitted()).await?.should(on_flavor(queue.flavors[1].name()))?;
    Ok(())
}

/// A flavor is not passed over if one of the required terms allows it, or if it tolerates its own taint.
#[rstest]
#[case::one_of_two_terms(Flavor::new("fit").node_label(ZONE), vec![term(&[OTHER_ZONE]), term(&[ZONE])])]
#[case::own_toleration(Flavor::new("fit").node_label(ZONE).taint("spot").toleration("spot"), vec![term(&[ZONE])])]
#[test_attr(scenario(proves = ["DIR-11"]))]
async fn compatible_flavor_is_taken(
    cx: Scenario,
    #[case] fit: Flavor,
    #[case] terms: Vec<NodeSelectorTerm>,
) -> Result {
    let queue = cx.manager.queue().flavor(fit).flavor(Flavor::new("next").node_label(ZONE)).create().await?;

    let job = Kind::Job.build("choosy").pod_spec(|spec| require(spec, terms.clone()));
    let job = cx.manager.create(job.queue(&queue)).await?;

    job.workload().first(admitted()).await?.should(on_flavor(queue.flavors[0].name()))?;
    Ok(())
}

/// A toleration counts only if its key, its effect and its value all match the taint's.
#[rstest]
#[test_attr(scenario(proves = ["DIR-11"]))]
async fn near_misses_tolerate_nothing(cx: Scenario) -> Result {
    let (unfit, fit) = (Flavor::new("unfit").taint("reserved"), Flavor::new("fit").taint("open"));
    let queue = cx.manager.queue().flavor(unfit).flavor(fit).create().await?;
    let tolerations = vec![
        Toleration { operator: Some("Equal".into()), effect: None, ..toleration("open") },
        Toleration { effect: Some("NoExecute".into()), ..toleration("reserved") },
        Toleration { operator: Some("Equal".into()), value: Some("other".into()), ..toleration("reserved") },
    ];

    let job = Kind::Job.build("choosy").pod_spec(|spec| spec.tolerations = Some(tolerations.clone()));
    let job = cx.manager.create(job.queue(&queue)).await?;

    job.workload().first(admitted()).await?.should(on_flavor(queue.flavors[1].name()))?;
    Ok(())
}

/// With no compatible flavor a job waits, until it is given the toleration that it lacks.
#[rstest]
#[test_attr(scenario(proves = ["DIR-11"], kinds = |kind| kind.is_job() && kind.holds_templates()))]
async fn added_toleration_admits_a_waiting_job(cx: Scenario, kind: Kind) -> Result {
    let tainted = Flavor::new("tainted").taint("reserved").millicpu(0);
    let queue = cx.manager.queue().flavor(tainted).create().await?;
    let job = cx.manager.create(kind.build("picky").queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;
    cx.open_queue(&queue, 10, Kind::Job.build("tolerant").toleration("reserved")).await?;
    job.workload().never(admitted()).await?;

    job.edit(pod_spec(|spec| spec.tolerations = Some(vec![toleration("reserved")]))).await?;

    job.workload().eventually(admitted()).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// The selector that counts is the one that the Job has now, not the one that it was created with.
#[rstest]
#[test_attr(scenario(proves = ["STR-02"]))]
async fn edited_selector_of_a_waiting_job_counts(cx: Scenario) -> Result {
    let full = Flavor::new("full").node_label(OTHER_ZONE).millicpu(0);
    let free = Flavor::new("free").node_label(ZONE).node_label(POOL);
    let queue = cx.manager.queue().flavor(full).flavor(free).create().await?;
    let job = cx.manager.create(Kind::Job.build("mover").queue(&queue).node_selector(OTHER_ZONE)).await?;
    job.workload().eventually(waiting()).await?;

    job.edit(pod_spec(|spec| select(spec, ZONE))).await?;
    job.workload().eventually(on_flavor(queue.flavors[1].name())).await?;
    job.eventually(started().and(selects_only(&[ZONE, POOL]))).await?;

    job.workload().set_active(false).await?;
    job.eventually(suspended().and(selects_only(&[ZONE]))).await?;
    Ok(())
}

/// A Pod that is narrowed while it waits is not given a flavor that it has ruled out since.
#[rstest]
#[test_attr(scenario(proves = ["STR-02"]))]
async fn narrowed_selector_of_a_waiting_pod_counts(cx: Scenario) -> Result {
    let unfit = Flavor::new("unfit").node_label(OTHER_ZONE).millicpu(0);
    let queue = cx
        .manager
        .queue()
        .flavor(unfit)
        .flavor(Flavor::new("fit").node_label(ZONE).millicpu(0))
        .create()
        .await?;
    let pod = cx.manager.create(Kind::Pod.build("mover").queue(&queue)).await?;
    pod.workload().eventually(waiting()).await?;

    pod.edit(pod_spec(|spec| select(spec, ZONE))).await?;

    let selector = |workload: &Workload| workload.pod_set("main")?.template.clone()?.spec?.node_selector;
    pod.workload().eventually(has("nodeSelector", selector, Some(strings(&[ZONE])))).await?;
    queue.set_millicpu(0, 1).await?;
    queue.set_millicpu(1, 1).await?;
    pod.workload().eventually(on_flavor(queue.flavors[1].name())).await?;
    pod.eventually(started().and(selects_only(&[ZONE]))).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-02"]))]
async fn edited_affinity_of_a_waiting_job_counts(cx: Scenario) -> Result {
    let full = Flavor::new("full").node_label(OTHER_ZONE).millicpu(0);
    let queue = cx.manager.queue().flavor(full).flavor(Flavor::new("free").node_label(ZONE)).create().await?;
    let job = Kind::Job.build("mover").pod_spec(|spec| require(spec, vec![term(&[OTHER_ZONE])]));
    let job = cx.manager.create(job.queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;

    job.edit(pod_spec(|spec| require(spec, vec![term(&[ZONE])]))).await?;

    job.workload().eventually(on_flavor(queue.flavors[1].name())).await?;
    job.eventually(started()).await?;
    Ok(())
}

//! A tree of cohorts that is edited into place acts as if it had been so from the start.

use objects::kueue::{
    ClusterQueue, ClusterQueueSpec, LocalQueue, LocalQueueSpec, ResourceFlavor, ResourceFlavorSpec,
};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::compare_after_repair;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Flaw {
    CohortName,
    LendersCohort,
    LendersQuota,
    BorrowingLimit,
    LendingLimit,
    ParentName,
    CohortQuota,
    CohortBorrowingLimit,
    CohortLendingLimit,
}

fn inputs(_: Kind) -> Inputs {
    Inputs::default().any_of::<Flaw>().only(|input| !input.choices().is_empty()).with_each()
}

/// The job needs a millicore each from its queue in `west`, the lender in `east`, and the root.
fn objects(cluster: &Cluster, world: &str, flaws: &Input) -> Vec<Value> {
    let name = |name: &str| format!("{world}-{name}");
    let flavor = |quota| Flavor::new(&name("pool")).millicpu(quota);
    let one_unless = |flaw: Flaw| i64::from(!flaws.has(flaw));
    let either = |flaw: Flaw, right| name(if flaws.has(flaw) { "elsewhere" } else { right });
    let queue = |own: &str, cohort: String, flavor: Flavor| {
        let spec = ClusterQueueSpec {
            resource_groups: cluster.cohort(own, None, &[flavor]).spec.resource_groups,
            cohort_name: Some(cluster.unique(&cohort)),
            namespace_selector: Some(k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector::default()),
            ..ClusterQueueSpec::default()
        };
        json!(ClusterQueue::new(&cluster.unique(&name(own)), spec))
    };
    let cohort =
        |own, parent: Option<String>, flavor| json!(cluster.cohort(&name(own), parent.as_deref(), &[flavor]));
    let local = LocalQueueSpec { cluster_queue: cluster.unique(&name("main")), ..LocalQueueSpec::default() };
    let lent =
        flavor(one_unless(Flaw::LendersQuota)).lending_limit(flaws.has(Flaw::LendingLimit).then_some(0));
    vec![
        json!(ResourceFlavor::new(&cluster.unique(&name("pool")), ResourceFlavorSpec::default())),
        cohort("root", None, flavor(one_unless(Flaw::CohortQuota))),
        cohort(
            "west",
            Some(either(Flaw::ParentName, "root")),
            flavor(0).borrowing_limit(1 + one_unless(Flaw::CohortBorrowingLimit)),
        ),
        cohort("east", Some(name("root")), flavor(0).lending_limit(one_unless(Flaw::CohortLendingLimit))),
        queue("lender", either(Flaw::LendersCohort, "east"), lent),
        queue(
            "main",
            either(Flaw::CohortName, "west"),
            flavor(1).borrowing_limit(1 + one_unless(Flaw::BorrowingLimit)),
        ),
        json!(LocalQueue::new(world, local)),
    ]
}

#[rstest]
#[test_attr(scenario(proves = ["CON-11"], kinds = |kind| kind == Kind::Job, inputs = inputs, needs = [Cohorts]))]
async fn edited_cohort_acts_like_a_new_one(cx: Scenario, kind: Kind, input: Input) -> Result {
    let flawless = Input::default();
    let create = async |world: &str, flaws: &Input| {
        let stored = cx
            .together(objects(&cx.manager, world, flaws).into_iter().map(|it| cx.manager.create(it)))
            .await?;
        Step::Ok((stored, cx.manager.create(kind.build(world).queue(world).millicpu(3)).await?.workload()))
    };
    let (stored, edited) = create("edited", &input).await?;
    let repair = async {
        let versions =
            objects(&cx.manager, "edited", &input).into_iter().zip(objects(&cx.manager, "edited", &flawless));
        for (stored, (_, right)) in stored.iter().zip(versions).filter(|(_, (sent, right))| sent != right) {
            stored.edit(|object| object["spec"] = right["spec"].clone()).await?;
        }
        Ok(())
    };

    compare_after_repair(&cx, &edited, async { Ok(create("direct", &flawless).await?.1) }, repair).await
}

//! The Pod whose address all others are told.

use objects::jobset::{Coordinator, Network, marks};
use serde_json::json;

use super::support::{child, create, pod_template_of, train};
use crate::prelude::*;

fn coordinated(replicated_job: &str, job_index: Option<i32>, pod_index: Option<i32>) -> Draft {
    let coordinator =
        Coordinator { replicated_job: replicated_job.into(), job_index, pod_index, ..Coordinator::default() };
    train(&[("leader", 2, 3), ("workers", 1, 1)]).job_set_spec(|spec| spec.coordinator = Some(coordinator))
}

fn in_subdomain(draft: Draft, subdomain: &str) -> Draft {
    let network = Network { subdomain: Some(subdomain.into()), ..Network::default() };
    draft.job_set_spec(|spec| spec.network = Some(network))
}

/// Every Job and Pod has the coordinator's address as a label and as an annotation.
#[rstest]
#[case::by_default(coordinated("leader", None, None), "train-leader-0-0.train")]
#[case::as_specified(
    in_subdomain(coordinated("leader", Some(1), Some(2)), "peers"),
    "train-leader-1-2.peers"
)]
#[test_attr(scenario(proves = ["JS-22"], needs = [JobSetCoordinator]))]
async fn pods_are_told_their_coordinator(
    cx: Scenario,
    #[case] draft: Draft,
    #[case] address: &str,
) -> Result {
    let set = create(&cx, draft).await?;

    let job = child(&set, "workers-0", 0).await?.cast::<Job>().get().await?;
    let places = [job.metadata.clone(), pod_template_of(&job).metadata.unwrap_or_default()].map(|meta| {
        let [label, annotation] =
            [meta.labels, meta.annotations].map(|entries| entries?.remove(marks::COORDINATOR));
        json!({ "label": label, "annotation": annotation })
    });
    assert_snapshot!(yaml(&json!({ "job": places[0], "template": places[1] })).replace(address, "[address]"), @r"
    job:
      annotation: [address]
      label: [address]
    template:
      annotation: [address]
      label: [address]
    ");
    let is_told = has_label(marks::COORDINATOR, address).and(has_annotation(marks::COORDINATOR, address));
    let pods = set.pods().eventually(count(7).and(each(is_told))).await?;
    let address_of = |pod: &Pod| {
        let spec = pod.spec.clone()?;
        Some(format!("{}.{}", spec.hostname?, spec.subdomain?))
    };
    pods.should(exactly(1, has("hostname and subdomain", address_of, Some(address.to_owned()))))?;
    Ok(())
}

/// A coordinator that is no Pod with a fixed hostname is refused, as is an address that no label can hold.
#[rstest]
#[test_attr(scenario(proves = ["JS-23"], needs = [JobSetCoordinator]))]
async fn impossible_coordinator_is_refused(cx: Scenario) -> Result {
    let valid = coordinated("leader", Some(1), Some(2));
    let longest = 63 - "train-leader-1-2.".len();
    cx.manager.dry_run(in_subdomain(valid.clone(), &"s".repeat(longest))).await?;

    for impossible in [
        coordinated("absent", None, None),
        coordinated("leader", Some(2), None),
        coordinated("leader", Some(-1), None),
        coordinated("leader", None, Some(3)),
        valid.clone().job_spec(|job| job.completion_mode = Some("NonIndexed".into())),
        in_subdomain(valid, &"s".repeat(longest + 1)),
    ] {
        cx.manager.dry_run(impossible).await.refused_for("coordinator")?;
    }
    Ok(())
}

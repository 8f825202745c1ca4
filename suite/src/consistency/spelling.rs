//! Another spelling of the same job has the same outcome.

use k8s_openapi::api::core::v1::{PodSpec, Toleration};
use objects::quantity::Amount;
use strum::{IntoStaticStr, VariantArray};

use super::{assignments, helper, mebibytes, placement, reads, resources, set};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Spelling {
    Decimal,
    Bytes,
    Exponent,
    LimitsOnly,
    OmittedOperator,
    OmittedCount,
    EmptyFields,
    ReversedLists,
    Unsuspended,
    OwnManagedBy,
}

fn inputs(kind: Kind) -> Inputs {
    use Spelling::{Bytes, Decimal, EmptyFields, Exponent, LimitsOnly, OmittedCount, OmittedOperator};
    use Spelling::{OwnManagedBy, ReversedLists, Unsuspended};
    // Where directives go beside the template, the kind's operator merges the tolerations.
    let is_merged_later =
        kind.file().is_some_and(|file| file.pod_sets.iter().any(|it| it.injected.is_some()));
    let inputs =
        Inputs::default().any_of::<Spelling>().only(move |it| !(is_merged_later && it.has(OmittedOperator)));
    let inputs = inputs.with([
        Input::of(&[Decimal, Bytes, Unsuspended]),
        Input::of(&[OmittedOperator]),
        Input::of(&[Exponent, LimitsOnly, OmittedCount, EmptyFields, ReversedLists, OwnManagedBy]),
    ]);
    if kind == Kind::Job { inputs.with_each() } else { inputs }
}

fn spot() -> Toleration {
    Toleration { operator: Some("Equal".to_owned()), value: Some("yes".to_owned()), ..toleration("spot") }
}

fn plain(kind: Kind, name: &str) -> Draft {
    kind.build(name).millicpu(2).request("memory", mebibytes(1)).pod_spec(|pod| {
        pod.containers.push(helper(pod, "second", "3m"));
        pod.tolerations = Some(vec![spot(), toleration("own")]);
    })
}

fn respell(job: Draft, spelling: Spelling) -> Draft {
    let kind = job.job().kind();
    match spelling {
        Spelling::Decimal => job.pod_spec(|pod| set(&mut resources(pod).requests, "cpu", "0.002")),
        Spelling::Bytes => job.pod_spec(|pod| set(&mut resources(pod).requests, "memory", "1048576")),
        Spelling::Exponent => job.pod_spec(|pod| set(&mut resources(pod).requests, "cpu", "2e-3")),
        Spelling::LimitsOnly => job.pod_spec(|pod| resources(pod).limits = resources(pod).requests.take()),
        Spelling::OmittedOperator => {
            job.pod_spec(|pod| pod.tolerations.get_or_insert_default()[0].operator = None)
        }
        Spelling::OmittedCount => job.edit(|job| job.set_count(None)),
        Spelling::EmptyFields => job.pod_spec(|pod| {
            (pod.node_selector, pod.init_containers) = (Some([].into()), Some(Vec::new()));
            resources(pod).limits.get_or_insert_default();
        }),
        Spelling::ReversedLists => job.pod_spec(|pod| {
            pod.containers.reverse();
            pod.tolerations.get_or_insert_default().reverse();
        }),
        Spelling::Unsuspended => job.suspend(false),
        Spelling::OwnManagedBy => job.managed_by(kind.built_in_controller()),
    }
}

/// What any client that is written in Go does to a job which it updates.
fn canonicalize(pod: &mut PodSpec) {
    let all = pod.containers.iter_mut().flat_map(|container| &mut container.resources);
    for (_, quantity) in all.flat_map(|it| it.requests.iter_mut().chain(&mut it.limits)).flatten() {
        *quantity = quantity.0.parse::<Amount>().unwrap_or_default().into();
    }
}

#[rstest]
#[test_attr(scenario(proves = ["CON-02"], kinds = Kind::is_job_or_pod, inputs = inputs))]
async fn spelling_changes_no_outcome(cx: Scenario, kind: Kind, input: Input) -> Result {
    let flavor = Flavor::new("pool").quota("memory", mebibytes(64)).node_label(POOL).taint("own");
    let queue = cx.manager.queue().flavor(flavor.edit(|spec| spec.tolerations.push(spot()))).create().await?;
    let plain_job = cx.manager.start(plain(kind, "plain").queue(&queue)).await?;

    let respelled = input.all().into_iter().fold(plain(kind, "respelled"), respell);
    let job = cx.manager.start(respelled.queue(&queue)).await.under_test()?;

    let workload = job.workload().pin().await?;
    workload.is(reads(assignments, assignments(&plain_job.workload().get().await?))).await?;
    job.is(reads(placement, placement(&plain_job.get().await?))).await?;

    let running = job.from_here().await?;
    job.edit(|job| job.edit_templates(|template| canonicalize(template.spec.get_or_insert_default())))
        .await?;
    cx.manager.await_job_controller(kind).await?;
    running.always(started()).await?;
    workload.never_deleted().await?;
    Ok(())
}

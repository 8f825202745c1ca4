//! An extreme job is refused or treated right, and never makes quota free.

use k8s_openapi::api::core::v1::{Container, EnvVar};
use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::LocalQueue;
use objects::quantity::Amount;
use strum::{IntoStaticStr, VariantArray};

use super::{helper, mebibytes, resources, set};
use crate::prelude::*;

/// No controller makes the Pods of such a job, should it ever start.
const NOBODY: &str = "example.com/nobody";
const MOST_POD_SETS: usize = 18;
const MOST_FLAVORS: usize = 64;

/// Each is too large for the quota, or below zero.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Excess {
    /// It fits 64 bits in cores, and not in millicores.
    HugeCpu,
    #[strum(serialize = "beyond_64_bits")]
    Beyond64Bits,
    /// The containers' sum does not fit 64 bits.
    HugeSum,
    /// The product of count and request is 2 to the 64th.
    HugeProduct,
    /// The product of two counts is 2 to the 32nd.
    HugeCount,
    NegativeRequest,
    NegativeCount,
}

fn excesses(kind: Kind) -> Inputs {
    let needs_a_count =
        |input: &Input| input.has_any(&[Excess::HugeProduct, Excess::HugeCount, Excess::NegativeCount]);
    let has_a_count = kind.build("a").job().pod_sets().iter().any(|pod_set| !pod_set.count_fields.is_empty());
    let inputs = Inputs::default().one_of::<Excess>().only(move |input| has_a_count || !needs_a_count(input));
    if kind.is_played() {
        return inputs.with([Excess::HugeCount, Excess::NegativeRequest].map(|it| Input::of(&[it])));
    }
    inputs.with_each()
}

fn exceed(job: Draft, excess: Excess) -> Draft {
    let request = |job: Draft, resource, amount| {
        job.pod_spec(|pod| set(&mut resources(pod).requests, resource, amount))
    };
    match excess {
        Excess::HugeCpu => request(job, "cpu", "9223372036854776"),
        Excess::Beyond64Bits => request(job, "memory", "18446744073709551617"),
        Excess::HugeSum => request(job, "memory", "4Ei").pod_spec(|pod| {
            let resources = pod.containers[0].resources.clone();
            let more = ["b", "c", "d"].map(|name| helper(pod, name, "0"));
            pod.containers.extend(more.map(|it| Container { resources: resources.clone(), ..it }));
        }),
        Excess::HugeProduct => request(job.pods(4), "memory", "4Ei"),
        Excess::HugeCount => job.pods(1 << 16).edit(|job| {
            for field in job.pod_sets().into_iter().flat_map(|pod_set| pod_set.count_fields) {
                if let Ok(pointer) = field.try_into() {
                    job.set_field(&pointer, 1 << 16);
                }
            }
        }),
        Excess::NegativeRequest => request(job, "cpu", "-5m"),
        Excess::NegativeCount => job.edit(|job| job.set_count(Some(-5))),
    }
}

/// The kind multiplies two counts, and no controller of its own is there to refuse their product.
fn overflows_unchecked(kind: Kind, input: &Input) -> bool {
    let multiplies = kind.build("a").job().pod_sets().iter().any(|pod_set| pod_set.count_fields.len() > 1);
    kind.is_played() && multiplies && input.has(Excess::HugeCount)
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-06"],
    kinds = Kind::is_job_or_pod,
    inputs = |kind| excesses(kind).only(move |input| !overflows_unchecked(kind, input)),
))]
async fn extreme_job_frees_no_quota(cx: Scenario, kind: Kind, input: Input) -> Result {
    submit(&cx, kind, input.one()).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-42"],
    kinds = Kind::is_job,
    inputs = |kind| excesses(kind).only(move |input| overflows_unchecked(kind, input)),
))]
async fn product_of_counts_does_not_wrap(cx: Scenario, kind: Kind, input: Input) -> Result {
    submit(&cx, kind, input.one()).await
}

async fn submit(cx: &Scenario, kind: Kind, excess: Excess) -> Result {
    let is_negative = matches!(excess, Excess::NegativeRequest | Excess::NegativeCount);
    let flavor = Flavor::new("main").millicpu(10).quota("memory", mebibytes(10));
    let queue = cx.manager.queue().flavor(flavor).create().await?;

    let answer =
        cx.manager.create(exceed(kind.build("extreme").queue(&queue).managed_by(NOBODY), excess)).await;

    let Ok(extreme) = answer else { return Ok(answer.accepted().map(drop)?) };
    cx.manager.await_job_controller(kind).await?;
    let too_large = Kind::Job.build("too-large").queue(&queue).managed_by(NOBODY).millicpu(11);
    let too_large = cx.manager.create(too_large).await?.workload();
    too_large.eventually(waiting()).await?;
    cx.manager.start(Kind::Job.build("small").queue(&queue).managed_by(NOBODY)).await.under_test()?;
    too_large.never(is_true(QuotaReserved)).await?;
    if !is_negative {
        extreme.always(suspended()).await?;
        let with_quota = extreme.workload().history().await?.iter().filter(|it| it.has_quota()).count();
        with_quota.should(has(
            "versions of the extreme job's Workload that have quota",
            |count: &usize| *count,
            0,
        ))?;
    }
    Ok(())
}

/// Each is the most, or the least, that is allowed.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Bound {
    LongestName,
    MostPodSets,
    MostFlavors,
    ExactQuota,
    ZeroRequest,
    /// Of a resource that the queue does not cover.
    ZeroUncovered,
    NoRequest,
    /// A variable is set twice in each container and init container.
    RepeatedVariable,
}

fn longest_name(kind: Kind) -> Option<usize> {
    // A JobSet leaves room for the names of its Pods. Other kinds may put their name in places with other limits.
    [(Kind::Job, 63), (Kind::JobSet, 45), (Kind::MpiJob, 253), (Kind::Pod, 253)]
        .into_iter()
        .find_map(|(known, length)| (known == kind).then_some(length))
}

fn bounds(kind: Kind) -> Inputs {
    let inputs = Inputs::default()
        .any_of::<Bound>()
        .only(move |input| !input.has(Bound::LongestName) || longest_name(kind).is_some())
        .only(move |input| !input.has(Bound::MostPodSets) || kind == Kind::JobSet)
        .only(move |input| !input.has(Bound::RepeatedVariable) || kind.holds_templates())
        .with([Bound::LongestName, Bound::MostPodSets, Bound::RepeatedVariable].map(|it| Input::of(&[it])));
    if kind == Kind::Job { inputs.with_each() } else { inputs }
}

fn reach(job: Draft, bound: Bound) -> Draft {
    match bound {
        Bound::MostPodSets => {
            let names: Vec<_> = (0..MOST_POD_SETS).map(|index| format!("set{index}")).collect();
            job.replicated_jobs(&names.iter().map(|name| (name.as_str(), 1, 1)).collect::<Vec<_>>())
        }
        Bound::ZeroRequest => job.millicpu(0),
        Bound::ZeroUncovered => job.request("memory", Amount::ZERO),
        Bound::NoRequest => job.pod_spec(|pod| pod.containers[0].resources = None),
        Bound::RepeatedVariable => job.pod_spec(|pod| {
            let variable = |value: &str| EnvVar {
                name: "MODE".to_owned(),
                value: Some(value.to_owned()),
                value_from: None,
            };
            pod.containers[0].env = Some(vec![variable("first"), variable("last")]);
            pod.init_containers = Some(vec![helper(pod, "init", "0")]);
        }),
        Bound::LongestName | Bound::MostFlavors | Bound::ExactQuota => job,
    }
}

#[rstest]
#[test_attr(scenario(proves = ["CON-07"], kinds = Kind::is_job_or_pod, inputs = bounds))]
async fn job_at_a_bound_is_admitted(cx: Scenario, kind: Kind, input: Input) -> Result {
    let length = longest_name(kind).filter(|_| input.has(Bound::LongestName)).unwrap_or(5);
    let job = input.all().into_iter().fold(kind.build(&"n".repeat(length)).managed_by(NOBODY), reach);
    let quota = if input.has(Bound::ExactQuota) { job.pod_count() } else { 100 };
    let full = (1..MOST_FLAVORS).filter(|_| input.has(Bound::MostFlavors));
    let queue = full.fold(cx.manager.queue(), |queue, index| {
        queue.flavor(Flavor::new(&format!("full-{index}")).millicpu(0))
    });
    let queue = queue.flavor(Flavor::new("last").millicpu(quota)).create().await.under_test()?;

    let answer = cx.manager.start(job.queue(&queue)).await.under_test();

    // A kind's own schema may insist on unique names.
    if input.has(Bound::RepeatedVariable) && kind != Kind::Job && kind != Kind::Pod && answer.is_err() {
        return Ok(answer.refused_for("Duplicate value")?);
    }
    answer?;
    let admitted = |queue: &LocalQueue| queue.status.as_ref()?.admitted_workloads;
    queue.local_queue.eventually(has("admittedWorkloads", admitted, Some(1))).await?;
    Ok(())
}

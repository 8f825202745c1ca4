//! What is charged equals what the Pods request, as the API server holds them.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use objects::quantity::Amount;
use strum::{IntoStaticStr, VariantArray};

use self::Cost::{
    DefaultLimit, DefaultRequest, EarlyInit, Gpu, Init, Limit, ManyPods, Memory, Overhead, PodLimit,
    PodRequest, SecondContainer, Sidecar,
};
use super::{
    Amounts, GPU, Quantities, helper, limit_range, mebibytes, needs_pod_level_resources, only, resources,
    runtime_class, set,
};
use crate::prelude::*;

/// What bears on the cost of a Pod. Each has amounts of its own, so that no mistake hides another.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Cost {
    Memory,
    Limit,
    Gpu,
    SecondContainer,
    /// An init container before the sidecar.
    EarlyInit,
    Sidecar,
    Init,
    PodRequest,
    PodLimit,
    Overhead,
    DefaultRequest,
    DefaultLimit,
    ManyPods,
}

const DEFAULTS: &[Cost] = &[DefaultRequest, DefaultLimit];

fn inputs(kind: Kind) -> Inputs {
    let inputs = Inputs::default()
        .any_of::<Cost>()
        .only(move |input| kind.is_job() || !input.has(ManyPods))
        // The API server can refuse these, as the defaults outgrow the request that it has given the Pod.
        .only(|input| !(input.has(PodLimit) && input.has_any(&[Memory, Limit]) && input.has_any(DEFAULTS)));
    if kind == Kind::Job {
        return inputs.with_pairs().with([Input::of(&[EarlyInit, Sidecar, Init])]);
    }
    inputs.with([
        Input::of(&[Limit, Gpu, SecondContainer, Sidecar, Init, ManyPods]),
        Input::of(&[Memory, SecondContainer, Overhead, DefaultRequest]),
        Input::of(&[PodRequest, PodLimit]),
        Input::of(&[Memory, Gpu, SecondContainer, DefaultLimit]),
    ])
}

/// A limit meets another source for the same request. A Pod has been given its requests before it is queued.
fn has_two_sources(kind: Kind, input: &Input) -> bool {
    let beside_a_default = input.has(Limit) && !input.has(Memory) && input.has_any(DEFAULTS);
    kind.is_job() && (beside_a_default || input.has(PodLimit) && input.has_any(&[Memory, Limit]))
}

/// Upstream reads only the containers of an AppWrapper's templates.
fn is_hidden_in_a_wrapper(kind: Kind, input: &Input) -> bool {
    kind.name() == "app_wrapper" && input.has_any(&[EarlyInit, Sidecar, Init, PodRequest, PodLimit, Overhead])
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-01"],
    kinds = Kind::is_job_or_pod,
    inputs = |kind| inputs(kind).only(move |it| !has_two_sources(kind, it) && !is_hidden_in_a_wrapper(kind, it)),
))]
async fn charge_is_what_the_pods_request(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-24"],
    kinds = Kind::is_job,
    inputs = |kind| inputs(kind).only(move |it| has_two_sources(kind, it) && !is_hidden_in_a_wrapper(kind, it)),
))]
async fn limit_counts_as_kubernetes_counts_it(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-40"],
    kinds = Kind::is_job,
    inputs = |kind| inputs(kind).only(move |input| is_hidden_in_a_wrapper(kind, input)),
))]
async fn wrapped_template_is_charged_in_full(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

async fn compare(cx: &Scenario, kind: Kind, input: &Input) -> Result {
    let job = build(cx, kind, input).await?;
    let flavor = Flavor::new("main").quota("memory", mebibytes(4096)).quota(GPU, Amount::units(100));
    let queue = cx.manager.queue().flavor(flavor).create().await?;
    let mut templates = Vec::new();
    let job = job.templates(|template| templates.push(template.spec.clone().unwrap_or_default()));
    let mut requested = Vec::new();
    for (template, pod_set) in templates.iter().zip(job.job().pod_sets()) {
        let pod =
            cx.manager.dry_run(Kind::Pod.build("probe").pod_spec(|spec| spec.clone_from(template))).await?;
        let one = requests(&pod.typed::<Pod>().and_then(|pod| pod.spec).unwrap_or_default());
        requested.push((0..pod_set.count).fold(Amounts::new(), |total, _| sum(&total, &one)));
    }

    let job = cx.manager.create(job.queue(&queue)).await?;

    let workload = job.workload().eventually(admitted()).await?;
    let charged = |workload: &Workload| -> Vec<_> {
        let all = workload.admission().into_iter().flat_map(|admission| &admission.pod_set_assignments);
        all.map(|assignment| assignment.resource_usage.clone()).collect()
    };
    workload.should(has("resourceUsage of each pod set", charged, requested))?;
    // A busy controller can take longer over this than a digest waits for a change.
    job.eventually(started()).await.set_up("ADM-03")?;
    Ok(())
}

async fn build(cx: &Scenario, kind: Kind, input: &Input) -> Result<Draft> {
    if input.has_any(&[PodRequest, PodLimit]) {
        needs_pod_level_resources(cx)?;
    }
    if input.has_any(DEFAULTS) {
        let range = limit_range("defaults", |item| {
            item.default_request = only("memory", "2Mi").filter(|_| input.has(DefaultRequest));
            item.default = only("memory", "6Mi").filter(|_| input.has(DefaultLimit));
        });
        cx.manager.create(range).await?;
    }
    let class = cx.manager.unique("sandbox");
    if input.has(Overhead) {
        cx.manager.create(runtime_class(&class, "4m")).await?;
    }
    let job = if input.has(ManyPods) { kind.build("train").pods(3) } else { kind.build("train") };
    Ok(job.pod_spec(|pod| input.all().into_iter().for_each(|cost| add(cost, pod, &class))))
}

fn add(cost: Cost, pod: &mut PodSpec, runtime_class: &str) {
    let mut init = |name, cpu, restart_policy: Option<&str>| {
        let container =
            Container { restart_policy: restart_policy.map(str::to_owned), ..helper(pod, name, cpu) };
        pod.init_containers.get_or_insert_default().push(container);
    };
    match cost {
        EarlyInit => init("early", "9m", None),
        Sidecar => init("sidecar", "3m", Some("Always")),
        Init => init("init", "7m", None),
        Memory => set(&mut resources(pod).requests, "memory", "3Mi"),
        Limit => set(&mut resources(pod).limits, "memory", "5Mi"),
        Gpu => set(&mut resources(pod).limits, GPU, "1"),
        SecondContainer => pod.containers.push(helper(pod, "second", "2m")),
        PodRequest => set(&mut pod.resources.get_or_insert_default().requests, "cpu", "20m"),
        PodLimit => set(&mut pod.resources.get_or_insert_default().limits, "memory", "64Mi"),
        Overhead => pod.runtime_class_name = Some(runtime_class.to_owned()),
        DefaultRequest | DefaultLimit | ManyPods => {}
    }
}

/// The room that the Kubernetes scheduler needs for a Pod which has all its defaults.
fn requests(pod: &PodSpec) -> Amounts {
    let of = |container: &Container| amounts(&container.resources.clone().unwrap_or_default().requests);
    // The phases of its life: each init container beside the sidecars before it, and then all the others.
    let (mut sidecars, mut phases) = (Amounts::new(), Vec::new());
    for container in pod.init_containers.iter().flatten() {
        phases.push(sum(&sidecars, &of(container)));
        if container.restart_policy.is_some() {
            sidecars = sum(&sidecars, &of(container));
        }
    }
    phases.push(pod.containers.iter().fold(sidecars, |total, container| sum(&total, &of(container))));
    let mut needed = Amounts::new();
    for (resource, amount) in phases.into_iter().flatten() {
        needed.entry(resource).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
    }
    needed.extend(amounts(&pod.resources.clone().unwrap_or_default().requests));
    sum(&needed, &amounts(&pod.overhead))
}

fn amounts(list: &Quantities) -> Amounts {
    list.iter().flatten().map(|(resource, it)| (resource.clone(), it.0.parse().unwrap_or_default())).collect()
}

fn sum(first: &Amounts, second: &Amounts) -> Amounts {
    let of = |resource| [first, second].into_iter().filter_map(|list| list.get(resource).copied()).sum();
    first.keys().chain(second.keys()).map(|resource| (resource.clone(), of(resource))).collect()
}

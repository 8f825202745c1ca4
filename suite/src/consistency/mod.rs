//! Rules that need no expected value, over generated inputs (CON).

mod bystanders;
mod cohorts;
mod combinations;
mod configuration;
mod cost;
mod extremes;
mod features;
mod frame;
mod nodes;
mod path;
mod spelling;

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::{
    Container, LimitRange, LimitRangeItem, LimitRangeSpec, PodSpec, ResourceRequirements,
};
use k8s_openapi::api::node::v1::{Overhead, RuntimeClass};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use objects::quantity::Amount;
use serde_json::json;

use crate::prelude::*;

const GPU: &str = "example.com/gpu";

/// Upstream tries its waiting jobs again a second after a queue is created. That must not pass for the edit's effect.
const LATE_RETRY: Duration = Duration::from_millis(1500);

type Quantities = Option<BTreeMap<String, Quantity>>;
type Amounts = BTreeMap<String, Amount>;

fn set(list: &mut Quantities, resource: &str, quantity: &str) {
    list.get_or_insert_default().insert(resource.to_owned(), Quantity(quantity.to_owned()));
}

#[expect(clippy::unnecessary_wraps, reason = "every list of the API is optional")]
fn only(resource: &str, quantity: &str) -> Quantities {
    Some([(resource.to_owned(), Quantity(quantity.to_owned()))].into())
}

fn mebibytes(count: i64) -> Amount {
    Amount::units(count << 20)
}

/// Those of the first container.
fn resources(pod: &mut PodSpec) -> &mut ResourceRequirements {
    pod.containers[0].resources.get_or_insert_default()
}

/// A container like the Pod's first, which requests only this CPU.
fn helper(pod: &PodSpec, name: &str, cpu: &str) -> Container {
    let resources =
        Some(ResourceRequirements { requests: only("cpu", cpu), ..ResourceRequirements::default() });
    Container { name: name.to_owned(), resources, ..pod.containers[0].clone() }
}

fn metadata(name: &str) -> ObjectMeta {
    ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() }
}

/// A LimitRange for containers.
fn limit_range(name: &str, change: impl FnOnce(&mut LimitRangeItem)) -> LimitRange {
    let mut item = LimitRangeItem { type_: "Container".to_owned(), ..LimitRangeItem::default() };
    change(&mut item);
    LimitRange { metadata: metadata(name), spec: Some(LimitRangeSpec { limits: vec![item] }) }
}

fn runtime_class(name: &str, cpu: &str) -> RuntimeClass {
    let overhead = Some(Overhead { pod_fixed: only("cpu", cpu) });
    RuntimeClass { metadata: metadata(name), handler: "runc".to_owned(), overhead, scheduling: None }
}

/// Where the Pods of each pod set may run, and the labels that are not Kueue's or Kubernetes' own.
fn placement(job: &AnyJob) -> String {
    let of_template = |pod_set: PodSet| {
        let spec = pod_set.template.spec.unwrap_or_default();
        let mut labels = pod_set.template.metadata.and_then(|it| it.labels).unwrap_or_default();
        labels.retain(|key, _| key.starts_with("example.com/"));
        // An omitted operator is `Equal`, and their order means nothing.
        let mut tolerations = spec.tolerations.unwrap_or_default();
        for toleration in &mut tolerations {
            toleration.operator.get_or_insert_with(|| "Equal".to_owned());
        }
        tolerations.sort_by_key(yaml);
        json!({"labels": labels, "nodeSelector": spec.node_selector, "tolerations": tolerations})
    };
    yaml(&job.pod_sets().into_iter().map(of_template).collect::<Vec<_>>())
}

/// The flavors, count and charge of each pod set. Some kinds name their pod sets after the job.
fn assignments(workload: &Workload) -> String {
    let all = workload.admission().into_iter().flat_map(|admission| &admission.pod_set_assignments);
    let shown = all.map(|it| json!({"count": it.count, "flavors": it.flavors, "usage": it.resource_usage}));
    yaml(&shown.collect::<Vec<_>>())
}

/// Without the names of the two worlds that a rule compares.
fn anonymous(text: &str) -> String {
    text.replace("edited-", "").replace("direct-", "")
}

/// Waits until the Workload of the flawed world has been passed over, repairs that, and compares the two admissions.
async fn compare_after_repair(
    cx: &Scenario,
    edited: &Handle<Workload>,
    direct: impl Future<Output = Step<Handle<Workload>>>,
    repair: impl Future<Output = Step>,
) -> Result {
    edited.eventually(not(lacks(ConditionType::QuotaReserved))).await?;
    let (direct, ()) = futures::join!(direct, cx.outlast(LATE_RETRY));
    let expected = direct?.eventually(admitted()).await.set_up("ADM-03")?;
    edited.never(admitted()).await?;

    repair.await?;

    let decision = |it: &Workload| anonymous(&yaml(&it.admission()));
    edited.eventually(admitted()).await?.should(reads(decision, decision(&expected)))?;
    Ok(())
}

/// What `read` gives is this text, and a failure shows the lines that differ.
fn reads<K: 'static>(read: impl Fn(&K) -> String + Clone + 'static, text: String) -> Expect<K> {
    let shown = read.clone();
    Expect::new(text.clone(), move |object| read(object) == text, shown)
}

/// Lets the job succeed, if its kind can, and waits until its Workload has finished.
async fn finish(job: &Handle<AnyJob>, kind: Kind) -> Result {
    if kind.ends() {
        job.succeed().await?;
        job.workload().eventually(true_because(ConditionType::Finished, Reason::Succeeded)).await?;
    }
    Ok(())
}

/// The field `resources` of a Pod is on by default from this version.
fn needs_pod_level_resources(cx: &Scenario) -> Step {
    if cx.kubernetes_at_least(34)? {
        return Ok(());
    }
    Err(Stop::Skipped("pod-level resources need Kubernetes 1.34".to_owned()))
}

//! A configuration that is edited into place acts as if it had been so from the start.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Namespace;
use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::{AdmissionCheck, ClusterQueue, LocalQueue, QueueStatus};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::configuration::{Configuration, Flaw, Part, TEAM};
use super::{LATE_RETRY, anonymous, assignments, placement, reads};
use crate::prelude::*;

const CONTENDED: &[Flaw] = &[Flaw::Strategy, Flaw::Preemption, Flaw::Priority];
const OF_BOUNDS: &[Flaw] = &[Flaw::Maximum, Flaw::Minimum, Flaw::ExtraLimitRange];
const OF_DEFAULTS: &[Flaw] = &[Flaw::DefaultRequest, Flaw::Overhead];

#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Repair {
    /// An object that no finalizer holds is deleted and created again.
    Recreated,
}

fn inputs(kind: Kind) -> Inputs {
    let inputs = Inputs::default()
        .any_of::<Flaw>()
        .any_of::<Repair>()
        .only(|input| match input.all::<Flaw>().len() {
            0 => false,
            1 => true,
            // The other job could not start first, and no LimitRange has a minimum above its maximum.
            _ => !(input.has_any(CONTENDED) || input.has(Flaw::Minimum) && input.has(Flaw::Maximum)),
        })
        // Between the deletion and the creation the job may start without the defaults.
        .only(|input| !(input.has(Repair::Recreated) && input.has_any(OF_DEFAULTS)))
        // A Pod meets these when it is created, and never again.
        .only(move |input| kind.is_job() || !input.has_any(OF_BOUNDS) && !input.has_any(OF_DEFAULTS));
    if kind != Kind::Job {
        return inputs.with([Input::of(&[Flaw::FlavorLabels, Flaw::Quota])]);
    }
    inputs
        .with_each()
        .with([Flaw::HeldLocalQueue, Flaw::Priority].map(|flaw| Input::of(&[flaw]).and(Repair::Recreated)))
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-03"],
    kinds = Kind::is_job_or_pod,
    inputs = |kind| inputs(kind).only(|input| !input.has_any(OF_BOUNDS) && !input.has(Flaw::Priority)),
))]
async fn edited_configuration_acts_like_a_new_one(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-25"],
    kinds = Kind::is_job,
    inputs = |kind| inputs(kind).only(|input| input.has_any(OF_BOUNDS)),
))]
async fn lifted_bound_admits_a_waiting_job(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-44"],
    kinds = Kind::is_job_or_pod,
    inputs = |kind| inputs(kind).only(|input| input.has(Flaw::Priority)),
))]
async fn raised_class_lets_a_waiting_job_preempt(cx: Scenario, kind: Kind, input: Input) -> Result {
    compare(&cx, kind, &input).await
}

async fn compare(cx: &Scenario, kind: Kind, input: &Input) -> Result {
    let mut edited = World::create(cx, "edited", kind, input, input).await?;
    // Behind the head of a StrictFIFO queue, a Workload is not looked at.
    let looked_at = if input.has(Flaw::Strategy) { exists() } else { not(lacks(QuotaReserved)) };
    edited.job.workload().eventually(looked_at).await?;
    let flawless = Input::default();
    let (direct, ()) =
        futures::join!(World::create(cx, "direct", kind, input, &flawless), cx.outlast(LATE_RETRY));
    let direct = direct?;
    let workload = direct.job.workload().eventually(admitted()).await.set_up("ADM-03")?;
    let job = direct.job.eventually(started()).await.set_up("ADM-03")?;
    edited.job.workload().never(admitted()).await?;

    edited.repair(input).await?;

    let decision = |it: &Workload| anonymous(&format!("priority: {}\n{}", it.priority(), assignments(it)));
    edited.job.workload().eventually(admitted()).await?.should(reads(decision, decision(&workload)))?;
    edited.job.eventually(started()).await?.should(reads(placement, placement(&job)))?;

    let of_cluster_queue = |it: &ClusterQueue| totals(it.status.as_ref());
    let settled = has(
        "reserving and admitted",
        |it: &ClusterQueue| it.status.as_ref().map(numbers),
        Some((Some(1), Some(1))),
    );
    let queue = direct.cluster_queue().eventually(settled).await.set_up("ADM-05")?;
    edited.cluster_queue().eventually(reads(of_cluster_queue, of_cluster_queue(&queue))).await?;
    let of_local_queue = |it: &LocalQueue| totals(it.status.as_ref());
    edited.cluster.find("main").eventually(reads(of_local_queue, of_cluster_queue(&queue))).await?;
    Ok(())
}

/// Upstream's `pendingWorkloads` can go on counting a Workload that came before its queue was active.
fn numbers(status: &QueueStatus) -> (Option<i32>, Option<i32>) {
    (status.reserving_workloads, status.admitted_workloads)
}

fn totals(status: Option<&QueueStatus>) -> String {
    let flavors = status.iter().flat_map(|status| &status.flavors_usage);
    let usage = flavors
        .flat_map(|it| it.resources.iter().map(|used| (format!("{} {}", it.name, used.name), used.total)));
    anonymous(&yaml(&json!({"workloads": status.map(numbers), "usage": usage.collect::<BTreeMap<_, _>>()})))
}

/// A configuration in a namespace of its own, and the job that was submitted to it.
struct World {
    cluster: Cluster,
    configuration: Configuration,
    objects: BTreeMap<Part, (Value, Handle<Value>)>,
    check: Handle<AdmissionCheck>,
    job: Handle<AnyJob>,
}

impl World {
    /// The other jobs are those that `input` needs, whether or not this world has its `flaws`.
    async fn create(cx: &Scenario, name: &str, kind: Kind, input: &Input, flaws: &Input) -> Result<Self> {
        let team = if flaws.has(Flaw::NamespaceLabels) { "nobody" } else { "ours" };
        let cluster = cx.manager.other_namespace(name).with_namespace_label(TEAM, team);
        let configuration = Configuration { prefix: cluster.unique(name), pods: kind.build("a").pod_count() };
        let check = cluster.inactive_admission_check(&format!("{name}-check")).await?;
        check.set_active(!flaws.has(Flaw::InactiveCheck)).await?;
        let mut objects = BTreeMap::new();
        for (part, object) in configuration.objects(flaws) {
            objects.insert(part, (object.clone(), cluster.create(object).await?));
        }
        if input.has_any(CONTENDED) {
            let value = if input.has(Flaw::Strategy) { 20 } else { 5 };
            let class = cluster.priority_class(&format!("{name}-other"), value).await?;
            let other = configuration.job(kind, "other").label(names::PRIORITY_CLASS_LABEL, &class);
            if input.has(Flaw::Strategy) {
                let too_large = other.request("memory", super::mebibytes(64));
                cluster.create(too_large).await?.workload().eventually(waiting()).await.set_up("ADM-04")?;
            } else {
                cluster.start(other).await?;
            }
        }
        let job = cluster.create(configuration.job(kind, "train")).await?;
        Ok(Self { cluster, configuration, objects, check, job })
    }

    fn cluster_queue(&self) -> Handle<ClusterQueue> {
        self.cluster.find(&self.configuration.name("main"))
    }

    /// Writes only what has a flaw, so that nothing else can wake the job.
    async fn repair(&mut self, flaws: &Input) -> Result {
        if flaws.has(Flaw::NamespaceLabels) {
            self.cluster.find::<Namespace>(self.cluster.namespace()).set_label(TEAM, "ours").await?;
        }
        if flaws.has(Flaw::InactiveCheck) {
            self.check.set_active(true).await?;
        }
        for (part, right) in self.configuration.objects(&Input::default()) {
            let is_recreated = match part {
                Part::LocalQueue => flaws.has(Repair::Recreated) || flaws.has(Flaw::LocalQueueTarget),
                Part::Bounds | Part::PriorityClass => flaws.has(Repair::Recreated),
                _ => false,
            };
            match self.objects.remove(&part) {
                Some((sent, _)) if sent == right => continue,
                Some((_, stored)) if is_recreated => stored.delete().await?,
                Some((_, stored)) => {
                    let field = ["spec", "value", "overhead"]
                        .into_iter()
                        .find(|it| !right[it].is_null())
                        .unwrap_or_default();
                    stored.edit(|object| object[field] = right[field].clone()).await?;
                    continue;
                }
                None => {}
            }
            self.cluster.create(right).await?;
        }
        for (_, surplus) in self.objects.values() {
            surplus.delete().await?;
        }
        Ok(())
    }
}

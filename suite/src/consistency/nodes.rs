//! A node that is put right acts as if it had been so from the start.

use k8s_openapi::api::core::v1::{Node, Taint};
use objects::kueue::names::HOSTNAME_LABEL;
use strum::{IntoStaticStr, VariantArray};

use super::compare_after_repair;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Flaw {
    NoTopology,
    Cordoned,
    NodeTaints,
    NotReady,
    Allocatable,
    NodeLabels,
    /// A Pod that no queue knows is on the node, and then ends or is deleted.
    EndedPod,
    DeletedPod,
}

fn inputs(_: Kind) -> Inputs {
    Inputs::default().any_of::<Flaw>().only(|input| !input.choices().is_empty()).with_each()
}

fn node(cluster: &Cluster, flaws: &Input) -> Node {
    let mut node = cluster.node("a11", if flaws.has(Flaw::Allocatable) { 1 } else { 2 });
    let (spec, status) = (node.spec.get_or_insert_default(), node.status.get_or_insert_default());
    let taint = Taint { key: "broken".to_owned(), effect: "NoSchedule".to_owned(), ..Taint::default() };
    spec.unschedulable = flaws.has(Flaw::Cordoned).then_some(true);
    spec.taints = flaws.has(Flaw::NodeTaints).then_some(vec![taint]);
    status.conditions.take_if(|_| flaws.has(Flaw::NotReady));
    node.metadata.labels.get_or_insert_default().retain(|key, _| key != RACK || !flaws.has(Flaw::NodeLabels));
    node
}

struct World {
    cluster: Cluster,
    node: Handle<Node>,
    pods: Vec<(Flaw, Handle<Pod>)>,
    workload: Handle<Workload>,
}

impl World {
    async fn create(cluster: Cluster, name: &str, flaws: &Input) -> Step<Self> {
        let (node, mut pods) = (cluster.add_node(node(&cluster, flaws)).await?, Vec::new());
        for flaw in [Flaw::EndedPod, Flaw::DeletedPod].into_iter().filter(|flaw| flaws.has(*flaw)) {
            let pod = Kind::Pod
                .build("other")
                .generate_name()
                .pod_spec(|pod| pod.node_name = Some(node.name().to_owned()));
            pods.push((flaw, cluster.create(pod).await?.cast()));
        }
        if !pods.is_empty() {
            cluster.await_job_controller(Kind::Pod).await?;
        }
        if !flaws.has(Flaw::NoTopology) {
            cluster.create(cluster.topology(&[RACK, HOSTNAME_LABEL])).await?;
        }
        let queue = cluster
            .queue()
            .named(&format!("{name}-main"))
            .flavor(cluster.site_flavor())
            .create_without_waiting()
            .await?;
        let workload = cluster.create(Kind::Job.build("train").queue(&queue).millicpu(2)).await?.workload();
        Ok(Self { cluster, node, pods, workload })
    }

    /// A write that changes nothing makes no new version, and so wakes nobody.
    async fn repair(&self, flaws: &Input) -> Step {
        let right = node(&self.cluster, &Input::default());
        self.node.edit(|it| it.spec.clone_from(&right.spec)).await?;
        self.node.set_label(RACK, "1").await?;
        if flaws.has_any(&[Flaw::NotReady, Flaw::Allocatable]) {
            self.node.edit_status(|it| it.status.clone_from(&right.status)).await?;
        }
        for (flaw, pod) in &self.pods {
            if *flaw == Flaw::EndedPod { pod.succeed().await? } else { pod.delete().await? }
        }
        if flaws.has(Flaw::NoTopology) {
            self.cluster.create(self.cluster.topology(&[RACK, HOSTNAME_LABEL])).await?;
        }
        Ok(())
    }
}

#[rstest]
#[test_attr(scenario(proves = ["CON-12", "TAS-04"], kinds = |kind| kind == Kind::Job, inputs = inputs, needs = [Topology]))]
async fn repaired_node_acts_like_a_new_one(cx: Scenario, input: Input) -> Result {
    let create =
        async |name, flaws: &Input| World::create(cx.manager.other_namespace(name), name, flaws).await;
    let edited = create("edited", &input).await?;

    let direct = async { Ok(create("direct", &Input::default()).await?.workload) };
    compare_after_repair(&cx, &edited.workload, direct, edited.repair(&input)).await
}

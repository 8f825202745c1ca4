//! Nodes of a scenario's own, in blocks and racks, and the flavor that stands for them.

use k8s_openapi::api::core::v1::{Node, NodeCondition, NodeSpec, NodeStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use objects::kueue::names::HOSTNAME_LABEL;
use objects::kueue::{Topology, TopologyLevel, TopologySpec};
use objects::quantity::Amount;

use super::cluster::Cluster;
use super::handle::Handle;
use super::queue::Flavor;
use crate::draft::Draft;
use crate::error::{Step, Stop};

pub const BLOCK: &str = "batch-conformance/block";
pub const RACK: &str = "batch-conformance/rack";
/// Its value is the scenario's namespace, so that no other scenario's flavor selects the node.
pub const SITE: &str = "batch-conformance/site";

impl Cluster {
    /// Describes the Topology `site`.
    pub fn topology(&self, levels: &[&str]) -> Topology {
        let level =
            |label: &&str| TopologyLevel { node_label: (*label).to_owned(), ..TopologyLevel::default() };
        let spec = TopologySpec { levels: levels.iter().map(level).collect(), ..TopologySpec::default() };
        Topology::new(&self.in_site("site"), spec)
    }

    /// The flavor `site`, with ample CPU, for that Topology and this namespace's nodes.
    pub fn site_flavor(&self) -> Flavor {
        Flavor::new(self.in_site("site").trim_start_matches(&self.unique(""))).shared().edit(|spec| {
            spec.node_labels.insert(SITE.to_owned(), self.namespace().to_owned());
            spec.topology_name = Some(self.in_site("site"));
        })
    }

    /// Describes a ready Node. The three characters of its name, such as `a12`, are its block, its rack and its number.
    pub fn node(&self, name: &str, millicpu: i64) -> Node {
        let (full_name, part) = (self.in_site(name), |at| name.get(at..=at).unwrap_or_default());
        let labels =
            [(SITE, self.namespace()), (BLOCK, part(0)), (RACK, part(1)), (HOSTNAME_LABEL, &full_name)];
        let labels = Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        let room = [
            ("cpu", Amount::millis(millicpu)),
            ("memory", Amount::units(1 << 30)),
            ("pods", Amount::units(110)),
        ];
        let ready = NodeCondition {
            type_: "Ready".to_owned(),
            status: "True".to_owned(),
            ..NodeCondition::default()
        };
        Node {
            metadata: ObjectMeta { name: Some(full_name), labels, ..ObjectMeta::default() },
            spec: Some(NodeSpec::default()),
            status: Some(NodeStatus {
                allocatable: Some(room.map(|(resource, amount)| (resource.to_owned(), amount.into())).into()),
                conditions: Some(vec![ready]),
                ..NodeStatus::default()
            }),
        }
    }

    /// Skips the scenario on a cluster with real nodes, whose controllers would act on a Node that has no kubelet.
    pub async fn add_node(&self, node: Node) -> Step<Handle<Node>> {
        if self.state()?.nodes.are_real {
            return Err(Stop::Skipped(
                "it makes Nodes, which the suite does only where none is real".to_owned(),
            ));
        }
        let (spec, created) = (node.spec.clone(), self.create(node).await?);
        // The API server taints a new Node as not ready, and here no controller takes that back.
        created.edit(|node| node.spec.clone_from(&spec)).await?;
        Ok(created)
    }

    /// Like [`Self::unique`], and different in each of the scenario's namespaces.
    fn in_site(&self, name: &str) -> String {
        format!("{}-{name}", self.namespace())
    }
}

impl Draft {
    /// Annotates each template, or the Pod itself.
    pub fn pod_annotation(self, key: &str, value: &str) -> Self {
        if !self.job().kind().is_job() {
            return self.annotation(key, value);
        }
        self.templates(|template| {
            let annotations = template.metadata.get_or_insert_default().annotations.get_or_insert_default();
            annotations.insert(key.to_owned(), value.to_owned());
        })
    }
}

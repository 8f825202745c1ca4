//! A Topology, what a pod set asks of it, and the domains that the pod set is given.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kueue.x-k8s.io",
    version = "v1beta2",
    derive = "Default",
    derive = "PartialEq",
    kind = "Topology",
    plural = "topologies",
    doc = "The node labels that say which nodes are near each other."
)]
#[serde(rename_all = "camelCase")]
pub struct TopologySpec {
    /// From the widest to the narrowest.
    #[schemars(length(min = 1, max = 16))]
    pub levels: Vec<TopologyLevel>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologyLevel {
    #[schemars(length(min = 1, max = 316))]
    pub node_label: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologyRequest {
    /// All pods must be in one domain of this level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<String>,
    /// All pods go into one domain of this level if they can, and else of a wider one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconstrained: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_index_label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub_group_index_label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub_group_count: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_group_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_slice_required_topology: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_slice_size: Option<i32>,
    #[schemars(schema_with = "schema::opaque_list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub podset_slice_required_topology_constraints: Vec<Value>,
}

/// How many pods go into each domain. The API stores it column by column, in slices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TopologyAssignment {
    pub levels: Vec<String>,
    slices: Vec<Slice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Slice {
    domain_count: i32,
    values_per_level: Vec<Column<String, Values>>,
    pod_counts: Column<i32, Vec<i32>>,
}

/// One value for all domains of a slice, or one for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Column<One, Each> {
    #[serde(skip_serializing_if = "Option::is_none")]
    universal: Option<One>,
    #[serde(skip_serializing_if = "Option::is_none")]
    individual: Option<Each>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Values {
    #[serde(skip_serializing_if = "String::is_empty")]
    prefix: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    suffix: String,
    roots: Vec<String>,
}

/// One domain of an assignment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    /// The `nodeSelector` of the pods that go into it.
    pub selector: BTreeMap<String, String>,
    pub pods: i32,
}

impl TopologyAssignment {
    /// Each domain has a value for each level, and a number of pods.
    pub fn new(levels: &[String], domains: &[(&[String], i32)]) -> Self {
        let column = |level: usize| {
            let roots = domains.iter().filter_map(|(values, _)| values.get(level).cloned()).collect();
            Column { universal: None, individual: Some(Values { roots, ..Values::default() }) }
        };
        let slice = Slice {
            domain_count: i32::try_from(domains.len()).unwrap_or(i32::MAX),
            values_per_level: (0..levels.len()).map(column).collect(),
            pod_counts: Column { universal: None, individual: Some(domains.iter().map(|it| it.1).collect()) },
        };
        Self { levels: levels.to_vec(), slices: vec![slice] }
    }

    pub fn domains(&self) -> Vec<Domain> {
        let of_slice = |slice: &Slice| -> Vec<Domain> {
            // Without a list, all domains of a slice would be the same one.
            let listed =
                slice.values_per_level.iter().filter_map(|it| Some(it.individual.as_ref()?.roots.len()));
            (0..listed.max().unwrap_or(1)).filter_map(|at| slice.domain(&self.levels, at)).collect()
        };
        self.slices.iter().flat_map(of_slice).collect()
    }
}

impl Slice {
    fn domain(&self, levels: &[String], at: usize) -> Option<Domain> {
        let value = |column: &Column<String, Values>| {
            column.universal.clone().or_else(|| {
                let Values { prefix, suffix, roots } = column.individual.as_ref()?;
                Some(format!("{prefix}{}{suffix}", roots.get(at)?))
            })
        };
        let entries =
            levels.iter().zip(&self.values_per_level).map(|(key, it)| Some((key.clone(), value(it)?)));
        let pods =
            self.pod_counts.universal.or_else(|| self.pod_counts.individual.as_ref()?.get(at).copied())?;
        Some(Domain { selector: entries.collect::<Option<_>>()?, pods })
    }
}

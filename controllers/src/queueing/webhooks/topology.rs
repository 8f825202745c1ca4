//! What a Topology and its flavors must keep to. Assignments that have been made rest on both.

use batch_api::kueue::names::HOSTNAME_LABEL;
use batch_api::kueue::{ResourceFlavorSpec, TopologySpec};

use super::labels;
use crate::runtime::Refusal;

pub(super) fn faults(new: &TopologySpec, old: Option<&TopologySpec>) -> Vec<Refusal> {
    let mut faults = Vec::from_iter(old.filter(|old| *old != new).map(|_| Refusal::immutable("spec.levels")));
    for (index, level) in new.levels.iter().enumerate() {
        let field = format!("spec.levels[{index}].nodeLabel");
        faults.extend(labels::key(&field, &level.node_label));
        if new.levels[..index].contains(level) {
            faults.push(Refusal::invalid(&field, "must be unique"));
        } else if level.node_label == HOSTNAME_LABEL && index + 1 < new.levels.len() {
            faults
                .push(Refusal::invalid(&field, format_args!("{HOSTNAME_LABEL} can only be the last level")));
        }
    }
    faults
}

pub(super) fn flavor_faults(new: &ResourceFlavorSpec, old: Option<&ResourceFlavorSpec>) -> Vec<Refusal> {
    let mut faults = Vec::new();
    if new.topology_name.is_some() && new.node_labels.is_empty() {
        faults.push(Refusal::required(
            "spec.nodeLabels",
            "a flavor with a topology needs at least one nodeLabel",
        ));
    }
    if let Some(old) = old.filter(|old| old.topology_name.is_some()) {
        let changes = [
            ("spec.topologyName", new.topology_name != old.topology_name),
            ("spec.nodeLabels", new.node_labels != old.node_labels),
            ("spec.tolerations", new.tolerations != old.tolerations),
        ];
        faults.extend(
            changes.into_iter().filter(|(_, changed)| *changed).map(|(field, _)| Refusal::immutable(field)),
        );
    }
    faults
}

//! What queueing reads of a Pod.

use k8s_openapi::api::core::v1::Pod;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

pub(crate) fn gates(pod: &Pod) -> Vec<&str> {
    let gates = pod.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
    gates.map(|gate| gate.name.as_str()).collect()
}

pub(crate) fn phase(pod: &Pod) -> Phase {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()?.parse().ok()).unwrap_or_default()
}

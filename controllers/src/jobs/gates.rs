//! Admission gates: the names of controllers that must each let a job go before it may be given quota.

use std::collections::BTreeSet;

use batch_api::kueue::names::ADMISSION_GATED_BY_ANNOTATION;
use batch_api::kueue::{Workload, gated_by};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;

use super::metadata::{annotation_path, is_dns_subdomain};
use crate::runtime::Refusal;

const LONGEST_NAME: usize = 63;

pub(crate) fn copy_gates(owner: &ObjectMeta, workload: &mut Workload) {
    match gated_by(owner) {
        Some(gates) => {
            drop(workload.annotations_mut().insert(ADMISSION_GATED_BY_ANNOTATION.into(), gates.into()))
        }
        None => workload
            .metadata
            .annotations
            .iter_mut()
            .for_each(|all| drop(all.remove(ADMISSION_GATED_BY_ANNOTATION))),
    }
}

/// A gate that came later could find the job admitted already, so an update may only remove some.
pub(crate) fn validate_gates(meta: &ObjectMeta, old: Option<&ObjectMeta>) -> Option<Refusal> {
    let (gates, field) = (names(meta), annotation_path(ADMISSION_GATED_BY_ANNOTATION));
    if let Some(name) = gates.iter().find(|name| !is_gate_name(name)) {
        let why = format!("{name:?}: must be a domain and a path, of at most {LONGEST_NAME} characters");
        return Some(Refusal::invalid(field, why));
    }
    if gates.iter().collect::<BTreeSet<_>>().len() < gates.len() {
        return Some(Refusal::invalid(field, "names a gate twice"));
    }
    let is_added = |old| gates.iter().any(|name| !names(old).contains(name));
    old.is_some_and(is_added).then(|| Refusal::forbidden(field, "gates can be removed, but not added"))
}

fn names(meta: &ObjectMeta) -> Vec<&str> {
    gated_by(meta).into_iter().flat_map(|gates| gates.split(',')).map(str::trim).collect()
}

fn is_gate_name(name: &str) -> bool {
    let is_path = |path: &str| {
        !path.is_empty() && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+;=:".contains(c))
    };
    name.len() <= LONGEST_NAME
        && name.split_once('/').is_some_and(|(domain, path)| is_dns_subdomain(domain) && is_path(path))
}

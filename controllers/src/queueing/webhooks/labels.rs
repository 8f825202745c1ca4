//! Kubernetes' rules for what ends up on a pod, checked early so that an admitted job can always start.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;

use crate::runtime::Refusal;

pub(super) const TAINT_EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

fn is_word(text: &str, inner: impl Fn(char) -> bool) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric) && text.ends_with(alphanumeric) && text.chars().all(inner)
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_subdomain(text: &str) -> bool {
    let is_part = |part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    text.len() <= 253 && text.split('.').all(is_part)
}

/// The key of a label, an annotation or a taint, or the name of a resource.
pub(super) fn key(field: &str, key: &str) -> Option<Refusal> {
    let valid =
        key.split_once('/').map_or(is_name(key), |(prefix, name)| is_subdomain(prefix) && is_name(name));
    (!valid).then(|| {
        Refusal::invalid(field, format_args!("{key:?} is not a name such as gpu or example.com/gpu"))
    })
}

pub(super) fn value(field: &str, value: &str) -> Option<Refusal> {
    let rule = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    (!value.is_empty() && !is_name(value))
        .then(|| Refusal::invalid(field, format_args!("{value:?} must be {rule}")))
}

pub(super) fn labels(field: &str, labels: &BTreeMap<String, String>) -> Vec<Refusal> {
    labels.iter().flat_map(|(name, text)| [key(field, name), value(field, text)]).flatten().collect()
}

pub(super) fn tolerations(field: &str, tolerations: &[Toleration]) -> Vec<Refusal> {
    let mut faults = Vec::new();
    for (index, toleration) in tolerations.iter().enumerate() {
        let [name, operator, text, effect] =
            [&toleration.key, &toleration.operator, &toleration.value, &toleration.effect]
                .map(|part| part.as_deref().unwrap_or_default());
        let field = |part| format!("{field}[{index}].{part}");
        let rules = [
            ("operator", ["", "Equal", "Exists"].contains(&operator), "must be Equal or Exists"),
            ("operator", !name.is_empty() || operator == "Exists", "must be Exists when there is no key"),
            ("value", text.is_empty() || operator != "Exists", "must be empty when the operator is Exists"),
            ("effect", effect.is_empty() || TAINT_EFFECTS.contains(&effect), "is not a taint effect"),
            (
                "effect",
                toleration.toleration_seconds.is_none() || effect == "NoExecute",
                "must be NoExecute when tolerationSeconds is set",
            ),
        ];
        let broken = rules.into_iter().filter(|(_, kept, _)| !kept);
        faults.extend(broken.map(|(part, _, rule)| Refusal::invalid(field(part), rule)));
        faults.extend(key(&field("key"), name).filter(|_| !name.is_empty()));
        faults.extend(value(&field("value"), text));
    }
    faults
}

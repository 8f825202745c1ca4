//! The names that end up in scenario ids, URLs and CRDs.

use yaml::KeyPath;

use super::{Check, require};
use crate::kind::KindFile;

const MAX_NAME_LENGTH: usize = 40;
/// Cases that scenarios have beside those of the kind files.
const RESERVED: [&str; 4] = ["pod", "pod_group", "deployment", "stateful_set"];

pub(super) fn check(file: &KindFile) -> Check {
    let (name, at) = (file.name.as_str(), KeyPath::named("name"));
    let is_snake_case = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    require(
        is_snake_case && name.len() <= MAX_NAME_LENGTH,
        &at,
        format!("`{name}` cannot be part of a scenario's id"),
        format!(
            "use up to {MAX_NAME_LENGTH} lower-case letters, digits and `_`, with a letter first: `my_job`"
        ),
    )?;
    require(
        !RESERVED.contains(&name),
        &at,
        format!("`{name}` is a case of the suite's own"),
        "choose another name",
    )?;

    let has_group = file.api_version.contains('/');
    type_meta(&KeyPath::default(), &file.api_version, &file.kind)?;
    require(
        has_group,
        &KeyPath::named("apiVersion"),
        "it names no group",
        "write GROUP/VERSION: `example.com/v1`",
    )?;
    if let Some(plural) = &file.plural {
        let message = format!("`{plural}` is not the name of a resource");
        require(
            is_dns_label(plural),
            &KeyPath::named("plural"),
            message,
            "copy `spec.names.plural` from the CRD",
        )?;
    }
    require(
        file.framework.as_ref().is_none_or(|it| !it.is_empty()),
        &KeyPath::named("framework"),
        "it is empty",
        "leave the key out if Kueue has no name for the kind",
    )?;
    require(
        file.default_managed_by.is_none() || file.managed_by.is_some(),
        &KeyPath::named("defaultManagedBy"),
        "the file does not say where `managedBy` is",
        "add `managedBy`, or remove this key",
    )
}

/// Checks the `apiVersion` and `kind` of the mapping at `at`.
pub(super) fn type_meta(at: &KeyPath, api_version: &str, kind: &str) -> Check {
    let is_group_version = match api_version.split_once('/') {
        Some((group, version)) => group.split('.').all(is_dns_label) && is_dns_label(version),
        None => api_version == "v1",
    };
    require(
        is_group_version,
        &at.key("apiVersion"),
        format!("`{api_version}` is not a group and a version"),
        "write GROUP/VERSION: `example.com/v1`",
    )?;
    require(
        kind.starts_with(|c: char| c.is_ascii_alphabetic()) && is_dns_label(&kind.to_ascii_lowercase()),
        &at.key("kind"),
        format!("`{kind}` is not the name of a kind"),
        "copy `spec.names.kind` from the CRD",
    )
}

/// A label as RFC 1123 defines it, in lower case.
pub(super) fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        && text.trim_matches('-') == text
}

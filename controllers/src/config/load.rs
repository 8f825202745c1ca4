//! Reads the configuration file, and refuses by name whatever cannot be honoured.

use std::path::{Path, PathBuf};

use kube::core::Selector;
use serde::Deserialize;
use serde_yaml::Value;

use super::{Config, Integrations, LeaderElection, MultiKueue};

const POD_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(Debug, thiserror::Error)]
#[error("cannot use the configuration {}: {problem}", path.display())]
pub struct LoadError {
    path: PathBuf,
    problem: String,
}

impl Config {
    /// Without a file, every key has its default.
    pub fn load(path: Option<&Path>) -> Result<Self, LoadError> {
        let error = |problem| LoadError { path: path.unwrap_or(Path::new("defaults")).into(), problem };
        let text = path.map(std::fs::read_to_string).transpose().map_err(|cause| error(cause.to_string()))?;
        let pod_namespace = std::fs::read_to_string(POD_NAMESPACE_FILE).ok();
        Self::parse(&text.unwrap_or_default(), pod_namespace.as_deref().map(str::trim)).map_err(error)
    }

    pub fn parse(text: &str, pod_namespace: Option<&str>) -> Result<Self, String> {
        let mut document = only_document(text.trim_start_matches('\u{feff}'))?;
        document.apply_merge().map_err(|error| error.to_string())?;
        if let Some(keys) = document.as_mapping_mut() {
            keys.retain(|_, value| !value.is_null());
            if let Some(namespace) = pod_namespace {
                keys.entry("namespace".into()).or_insert(namespace.into());
            }
        }
        let mut config: Self =
            serde_path_to_error::deserialize(document).map_err(|error| error.to_string())?;
        if config.integrations.frameworks.is_empty() {
            config.integrations = Integrations::default();
        }
        if config.multi_kueue.origin.is_empty() {
            config.multi_kueue.origin = MultiKueue::default().origin;
        }
        config.check().map(|()| config)
    }

    fn check(&self) -> Result<(), String> {
        let require = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(problem.to_owned()) };
        if let Some(selector) = self.managed_jobs_namespace_selector.clone() {
            Selector::try_from(selector).map_err(|error| format!("managedJobsNamespaceSelector: {error}"))?;
        }
        require(is_label_value(&self.namespace), "namespace: must be the name of a namespace")?;
        require(is_label_value(&self.multi_kueue.origin), "multiKueue.origin: must be a valid label value")?;
        require(self.webhook.port != 0, "webhook.port: must be from 1 to 65535")?;
        let LeaderElection { lease_duration, renew_deadline, retry_period, .. } = self.leader_election;
        require(!retry_period.is_zero(), "leaderElection.retryPeriod: must be more than zero")?;
        require(
            retry_period < renew_deadline,
            "leaderElection.renewDeadline: must be longer than retryPeriod",
        )?;
        require(
            renew_deadline < lease_duration,
            "leaderElection.leaseDuration: must be longer than renewDeadline",
        )
    }
}

fn only_document(text: &str) -> Result<Value, String> {
    let mut found = None;
    for document in serde_yaml::Deserializer::from_str(text) {
        let value = Value::deserialize(document).map_err(|error| error.to_string())?;
        if !value.is_null() && found.replace(value).is_some() {
            return Err("it holds more than one YAML document".into());
        }
    }
    Ok(found.unwrap_or_else(|| Value::Mapping(serde_yaml::Mapping::new())))
}

fn is_label_value(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::clean("multiKueue:\n  gcInterval: 1m30s\n")]
    #[case::as_editors_save_it(
        "\u{feff}# ours\r\n---\r\nmultiKueue:\r\n  gcInterval: 90s\r\nhealth:\r\n---\r\n"
    )]
    fn a_file_is_read_however_it_was_saved(#[case] text: &str) {
        let config = Config::parse(text, None).unwrap();
        assert_eq!(config.multi_kueue.gc_interval, Duration::from_secs(90));
        assert_eq!(config.multi_kueue.origin, "multikueue");
    }

    #[rstest]
    #[case::default("", None, "kueue-system")]
    #[case::that_of_the_pod("", Some("batch"), "batch")]
    #[case::configured("namespace: queues", Some("batch"), "queues")]
    fn the_namespace_is_found(#[case] text: &str, #[case] pod: Option<&str>, #[case] expected: &str) {
        assert_eq!(Config::parse(text, pod).unwrap().namespace, expected);
    }

    #[rstest]
    #[case::unimplemented_key("fairSharing: {}", "fairSharing: unknown field")]
    #[case::misspelt_key("multiKueue: {gcIntervall: 1s}", "multiKueue.gcIntervall: unknown field")]
    #[case::unknown_framework("integrations: {frameworks: [ray.io/rayjob]}", "integrations.frameworks[0]")]
    #[case::older_version("apiVersion: config.kueue.x-k8s.io/v1beta1", "apiVersion")]
    #[case::bad_duration("multiKueue: {gcInterval: soon}", "multiKueue.gcInterval")]
    #[case::bad_origin("multiKueue: {origin: a b}", "multiKueue.origin")]
    #[case::bad_address("metrics: {bindAddress: here}", "metrics.bindAddress")]
    #[case::lease_too_short("leaderElection: {leaseDuration: 5s}", "leaderElection.leaseDuration")]
    #[case::bad_selector(
        "managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: Near}]}",
        "managedJobsNamespaceSelector"
    )]
    #[case::two_documents("namespace: a\n---\nnamespace: b", "it holds more than one")]
    fn a_refusal_names_the_key(#[case] text: &str, #[case] expected: &str) {
        let problem = Config::parse(text, None).unwrap_err();
        assert!(problem.starts_with(expected), "{problem}");
    }
}

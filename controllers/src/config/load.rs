//! Reads the configuration file, and refuses by name whatever cannot be honoured.

use std::path::Path;

use kind_file::KindFile;
use kube::core::Selector;
use serde_json::{Value, json};
use yaml::{Document, File, Invalid, KeyPath, MIB};

use super::values::{FrameworkName, MISSING_FRAMEWORKS};
use super::{Config, Integrations, LeaderElection, MultiKueue, kinds};

const POD_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// As much as a ConfigMap holds.
const SIZE_LIMIT: usize = MIB;

#[derive(Debug, thiserror::Error)]
#[error("cannot use the configuration: {}{}", .0, .0.help.iter().fold(String::new(), |_, help| format!("; {help}")))]
pub struct LoadError(yaml::Error);

impl Config {
    /// Without a file, every key has its default.
    pub fn load(path: Option<&Path>) -> Result<Self, LoadError> {
        let pod_namespace = std::fs::read_to_string(POD_NAMESPACE_FILE).ok();
        let pod_namespace = pod_namespace.as_deref().map(str::trim);
        let Some(path) = path else { return Self::parse("", pod_namespace) };
        let folder = path.parent().unwrap_or(Path::new(""));
        File::read(path, SIZE_LIMIT)
            .and_then(|file| Self::read(&file, folder, pod_namespace))
            .map_err(LoadError)
    }

    pub fn parse(text: &str, pod_namespace: Option<&str>) -> Result<Self, LoadError> {
        let file = File::new("config.yaml", text.as_bytes(), SIZE_LIMIT);
        file.and_then(|file| Self::read(&file, Path::new(""), pod_namespace)).map_err(LoadError)
    }

    fn read(file: &File, folder: &Path, pod_namespace: Option<&str>) -> Result<Self, yaml::Error> {
        let mut document = if file.documents()?.is_empty() {
            File::new(file.name(), b"{}", SIZE_LIMIT)?
        } else {
            file.clone()
        }
        .document()?;
        if let Value::Object(keys) = &mut document.value {
            keys.retain(|_, value| !value.is_null());
            if let Some(namespace) = pod_namespace {
                keys.entry("namespace").or_insert(namespace.into());
            }
        }
        let mut config: Self = document.parse()?;
        if config.integrations.frameworks.is_empty() {
            config.integrations.frameworks = Integrations::default().frameworks;
        }
        if config.multi_kueue.origin.is_empty() {
            config.multi_kueue.origin = MultiKueue::default().origin;
        }
        config.check().map_err(|invalid| document.locate(invalid))?;
        config.with_job_kinds(document, folder)
    }

    fn with_job_kinds(self, mut document: Document, folder: &Path) -> Result<Self, yaml::Error> {
        let own = kinds::read(&self.integrations.kind_files, &document, folder)?;
        let frameworks = self.kind_frameworks(&own).map_err(|invalid| document.locate(invalid))?;
        if let Some(entries) = document.value.pointer_mut("/integrations/kindFiles") {
            *entries = json!(own);
        }
        Ok(Self { job_kinds: kinds::switched_on(&frameworks, own), document: document.value, ..self })
    }

    /// The entries of `integrations.frameworks` that name a kind file.
    fn kind_frameworks(&self, own: &[KindFile]) -> Result<Vec<&str>, Invalid> {
        let files = kind_file::shipped().iter().chain(own);
        let known: Vec<_> = files.filter_map(|file| file.framework.as_deref()).collect();
        let named =
            self.integrations.frameworks.iter().enumerate().filter_map(|(position, name)| match name {
                FrameworkName::Pods(_) => None,
                FrameworkName::Kind(name) if known.contains(&name.as_str()) => Some(Ok(name.as_str())),
                FrameworkName::Kind(name) if MISSING_FRAMEWORKS.iter().any(|it| it.name == name) => None,
                FrameworkName::Kind(name) => Some(Err(Invalid::new(
                    KeyPath::named("integrations").key("frameworks").index(position),
                    format!("no kind has the framework `{name}`"),
                    format!(
                        "describe it under `integrations.kindFiles`; the kind files have {}",
                        known.join(", ")
                    ),
                ))),
            });
        named.collect()
    }

    fn check(&self) -> Result<(), Invalid> {
        let invalid = |keys: &str, message: &str| {
            let path = keys.split('.').fold(KeyPath::default(), |path, key| path.key(key));
            Invalid { path, message: message.to_owned(), help: None }
        };
        let require = |holds: bool, keys, message| if holds { Ok(()) } else { Err(invalid(keys, message)) };
        if let Some(selector) = self.managed_jobs_namespace_selector.clone() {
            Selector::try_from(selector)
                .map_err(|error| invalid("managedJobsNamespaceSelector", &error.to_string()))?;
        }
        for (gate, is_on) in &self.feature_gates {
            let path = format!("featureGates.{gate}");
            if gate != "VisibilityOnDemand" || *is_on {
                return Err(invalid(
                    &path,
                    "is not implemented; only `VisibilityOnDemand: false` is accepted",
                ));
            }
        }
        require(is_label_value(&self.namespace), "namespace", "must be the name of a namespace")?;
        require(
            is_label_value(&self.multi_kueue.origin),
            "multiKueue.origin",
            "must be a valid label value",
        )?;
        let strategies = self.fair_sharing.as_ref().map(|it| &it.preemption_strategies);
        require(
            strategies.is_none_or(|it| !it.is_empty() && it.is_sorted_by(|a, b| a < b)),
            "fairSharing.preemptionStrategies",
            "must list LessThanOrEqualToFinalShare, LessThanInitialShare, or both in this order",
        )?;
        require(self.webhook.port != 0, "webhook.port", "must be from 1 to 65535")?;
        let LeaderElection { lease_duration, renew_deadline, retry_period, .. } = self.leader_election;
        require(!retry_period.is_zero(), "leaderElection.retryPeriod", "must be more than zero")?;
        require(
            retry_period < renew_deadline,
            "leaderElection.renewDeadline",
            "must be longer than retryPeriod",
        )?;
        require(
            renew_deadline < lease_duration,
            "leaderElection.leaseDuration",
            "must be longer than renewDeadline",
        )
    }
}

fn is_label_value(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || "-_.".contains(c))
}

#[cfg(test)]
mod tests;

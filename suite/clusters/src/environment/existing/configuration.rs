//! The `Configuration` of a cluster's queueing controller, as far as it bears on a run.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use crate::error::{Context, Error, Result};
use crate::implementation::{ServiceAccount, WrittenSettings};
use crate::{ClusterName, OWNED_LABEL, Settings};

/// A scenario leaves the Pods of an admitted job unbound for up to a few of its time-outs.
const SHORTEST_PODS_READY_TIMEOUT: Duration = Duration::from_mins(2);
/// Keys that change what the scenarios must expect.
const UNUSUAL: [&str; 5] =
    ["admissionFairSharing", "fairSharing", "featureGates", "objectRetentionPolicies", "resources"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Configuration {
    namespace: Option<String>,
    pub manage_jobs_without_queue_name: bool,
    managed_jobs_namespace_selector: Option<LabelSelector>,
    integrations: Option<Integrations>,
    multi_kueue: Option<MultiKueue>,
    wait_for_pods_ready: Option<WaitForPodsReady>,
    #[serde(flatten)]
    others: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Integrations {
    frameworks: Option<Vec<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MultiKueue {
    origin: Option<String>,
    #[serde(with = "humantime_serde")]
    gc_interval: Option<Duration>,
    #[serde(with = "humantime_serde")]
    worker_lost_timeout: Option<Duration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WaitForPodsReady {
    /// Only `v1beta1` has it.
    enable: Option<bool>,
    block_admission: Option<bool>,
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
}

impl Configuration {
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        let file = yaml::File::new(name, text.as_bytes(), yaml::MIB)?;
        Ok(if file.documents()?.is_empty() { Self::default() } else { file.document()?.parse()? })
    }

    pub(super) fn integrates(&self, framework: &str) -> bool {
        match self.integrations.as_ref().and_then(|it| it.frameworks.as_deref()) {
            None | Some([]) => framework == "batch/job",
            Some(frameworks) => frameworks.iter().any(|name| name == framework),
        }
    }

    pub(super) fn settings(&self, account: &ServiceAccount) -> Settings {
        let (given, usual) = (self.multi_kueue.clone().unwrap_or_default(), WrittenSettings::default());
        Settings {
            namespace: self.namespace.clone().unwrap_or_else(|| account.namespace.clone()),
            origin: given.origin.filter(|origin| !origin.is_empty()).unwrap_or(usual.origin),
            gc_interval: given.gc_interval.unwrap_or(usual.gc_interval),
            worker_lost_timeout: given.worker_lost_timeout.unwrap_or(usual.worker_lost_timeout),
            controller_user: account.user(),
            manages_unqueued_jobs: self.manage_jobs_without_queue_name,
        }
    }

    /// Refuses a cluster on which a run would do harm, or could only raise false alarms.
    pub(super) fn check(
        &self,
        cluster: ClusterName,
        namespace_labels: &BTreeMap<String, String>,
        findings: &mut Vec<String>,
    ) -> Result<()> {
        if let Some(wait) = self.wait_for_pods_ready.as_ref().filter(|it| it.enable != Some(false)) {
            let help = "judge the same release on the local provider";
            // In `v1beta1` it is on unless it is turned off.
            if wait.block_admission.or(wait.enable) == Some(true) {
                return Err(Error::new(format!(
                    "{cluster} has `waitForPodsReady.blockAdmission` on, so the suite's jobs would hold up all others"
                ))
                .with_help(help));
            }
            if wait.timeout.is_some_and(|it| !it.is_zero() && it < SHORTEST_PODS_READY_TIMEOUT) {
                return Err(Error::new(format!(
                    "`waitForPodsReady.timeout` on {cluster} is under two minutes, and would evict the suite's jobs"
                ))
                .with_help(help));
            }
        }
        if let Some(selector) = self.managed_jobs_namespace_selector.clone() {
            let selector =
                Selector::try_from(selector).context(|| format!("{cluster} has an invalid selector"))?;
            let mut labels = namespace_labels.clone();
            labels.extend(
                ["kubernetes.io/metadata.name", OWNED_LABEL].map(|key| (key.into(), "bc-any".into())),
            );
            if !selector.matches(&labels) {
                return Err(Error::new(format!(
                    "{cluster} queues jobs only in namespaces with `{selector}`"
                ))
                .with_help("give the suite's namespaces such labels with --namespace-label"));
            }
        }
        if self.manage_jobs_without_queue_name {
            findings
                .push(format!("{cluster} queues every job, so scenarios about unqueued jobs are skipped."));
        }
        let unusual: Vec<_> = UNUSUAL.into_iter().filter(|key| self.others.contains_key(*key)).collect();
        if !unusual.is_empty() {
            findings.push(format!(
                "{cluster} sets {}. The requirements assume the defaults, so a failure may come from that.",
                unusual.join(", ")
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::empty("# nothing\n", None)]
    #[case::patient("waitForPodsReady: {timeout: 30m0s}", None)]
    #[case::blocking("waitForPodsReady: {timeout: 30m, blockAdmission: true}", Some("hold up all others"))]
    #[case::blocking_by_default("waitForPodsReady: {enable: true}", Some("hold up all others"))]
    #[case::turned_off("waitForPodsReady: {enable: false, blockAdmission: true}", None)]
    #[case::impatient("waitForPodsReady: {timeout: 30s}", Some("would evict"))]
    #[case::selected("managedJobsNamespaceSelector: {matchLabels: {team: a}}", None)]
    #[case::not_selected("managedJobsNamespaceSelector: {matchLabels: {team: b}}", Some("team=b"))]
    fn a_harmful_or_futile_run_is_refused(#[case] text: &str, #[case] refusal: Option<&str>) {
        let labels = [("team".to_owned(), "a".to_owned())].into();

        let outcome =
            Configuration::parse("c", text).unwrap().check(ClusterName::Manager, &labels, &mut Vec::new());

        match refusal {
            Some(cause) => assert!(outcome.unwrap_err().to_string().contains(cause)),
            None => outcome.unwrap(),
        }
    }
}

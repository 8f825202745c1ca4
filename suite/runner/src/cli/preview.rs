//! What an operator is told before the suite creates anything in their clusters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use clusters::{ClusterName, Environment, Feature, OWNED_LABEL, Settings};
use harness::driver::Case;
use humantime::format_duration;

use crate::run::obstacle;

pub(super) fn preview(environment: &Environment, cases: &[Arc<Case>], timeout: Duration) -> String {
    let sections = [
        ("Found", found(environment)),
        ("Will create, and remove at the end", created(environment)),
        ("Will skip", skipped(environment, cases, timeout)),
    ];
    let mut text = String::new();
    for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        // Names come from the cluster, and must not steer a terminal.
        let lines = lines.iter().map(|line| format!("  {}\n", line.replace(char::is_control, " ")));
        text.extend([format!("{heading}\n")].into_iter().chain(lines));
    }
    text
}

fn found(environment: &Environment) -> Vec<String> {
    let implementation = environment.implementation();
    let servers = ClusterName::ALL.into_iter().filter_map(|cluster| {
        let server = environment.config(cluster)?.cluster_url;
        Some(format!("{cluster} at {server} runs {}.", implementation.on(cluster).title()))
    });
    let Settings { namespace, origin, gc_interval, worker_lost_timeout, .. } = &implementation.settings;
    let features: Vec<_> = implementation.features.iter().map(|feature| feature.name()).collect();
    let kinds: Vec<_> = implementation.kinds.iter().map(|kind| kind.name.as_str()).collect();
    let facts = [
        format!("Kubernetes: {}", environment.kubernetes_version()),
        format!("Features: {}", features.join(", ")),
        format!("Kinds: {}", kinds.join(", ")),
        format!(
            "Settings: namespace {namespace}, origin {origin}, gcInterval {}, workerLostTimeout {}",
            format_duration(*gc_interval),
            format_duration(*worker_lost_timeout)
        ),
    ];
    servers.chain(facts).chain(environment.findings().iter().cloned()).collect()
}

fn created(environment: &Environment) -> Vec<String> {
    let mut lines = vec![
        "A namespace for each scenario, with its jobs, Pods and LocalQueues.".to_owned(),
        "ClusterQueues, ResourceFlavors, AdmissionChecks, priority classes and other cluster-scoped objects."
            .to_owned(),
    ];
    let clusters = environment.clusters();
    let without_nodes = clusters.filter(|cluster| !environment.has_real_nodes(*cluster));
    lines.extend(without_nodes.map(|cluster| format!("A Node on {cluster}, which has no kubelet.")));
    if dispatches(environment) {
        let namespace = &environment.implementation().settings.namespace;
        lines.push(format!("MultiKueueClusters, each with a Secret in the namespace {namespace}."));
        let workers = ClusterName::WORKERS.into_iter().filter(|worker| environment.makes_account_on(*worker));
        lines.extend(
            workers.map(|it| format!("A ServiceAccount on {it}, with the role that MultiKueue needs.")),
        );
    }
    lines.push(format!("Each has the label {OWNED_LABEL}, and nothing else is changed."));
    lines
}

fn skipped(environment: &Environment, cases: &[Arc<Case>], timeout: Duration) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for stop in cases.iter().filter_map(|case| obstacle(environment, case)) {
        *counts.entry(stop.to_string()).or_default() += 1;
    }
    let mut lines: Vec<_> =
        counts.iter().map(|(reason, count)| format!("{count} of {}: {reason}.", cases.len())).collect();
    // A scenario also needs the features of the objects that it creates, which shows only when it runs.
    let features = &environment.implementation().features;
    let lacking = Feature::all().filter(|it| *it != Feature::UPGRADE && !features.contains(it));
    let lacking: Vec<_> = lacking.map(Feature::name).collect();
    if !lacking.is_empty() {
        lines.push(format!("Any that comes to need what is off or not installed: {}.", lacking.join(", ")));
    }
    lines.push("Any that comes to inject a fault, or to wait out workerLostTimeout.".to_owned());
    let needed = environment.implementation().settings.gc_interval * 3;
    if dispatches(environment) && needed > timeout {
        lines
            .push(format!("Any that waits out gcInterval. --timeout {} runs them.", format_duration(needed)));
    }
    lines
}

fn dispatches(environment: &Environment) -> bool {
    environment.implementation().features.contains(&Feature::MULTIKUEUE)
        && !environment.reachable_workers().is_empty()
}

use std::time::Duration;

use rstest::rstest;

use super::*;

#[rstest]
#[case::clean("multiKueue:\n  gcInterval: 1m30s\n")]
#[case::as_editors_save_it("\u{feff}# ours\r\n---\r\nmultiKueue:\r\n  gcInterval: 90s\r\nhealth:\r\n---\r\n")]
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
#[case::unimplemented_key("admissionFairSharing: {}", "admissionFairSharing: unknown field")]
#[case::no_strategy("fairSharing: {preemptionStrategies: []}", "fairSharing.preemptionStrategies")]
#[case::feature_gate("featureGates: {PartialAdmission: true}", "featureGates.PartialAdmission")]
#[case::misspelt_key("multiKueue: {gcIntervall: 1s}", "multiKueue.gcIntervall: unknown field")]
#[case::unknown_framework("integrations: {frameworks: [example.com/other]}", "integrations.frameworks[0]")]
#[case::older_version("apiVersion: config.kueue.x-k8s.io/v1beta1", "apiVersion")]
#[case::bad_duration("multiKueue: {gcInterval: soon}", "multiKueue.gcInterval")]
#[case::bad_origin("multiKueue: {origin: a b}", "multiKueue.origin")]
#[case::bad_address("metrics: {bindAddress: here}", "metrics.bindAddress")]
#[case::lease_too_short("leaderElection: {leaseDuration: 5s}", "leaderElection.leaseDuration")]
#[case::bad_selector(
    "managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: Near}]}",
    "managedJobsNamespaceSelector"
)]
#[case::wrong_inline_kind("integrations: {kindFiles: [{formatVersion: 1}]}", "integrations.kindFiles[0]")]
#[case::two_documents("namespace: a\n---\nnamespace: b", "a second document")]
fn a_refusal_names_the_key(#[case] text: &str, #[case] expected: &str) {
    let problem = Config::parse(text, None).unwrap_err().0.message;
    assert!(problem.starts_with(expected), "{problem}");
}

/// The shipped file of this name, for another kind or under another name.
fn kind_file(shipped: &str, changes: &Value) -> Value {
    let mut file = json!(kind_file::shipped().iter().find(|file| file.name == shipped).unwrap());
    json_patch::merge(&mut file, changes);
    file
}

fn invented() -> Value {
    kind_file(
        "ray_cluster",
        &json!({"name": "farm", "apiVersion": "example.com/v1", "kind": "Farm", "framework": "a/farm"}),
    )
}

#[rstest]
#[case::by_default(json!({}), &["job"])]
#[case::by_framework(json!({"frameworks": ["ray.io/rayjob", "pod", "batch/job"]}), &["job", "ray_job"])]
#[case::by_being_there(json!({"kindFiles": [invented()]}), &["job", "farm"])]
#[case::by_both(json!({"frameworks": ["a/farm"], "kindFiles": [invented()]}), &["farm"])]
#[case::in_place_of_a_shipped_one(json!({"kindFiles": [kind_file("job", &json!({"name": "mine"}))]}), &["mine"])]
fn kinds_are_switched_on(#[case] integrations: Value, #[case] expected: &[&str]) {
    let config = Config::parse(&json!({ "integrations": integrations }).to_string(), None).unwrap();
    assert_eq!(config.job_kinds.iter().map(|kind| &kind.file.name).collect::<Vec<_>>(), expected);
}

#[test]
fn a_kind_file_is_found_beside_the_configuration_and_kept_inline() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("farm.yaml"), invented().to_string()).unwrap();
    std::fs::write(folder.path().join("config.yaml"), "integrations:\n  kindFiles: [farm.yaml]").unwrap();

    let config = Config::load(Some(&folder.path().join("config.yaml"))).unwrap();

    assert_eq!(config.document["integrations"]["kindFiles"], json!([invented()]));
}

#[test]
fn a_kind_that_is_described_twice_is_refused_at_its_line() {
    let text = format!("integrations:\n  kindFiles:\n  - {0}\n  - {0}", invented());
    let error = Config::parse(&text, None).unwrap_err().to_string();
    assert!(error.contains("config.yaml:4:") && error.contains("kindFiles[1]"), "{error}");
}

#[test]
fn the_keys_and_frameworks_of_kueues_release_are_accepted() {
    let text = "controller: {groupKindConcurrency: {Pod: 5}}
clientConnection: {qps: 300, burst: 500}
integrations: {frameworks: [batch/job, ray.io/rayservice]}";

    let config = Config::parse(text, None).unwrap();

    assert_eq!(config.idle_keys().collect::<Vec<_>>(), ["controller", "clientConnection"]);
    assert_eq!(config.missing_frameworks().map(|it| it.name).collect::<Vec<_>>(), ["ray.io/rayservice"]);
}

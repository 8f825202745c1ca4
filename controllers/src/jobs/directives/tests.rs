use batch_api::kueue::{AdmissionCheckState, PodSetUpdate};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::jobs::fixtures::{NOW, admit, flavors, job, parse, strings, waiting_workload};

/// An MPIJob's Workload on the flavor `spot`, with one check for each update.
fn admitted(updates: Value) -> Workload {
    let mut workload = waiting_workload(&job("mpi_job", &json!({})));
    admit(&mut workload, "spot");
    let checks = parse::<Vec<PodSetUpdate>>(updates).into_iter().enumerate().map(|(index, update)| {
        AdmissionCheckState {
            pod_set_updates: vec![update],
            ..AdmissionCheckState::pending(index.to_string(), NOW)
        }
    });
    workload.status_mut().admission_checks = checks.collect();
    workload
}

#[test]
fn an_admission_gathers_queues_flavors_and_checks() {
    let workload = admitted(json!([
        {"name": "worker", "nodeSelector": {"rack": "1"}, "tolerations": [{"key": "spot", "operator": "Equal"}]},
        {"name": "worker", "nodeSelector": {"rack": "1"}, "annotations": {"ticket": "7"}},
        {"name": "launcher", "labels": {"only": "launcher"}},
    ]));
    let labels = [
        (names::POD_SET_LABEL, "worker"),
        (names::LOCAL_QUEUE_NAME_LABEL, "main"),
        (names::CLUSTER_QUEUE_NAME_LABEL, "pool"),
    ];
    let expected = Directives {
        labels: strings(&labels),
        annotations: strings(&[("ticket", "7")]),
        node_selector: strings(&[("rack", "1"), ("spot", "yes")]),
        tolerations: parse(json!([{"key": "spot"}])),
        ..Directives::default()
    };
    assert_eq!(Directives::admitted(&workload, "worker", &flavors), Ok(expected));
}

#[rstest]
#[case::with_the_flavor(
    json!([{"name": "worker", "nodeSelector": {"spot": "no"}}]),
    r#"nodeSelector key spot is "yes", but admission check 0 sets it to "no""#
)]
#[case::with_another_check(
    json!([{"name": "worker", "labels": {"a": "1"}}, {"name": "worker", "labels": {"a": "2"}}]),
    r#"label a is "1", but admission check 1 sets it to "2""#
)]
fn a_conflict_names_its_origin(#[case] updates: Value, #[case] expected: &str) {
    let error = Directives::admitted(&admitted(updates), "worker", &flavors).unwrap_err();
    assert_eq!(error.to_string(), expected);
    assert!(error.is_permanent());
}

#[test]
fn a_missing_flavor_is_worth_waiting_for() {
    let error = Directives::admitted(&admitted(json!([])), "worker", &|_| None).unwrap_err();
    assert!(!error.is_permanent());
}

#[test]
fn a_queue_name_too_long_for_a_label_is_left_out() {
    let mut workload = admitted(json!([]));
    workload.status_mut().admission.as_mut().unwrap().cluster_queue = "q".repeat(64);
    let directives = Directives::admitted(&workload, "worker", &flavors).unwrap();
    assert!(!directives.labels.contains_key(names::CLUSTER_QUEUE_NAME_LABEL));
}

fn any_directives(label_keys: &'static str) -> impl Strategy<Value = Directives> {
    let strings = |keys| btree_map::<&str, _>(keys, "[xy]", 0..3);
    let toleration = ("[ab]", any::<Option<i64>>()).prop_map(|(key, toleration_seconds)| Toleration {
        key: Some(key),
        toleration_seconds,
        ..Toleration::default()
    });
    (strings(label_keys), strings("[a-f]"), strings("[a-f]"), vec(toleration, 0..3)).prop_map(
        |(labels, annotations, node_selector, tolerations)| Directives {
            labels,
            annotations,
            node_selector,
            tolerations,
            ..Directives::default()
        },
    )
}

fn own() -> impl Strategy<Value = Directives> {
    any_directives("[a-f]|job-name|controller-uid")
}

fn added() -> impl Strategy<Value = Directives> {
    any_directives(r"[a-f]|kueue\.x-k8s\.io/podset")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn restoring_undoes_injecting(own in own(), added in added()) {
        let recorded = own.clone().portable();
        if let Ok(injected) = own.clone().merge(added, "") {
            prop_assert_eq!(injected.restored(recorded), own);
        }
    }

    #[test]
    fn injecting_only_narrows_and_is_idempotent(own in own(), added in added()) {
        let (mut meta, mut spec) = (ObjectMeta::default(), PodSpec::default());
        own.clone().write(&mut meta, &mut spec);

        let outcome = added.inject(&mut meta, &mut spec);

        let injected = Directives::read(Some(&meta), Some(&spec));
        if outcome.is_err() {
            prop_assert_eq!(injected, own);
        } else {
            prop_assert!(injected.tolerations.starts_with(&own.tolerations));
            for part in [own, added] {
                prop_assert!(part.node_selector.iter().all(|(key, value)| injected.node_selector.get(key) == Some(value)));
                prop_assert_eq!(&injected.clone().merge(part, "").unwrap(), &injected);
            }
        }
    }
}

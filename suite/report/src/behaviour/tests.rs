use rstest::rstest;

use super::*;
use crate::samples::{HOSTILE, report, result};
use crate::{Habit, ObjectDigest, Outcome, ReportDir, ScenarioResult, Tally};

fn object(cluster: &str, fields: &[(&str, &str)]) -> ObjectDigest {
    let fields = fields.iter().map(|&(path, value)| (path.into(), value.into())).collect();
    ObjectDigest {
        cluster: cluster.into(),
        kind: "Pod".into(),
        name: "train-*".into(),
        fields,
        ..Default::default()
    }
}

fn pod(fields: &[(&str, &str)]) -> ObjectDigest {
    object("manager", fields)
}

fn evicted(states: &[&str]) -> ObjectDigest {
    let transitions = [("Evicted".into(), states.iter().map(ToString::to_string).collect())].into();
    ObjectDigest { transitions, ..pod(&[("a", "1")]) }
}

fn local_queue(states: &[&str]) -> ObjectDigest {
    ObjectDigest { kind: "LocalQueue".into(), ..evicted(states) }
}

fn ready(is_ready: &str, is_finished: &str) -> ObjectDigest {
    pod(&[
        ("status.conditions[PodsReady].status", is_ready),
        ("status.conditions[Finished].status", is_finished),
    ])
}

fn started(has_started: &str, terminal_state: Option<&str>) -> ObjectDigest {
    let mut fields = vec![("status.conditions[StartupPolicyCompleted].status", has_started)];
    fields.extend(terminal_state.map(|state| ("status.terminalState", state)));
    pod(&fields)
}

fn deleted(phase: &str, node: Option<&str>) -> ObjectDigest {
    let mut fields = vec![("metadata.deletionTimestamp", "[time]"), ("status.phase", phase)];
    fields.extend(node.map(|name| ("spec.nodeName", name)));
    pod(&fields)
}

fn compared(old: Option<Vec<ObjectDigest>>, new: Option<Vec<ObjectDigest>>) -> BehaviourComparison {
    let run = |behaviour| {
        report(vec![ScenarioResult { behaviour, ..result("jobset::a", "JS-01", Outcome::Passed) }])
    };
    compare_behaviour(&run(old), &run(new))
}

#[rstest]
#[case::namesakes_in_another_order(vec![pod(&[("a", "1")]), pod(&[("a", "2")])], vec![pod(&[("a", "2")]), pod(&[("a", "1")])])]
#[case::the_other_worker(vec![object("worker1", &[("at", "worker1")])], vec![object("worker2", &[("at", "worker2")])])]
#[case::an_object_that_has_gone(vec![pod(&[])], vec![])]
#[case::a_node(vec![pod(&[("spec.nodeName", "a")])], vec![pod(&[("spec.nodeName", "b")])])]
#[case::a_port(vec![pod(&[("message", "dial 127.0.0.1:2311: no")])], vec![pod(&[("message", "dial 127.0.0.1:27405: no")])])]
#[case::a_passing_state(vec![evicted(&["False/A", "True/B"])], vec![evicted(&["True/B"])])]
#[case::a_state_that_a_local_queue_missed(vec![local_queue(&["True/A", "False/B"])], vec![local_queue(&["False/B"])])]
#[case::the_progress_of_what_has_finished(vec![ready("True", "True")], vec![ready("False", "True")])]
#[case::the_start_of_what_has_finished(vec![started("True", Some("Completed"))], vec![started("False", Some("Completed"))])]
#[case::a_start_or_a_recovery(vec![pod(&[("status.conditions[PodsReady].reason", "Started")])], vec![pod(&[("status.conditions[PodsReady].reason", "Recovered")])])]
#[case::the_phase_of_a_deleted_pod_without_a_node(vec![deleted("Pending", None)], vec![deleted("Failed", None)])]
#[case::the_steps_of_a_rollout(vec![pod(&[("status.conditions[Progressing].reason", "A")])], vec![pod(&[("status.conditions[Progressing].reason", "B")])])]
fn what_varies_by_itself_is_no_difference(#[case] old: Vec<ObjectDigest>, #[case] new: Vec<ObjectDigest>) {
    let comparison = compared(Some(old), Some(new));
    assert_eq!((comparison.headline().as_str(), comparison.exit_code()), ("No difference in 1 scenario", 0));
}

#[rstest]
#[case::a_value(vec![pod(&[("a", "1")])], vec![pod(&[("a", "2")])], "Pod a (1 scenario)\n  1 -> 2\n")]
#[case::a_lost_field(vec![pod(&[("a", "1"), ("b[x].c", "2")])], vec![pod(&[("a", "1")])], "Pod b[].c (1 scenario)\n  2 -> (absent)")]
#[case::a_further_object(vec![pod(&[("a", "1")])], vec![pod(&[("a", "1")]); 2], "(how many exist) (1 scenario)\n  1 -> 2")]
#[case::a_reason(vec![evicted(&["True/A", "False/C"])], vec![evicted(&["True/B", "False/C"])], "A -> B")]
#[case::the_progress_of_what_runs(vec![ready("True", "False")], vec![ready("False", "False")], "True -> False")]
#[case::the_start_of_what_runs(vec![started("True", None)], vec![started("False", None)], "True -> False")]
#[case::the_phase_of_a_deleted_pod_on_a_node(vec![deleted("Running", Some("a"))], vec![deleted("Failed", Some("a"))], "Running -> Failed")]
fn anything_else_is(#[case] old: Vec<ObjectDigest>, #[case] new: Vec<ObjectDigest>, #[case] said: &str) {
    let comparison = compared(Some(old), Some(new));
    assert!(comparison.to_string().contains(said), "{comparison}");
    assert_eq!(comparison.exit_code(), 1);
}

#[test]
fn a_field_differs_only_if_it_does_between_all_rounds() {
    let run = |rounds: [(&str, &str); 2]| {
        let in_round = |((varying, changed), round)| ScenarioResult {
            round,
            behaviour: Some(vec![pod(&[("varying", varying), ("changed", changed)])]),
            ..result("jobset::a", "JS-01", Outcome::Passed)
        };
        report(rounds.into_iter().zip(1..).map(in_round).collect())
    };

    let comparison = compare_behaviour(&run([("1", "a"), ("2", "a")]), &run([("3", "b"), ("2", "b")]));

    assert_eq!(comparison.differences.keys().map(|it| &it.field).collect::<Vec<_>>(), ["changed"]);
}

#[test]
fn namesakes_in_two_namespaces_are_not_mixed_up() {
    let run = |here, there| {
        let of = |(namespace, value)| pod(&[("a", value), ("metadata.namespace", namespace)]);
        Some([("here", here), ("there", there)].map(of).into())
    };
    let comparison = compared(run("1", "3"), run("4", "2"));
    assert_eq!(comparison.differences.keys().map(|it| &it.field).collect::<Vec<_>>(), ["a"]);
}

#[rstest]
#[case::its_field(Some("Pod"), "b[]", "", true)]
#[case::its_scenario(Some("Pod"), "b", "jobset::", true)]
#[case::any_kind(None, "b", "", true)]
#[case::another_kind(Some("Job"), "b", "", false)]
#[case::another_field(Some("Pod"), "c", "", false)]
#[case::another_scenario(Some("Pod"), "b", "serving::", false)]
fn a_known_race_of_either_run_is_named_and_hides_nothing_else(
    #[case] kind: Option<&str>,
    #[case] field: &str,
    #[case] scenarios: &str,
    #[case] is_left_out: bool,
) {
    let run = |value| {
        let behaviour = Some(vec![pod(&[("b[x].c", value)])]);
        report(vec![ScenarioResult { behaviour, ..result("jobset::a", "JS-01", Outcome::Passed) }])
    };
    let (plain, mut racing) = (run("1"), run("2"));
    let [field, scenarios, reason] = [field, scenarios, "It races."].map(str::to_owned);
    racing.run.known_races = vec![KnownRace { kind: kind.map(str::to_owned), field, scenarios, reason }];

    for comparison in [compare_behaviour(&plain, &racing), compare_behaviour(&racing, &plain)] {
        let is_named = comparison.to_string().contains("left out in 1 scenario: It races.");
        assert_eq!((comparison.exit_code() == 0, is_named), (is_left_out, is_left_out), "{comparison}");
    }
}

/// A run with one scenario for each number, which tells how often it logged a complaint.
fn complaining(times: &[usize]) -> Report {
    let habit = Habit::Complaint { process: "kueue".into(), text: "write failed".into() };
    let of = |(number, &times)| ScenarioResult {
        behaviour: Some(vec![pod(&[("status.message", "a")])]),
        habits: Vec::from_iter((times > 0).then(|| Tally { habit: habit.clone(), times })),
        ..result(&format!("jobset::a{number}"), "JS-01", Outcome::Passed)
    };
    report(times.iter().enumerate().map(of).collect())
}

#[rstest]
#[case::in_a_few_scenarios(&[0; 7], &[3; 7], false)]
#[case::in_many(&[0; 8], &[1; 8], true)]
#[case::in_many_but_not_new(&[1, 0, 0, 0, 0, 0, 0, 0], &[1; 8], false)]
#[case::in_scenarios_that_only_one_run_has(&[0], &[1; 20], false)]
#[case::a_longer_back_off(&[5], &[40], false)]
#[case::a_loop(&[5], &[150], true)]
fn a_habit_differs_only_by_a_wide_margin(
    #[case] rare: &[usize],
    #[case] often: &[usize],
    #[case] differs: bool,
) {
    let (rare, often) = (complaining(rare), complaining(often));
    for comparison in [compare_behaviour(&rare, &often), compare_behaviour(&often, &rare)] {
        let is_named = comparison.to_string().contains("kueue (in its log) write failed");
        assert_eq!((comparison.exit_code() == 1, is_named), (differs, differs), "{comparison}");
    }
}

#[rstest]
#[case::of_a_job("Job", 1)]
#[case::of_a_queue("LocalQueue", 0)]
fn a_write_is_a_habit_unless_it_is_batched(#[case] kind: &str, #[case] differences: usize) {
    let mut new = complaining(&[200]);
    new.results[0].habits[0].habit = Habit::Write { kind: kind.into(), changes: "status.a".into() };
    assert_eq!(compare_behaviour(&complaining(&[0]), &new).differences.len(), differences);
}

#[rstest]
#[case::one_implementation("", 2)]
#[case::two("-other", 0)]
fn messages_and_habits_are_an_implementations_own(#[case] suffix: &str, #[case] differences: usize) {
    let (old, mut new) = (complaining(&[0]), complaining(&[200]));
    new.results[0].behaviour = Some(vec![pod(&[("status.message", "b")])]);
    new.run.implementation.push_str(suffix);
    assert_eq!(compare_behaviour(&old, &new).differences.len(), differences);
}

#[test]
fn without_a_digest_on_both_sides_there_is_no_answer() {
    let comparison = compared(None, Some(vec![pod(&[("a", "1")])]));
    assert!(comparison.to_string().contains("Cannot tell"), "{comparison}");
    assert_eq!(comparison.exit_code(), 2);
}

#[test]
fn text_from_a_cluster_stays_text() {
    let hostile =
        |value| ObjectDigest { kind: HOSTILE.into(), name: HOSTILE.into(), ..pod(&[(HOSTILE, value)]) };
    let comparison = compared(Some(vec![hostile(HOSTILE)]), Some(vec![hostile("")]));
    let dir = tempfile::tempdir().unwrap();
    ReportDir::prepare(dir.path()).unwrap().write_behaviour(&comparison).unwrap();

    let page = std::fs::read_to_string(dir.path().join("behaviour.html")).unwrap();
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script>alert"), "{page}");
    for text in [page, comparison.to_string()] {
        assert!(!text.contains(['\x1b', '\0', '\u{202e}']), "{text}");
    }
}

use batch_api::kueue::ConditionType::Admitted;
use batch_api::kueue::{Admission, names};
use kube::ResourceExt;
use rstest::rstest;

use super::*;
use crate::pods::fixtures::{NOW, member};
use crate::queueing::transitions::{finish, release_quota};
use crate::serving::fixtures::stateful_set;

/// The Workload of the plain StatefulSet after these events, or `none`.
fn workload(words: &str) -> Option<Workload> {
    let mut workload = group::workload(&stateful_set(""));
    for word in words.split_whitespace() {
        match word {
            "none" => return None,
            "admitted" => {
                let admission =
                    Admission { cluster_queue: "pool".to_owned(), pod_set_assignments: Vec::new() };
                workload.status_mut().admission = Some(admission);
                workload.set_condition(QuotaReserved, true, Reason::QuotaReserved, "", NOW);
                workload.set_condition(Admitted, true, Reason::Admitted, "", NOW);
            }
            "held" => drop_reservation(&mut workload, Reason::OnHold, "", NOW),
            "resized" => assert!(evict(&mut workload, Reason::Resized, "", NOW)),
            "released" => assert!(release_quota(&mut workload, NOW)),
            "finished" => assert!(finish(&mut workload, Reason::FailedToStart, "", NOW)),
            _ => panic!("no such word for a Workload: {word}"),
        }
    }
    Some(workload)
}

/// The Pods `a`, `b`… joined the plain StatefulSet.
fn outcome(set: &str, workload_words: &str, pods: &[&str]) -> String {
    let joined = |(name, words): (char, &&str)| {
        let mut pod = member(&name.to_string(), words);
        group::join(&mut pod, &stateful_set(""));
        pod
    };
    let (set, stored) = (stateful_set(set), workload(workload_words));
    let pods: Vec<_> = ('a'..).zip(pods).map(joined).collect();
    let pods: Vec<_> = pods.iter().collect();
    let plan = plan(&Snapshot { set: &set, workload: stored.as_ref(), pods: &pods, now: NOW });

    let spec = |it: &Workload| format!("{} in {}", it.spec.pod_sets[0].count, it.spec.queue_name);
    let mut steps = match (&plan.workload, &stored) {
        (Some(Action::Create(created)), _) => vec![format!("create {}", spec(created))],
        (Some(Action::Edit(edited)), _) => vec![format!("ask for {}", spec(edited))],
        (Some(Action::Prioritize), _) => vec!["prioritize".to_owned()],
        (Some(Action::Status(edited)), Some(stored)) => {
            let changed = edited.conditions().iter().filter(|it| !stored.conditions().contains(it));
            changed.map(|it| format!("{} {}/{}", it.type_, it.status, it.reason)).collect()
        }
        _ => Vec::new(),
    };
    let updated =
        |(_, pod): &(_, Pod)| format!("{} in {}", pod.name_any(), pod.labels()[names::QUEUE_NAME_LABEL]);
    steps.extend(plan.pods.iter().map(updated));
    steps.extend(plan.requeue_at.map(|time| format!("again in {}s", time.duration_since(NOW).as_secs())));
    steps.join(", ")
}

#[rstest]
#[case::new("", "none", &[], "create 2 in main")]
#[case::new_and_empty("replicas=0", "none", &[], "")]
#[case::deleted("deleted", "none", &[], "")]
#[case::waits("", "", &["gated"], "")]
#[case::runs("", "admitted", &["running", "gated"], "")]
#[case::new_image("image=other", "admitted", &["running"], "")]
#[case::other_queue("queue=other", "", &["gated"], "ask for 2 in other, a in other")]
#[case::other_queue_with_quota("queue=other", "admitted", &["unbound"], "")]
#[case::other_class("class=high", "", &[], "prioritize")]
#[case::finished("replicas=3", "admitted finished", &[], "")]
fn the_workload_follows_its_stateful_set(
    #[case] set: &str,
    #[case] workload: &str,
    #[case] pods: &[&str],
    #[case] expected: &str,
) {
    assert_eq!(outcome(set, workload, pods), expected);
}

#[rstest]
#[case::to_zero_while_a_pod_runs("replicas=0", "admitted", &["running"], "")]
#[case::to_zero_while_a_pod_stops("replicas=0", "admitted", &["running deleted"], "again in 30s")]
#[case::to_zero("replicas=0", "admitted", &["running overdue"], "QuotaReserved False/OnHold, Admitted False/NoReservation")]
#[case::to_zero_while_waiting("replicas=0", "", &["gated"], "QuotaReserved False/OnHold")]
#[case::stays_at_zero("replicas=0", "admitted held", &[], "")]
#[case::back_to_its_size("", "admitted held", &[], "QuotaReserved False/Pending")]
#[case::back_to_another_size("replicas=3", "admitted held", &[], "ask for 3 in main")]
#[case::shrunk_while_running("replicas=1", "admitted", &["running"], "")]
#[case::shrunk_while_waiting("replicas=1", "", &[], "ask for 1 in main")]
#[case::grown_while_running("replicas=3", "admitted", &["running"], "Evicted True/Resized")]
#[case::bigger_pods_while_running("cpu=2", "admitted", &["running"], "Evicted True/Resized")]
#[case::grown_and_stopping("replicas=3", "admitted resized", &["running deleted"], "")]
#[case::grown_and_stopped("replicas=3", "admitted resized released", &[], "ask for 3 in main")]
#[case::queued_again_at_its_size("", "admitted resized released", &[], "Requeued True/Resized")]
fn scaling_never_runs_more_than_is_charged(
    #[case] set: &str,
    #[case] workload: &str,
    #[case] pods: &[&str],
    #[case] expected: &str,
) {
    assert_eq!(outcome(set, workload, pods), expected);
}

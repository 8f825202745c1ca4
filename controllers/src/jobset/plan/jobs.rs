//! Decides what must happen to the Jobs of a JobSet.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use batch_api::jobset::JobSet;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::jiff::Timestamp;

use super::Action;
use crate::jobset::child::{self, Child};
use crate::jobset::directives::Directives;

/// A huge JobSet is made over many reconciles, so that it takes neither all memory nor a worker for long.
const CREATIONS_AT_ONCE: usize = 64;

pub(super) fn actions(job_set: &JobSet, children: &[Arc<Job>]) -> Vec<Action> {
    let staying = children.iter().filter(|job| job.metadata.deletion_timestamp.is_none());
    let mut actions: Vec<_> = staying.filter_map(|job| for_existing(job_set, job)).collect();
    if !job_set.is_finished() {
        // A Job that is going still holds its name.
        let taken: HashSet<_> = children.iter().filter_map(|job| job.metadata.name.as_deref()).collect();
        let all = job_set.spec.replicated_jobs.iter();
        let missing = all
            .flat_map(|replicated| (0..replicated.replica_count()).map(move |index| (replicated, index)))
            .filter(|(replicated, index)| !taken.contains(child::name(job_set, replicated, *index).as_str()));
        let create =
            |(replicated, index)| Action::CreateJob(Box::new(child::job(job_set, replicated, index)));
        actions.extend(missing.take(CREATIONS_AT_ONCE).map(create));
    }
    actions
}

fn for_existing(job_set: &JobSet, job: &Arc<Job>) -> Option<Action> {
    if !job.is_current(job_set) || (job_set.is_finished() && !job.is_finished()) {
        return Some(Action::DeleteJob(Arc::clone(job)));
    }
    if job.is_finished() {
        return None;
    }
    let edit = |suspend, directives: Option<&Directives>| {
        let mut edited = Box::new(Job::clone(job));
        edited.spec.get_or_insert_default().suspend = Some(suspend);
        if let Some(directives) = directives {
            directives.hand_to(&mut edited);
        }
        Action::PatchJob { read: Arc::clone(job), edited }
    };
    if job_set.is_suspended() {
        return (!job.is_suspended()).then(|| edit(true, None));
    }
    let replicated =
        job_set.spec.replicated_jobs.iter().find(|replicated| replicated.name == job.replicated_job())?;
    let (wanted, inherited) =
        (Directives::passed_down(replicated.pod_template()?), Directives::inherited_by(job));
    if !job.is_suspended() {
        // The JobSet was suspended, changed and resumed faster than we looked, so this Job must do so too.
        return inherited.is_some_and(|inherited| inherited != wanted).then(|| edit(true, None));
    }
    if inherited.as_ref() == Some(&wanted) {
        Some(edit(false, None))
    } else if job.has_active_pods() {
        // Resumed now, it would keep the Pods that follow the old directives.
        None
    } else if job.status.as_ref().is_some_and(|status| status.start_time.is_some()) {
        Some(Action::ClearStartTime(Arc::clone(job)))
    } else {
        Some(edit(false, Some(&wanted)))
    }
}

/// How long until `ttlSecondsAfterFinished` has passed, if it is running.
pub(super) fn time_to_live(job_set: &JobSet, now: Timestamp) -> Option<Duration> {
    let end = job_set.outcome()?.last_transition_time.0.as_second()
        + i64::from(job_set.spec.ttl_seconds_after_finished?);
    Some(Duration::from_millis((end * 1000 - now.as_millisecond()).try_into().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use rstest::rstest;
    use serde_json::json;

    use super::super::status;
    use super::*;
    use crate::jobset::fixtures::State::{
        self, Complete, Failed, Pending, Ready, Stopped, Stopping, Waiting,
    };
    use crate::jobset::fixtures::{POD, children, edited, job_set};

    fn described(job_set: &JobSet, children: &[Arc<Job>]) -> String {
        let describe = |action| match action {
            Action::CreateJob(job) => format!("create {}", job.name_any()),
            Action::DeleteJob(job) => format!("delete {}", job.name_any()),
            Action::ClearStartTime(job) => format!("forget {}", job.name_any()),
            Action::PatchJob { edited, .. } if edited.is_suspended() => {
                format!("suspend {}", edited.name_any())
            }
            Action::PatchJob { edited, .. } => format!("resume {}", edited.name_any()),
            Action::CreateService(_) | Action::DeleteJobSet => unreachable!("not about a Job"),
        };
        actions(job_set, children)
            .into_iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ")
            .replace("train-", "")
    }

    fn selecting(selector: serde_json::Value) -> JobSet {
        edited(&job_set(), &format!("{POD}/nodeSelector"), selector)
    }

    #[rstest]
    #[case::running(job_set(), [Ready, Pending, Complete], "")]
    #[case::suspended(edited(&job_set(), "/spec/suspend", json!(true)), [Ready, Waiting, Complete], "suspend leader-0")]
    #[case::resumed_unchanged(job_set(), [Stopped, Waiting, Complete], "resume leader-0, resume workers-0")]
    #[case::changed_behind_our_back(selecting(json!({ "a": "b" })), [Ready; 3], "suspend leader-0")]
    #[case::changed_while_pods_remain(selecting(json!({ "a": "b" })), [Stopping, Ready, Ready], "")]
    #[case::changed_after_a_run(selecting(json!({ "a": "b" })), [Stopped, Ready, Ready], "forget leader-0")]
    #[case::changed_before_any_run(selecting(json!({ "a": "b" })), [Waiting, Ready, Ready], "resume leader-0")]
    #[case::restarted(
        edited(&job_set(), "/status", json!({ "restarts": 1 })),
        [Complete, Failed, Ready],
        "delete leader-0, delete workers-0, delete workers-1"
    )]
    fn jobs_follow_their_job_set(#[case] now: JobSet, #[case] states: [State; 3], #[case] expected: &str) {
        assert_eq!(described(&now, &children(&job_set(), states)), expected);
    }

    #[test]
    fn a_missing_job_is_made_only_until_the_end() {
        let jobs = children(&job_set(), [Failed, Ready, Ready]);
        assert_eq!(described(&job_set(), &jobs[..2]), "create workers-1");
        let failed = status::updated(&job_set(), &jobs, Timestamp::UNIX_EPOCH);
        assert_eq!(described(&failed, &jobs[..2]), "delete workers-0");
    }

    #[test]
    fn a_huge_job_set_is_made_in_rounds() {
        let huge = edited(&job_set(), "/spec/replicatedJobs/1/replicas", json!(i32::MAX));
        assert_eq!(actions(&huge, &[]).len(), CREATIONS_AT_ONCE);
    }

    #[test]
    fn a_resumed_job_trades_inherited_directives_and_keeps_its_own() {
        let [leader, ..] = children(&selecting(json!({ "pool": "x" })), [Waiting; 3]);
        let leader = Arc::new(edited(&*leader, "/spec/template/spec/nodeSelector/policy", json!("on")));

        let Some(Action::PatchJob { edited, .. }) = for_existing(&selecting(json!({ "zone": "y" })), &leader)
        else {
            panic!("not resumed");
        };

        let [before, after] = [&*leader, &*edited].map(|job| json!(job.spec.as_ref().unwrap().template));
        assert_eq!(after["spec"]["nodeSelector"], json!({ "policy": "on", "zone": "y" }));
        assert_eq!(after["metadata"], before["metadata"]);
    }

    #[rstest]
    #[case::running([Ready; 3], 20, None)]
    #[case::finished([Complete; 3], 20, Some(10))]
    #[case::overdue([Complete; 3], 31, Some(0))]
    fn the_time_to_live_runs_from_the_end(
        #[case] states: [State; 3],
        #[case] now: i64,
        #[case] left: Option<u64>,
    ) {
        let job_set = edited(&job_set(), "/spec/ttlSecondsAfterFinished", json!(30));
        let job_set = status::updated(&job_set, &children(&job_set, states), Timestamp::UNIX_EPOCH);
        assert_eq!(
            time_to_live(&job_set, Timestamp::from_second(now).unwrap()),
            left.map(Duration::from_secs)
        );
    }
}

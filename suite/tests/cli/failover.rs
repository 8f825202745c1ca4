//! The leader is killed while a queue drains.

use std::collections::{HashMap, HashSet};
use std::pin::pin;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::batch::v1::Job;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use objects::kueue::Workload;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{PATIENCE, Stage};

const JOBS: usize = 500;
const ROOM: usize = 40;
/// Just above the default `renewDeadline`.
const LEASE_SECONDS: u32 = 11;

/// What the versions of the Workloads have shown.
#[derive(Default)]
struct Tally {
    /// The Workloads that hold quota now, by uid.
    holding: HashSet<String>,
    most_holding: usize,
    /// By the name of the Job.
    admissions: HashMap<String, usize>,
    finished: HashSet<String>,
}

impl Tally {
    fn count(&mut self, workload: &Workload) {
        let (uid, job) = (workload.uid().unwrap(), workload.owner_references()[0].name.clone());
        if workload.is_finished() {
            self.finished.insert(job.clone());
        }
        if !workload.has_quota() || workload.is_finished() {
            self.holding.remove(&uid);
        } else if self.holding.insert(uid) {
            *self.admissions.entry(job).or_default() += 1;
        }
        self.most_holding = self.most_holding.max(self.holding.len());
    }
}

#[tokio::test]
async fn no_job_is_lost_or_admitted_twice_and_the_quota_holds() {
    let stage = Stage::new().await;
    let (leader, standby) = (stage.replica(LEASE_SECONDS).await, stage.replica(LEASE_SECONDS).await);
    let submissions = futures::stream::iter(0..JOBS).map(async |it| stage.submit(&format!("job-{it}")).await);
    submissions.buffer_unordered(8).count().await;
    let workloads = Api::<Workload>::default_namespaced(stage.client.clone());
    let mut versions = pin!(watcher(workloads, watcher::Config::default()).applied_objects());
    let mut tally = Tally::default();
    // Nothing is admitted before the watch has listed, so it misses no admission.
    tally.count(&versions.try_next().await.unwrap().unwrap());
    stage.queue(ROOM).await;

    let draining = async {
        let mut leader = Some(leader);
        while tally.finished.len() < JOBS {
            tally.count(&versions.try_next().await.unwrap().unwrap());
            if let Some(leader) = leader.take_if(|_| tally.finished.len() >= JOBS / 3) {
                leader.process.signal(Signal::KILL);
            }
        }
    };
    tokio::select! {
        drained = tokio::time::timeout(PATIENCE, draining) => drained.unwrap(),
        () = complete_started_jobs(stage.jobs()) => unreachable!("a watch does not end"),
    }

    assert!(standby.process.output().contains("became leader"));
    assert_eq!(tally.most_holding, ROOM);
    assert_eq!(tally.admissions.len(), JOBS);
    assert!(tally.admissions.values().all(|times| *times == 1), "{:?}", tally.admissions);
}

async fn complete_started_jobs(jobs: Api<Job>) {
    const THEN: &str = "2026-01-01T00:00:00Z";
    let conditions = ["SuccessCriteriaMet", "Complete"].map(|it| json!({"type": it, "status": "True"}));
    let status = json!({"conditions": conditions, "succeeded": 1, "startTime": THEN, "completionTime": THEN});
    let completion = Patch::Merge(json!({"status": status}));
    let versions = watcher(jobs.clone(), watcher::Config::default()).applied_objects();
    versions
        .for_each_concurrent(4, async |job| {
            let job = job.unwrap();
            let is_complete = job.status.as_ref().is_some_and(|status| status.completion_time.is_some());
            if job.spec.as_ref().unwrap().suspend == Some(false) && !is_complete {
                jobs.patch_status(&job.name_any(), &PatchParams::default(), &completion).await.unwrap();
            }
        })
        .await;
}

//! Suspending and resuming.

use objects::jobset::{ConditionType, JobSet, Reason};
use serde_json::json;

use super::support::{Directive, child, counts, create, marks_among, pod_template_of, train, verdict};
use crate::prelude::*;

async fn set_suspend(set: &Handle<JobSet>, suspend: bool) -> Step {
    set.edit(|set| set.spec.suspend = Some(suspend)).await.map(drop)
}

/// The same Jobs wait, run and wait again, as their JobSet is told to.
#[rstest]
#[test_attr(scenario(proves = ["JS-05", "JS-06"]))]
async fn jobs_are_suspended_with_their_job_set(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 2, 1)]).suspend(true)).await?;
    let is_waiting = || {
        true_because(ConditionType::Suspended, Reason::SuspendedJobs).and(counts("workers", "suspended=2"))
    };
    assert_snapshot!(verdict(&set.eventually(is_waiting()).await?), @r"
    conditions:
      Suspended: True/SuspendedJobs
    restarts: 0
    restartsCountTowardsMax: 0
    ");
    set.owned::<Job>().eventually(count(2).and(each(is_true("Suspended")))).await?;
    set.pods().none_so_far().await?;

    set_suspend(&set, false).await?;
    let resumed =
        set.eventually(is_false(ConditionType::Suspended).and(counts("workers", "active=2"))).await?;
    assert_snapshot!(verdict(&resumed), @r"
    conditions:
      Suspended: False/ResumeJobs
    restarts: 0
    restartsCountTowardsMax: 0
    ");

    set_suspend(&set, true).await?;
    set.eventually(is_waiting()).await?;
    set.pods().eventually(count(0)).await?;
    set.owned::<Job>().ever_created().await?.should(count(2))?;
    Ok(())
}

/// Directives added during a suspension are in a Job by the time it resumes, whether or not it has run before.
#[rstest]
#[test_attr(scenario(proves = ["JS-08"]))]
async fn added_directives_reach_the_jobs(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 1, 1)]).suspend(true)).await?;
    let job = child(&set, "workers-0", 0).await?;
    let identity = identity_of(&job.cast().get().await?);

    for key in ["example.com/first", "example.com/second"] {
        set_suspend(&set, true).await?;
        job.eventually(suspended().and(is_true("Suspended"))).await?;
        let add = |set: &mut JobSet| {
            for directive in Directive::ALL {
                directive.add(key, set.spec.replicated_jobs[0].pod_template_mut());
            }
        };
        set.edit(add).await?;
        let round = job.from_here().await?;

        set_suspend(&set, false).await?;

        let resumed = round.first(started()).await?;
        let missing = move |job: &AnyJob| {
            Directive::ALL.into_iter().filter(|it| !it.is_in(key, &job.templates()[0])).collect()
        };
        resumed.should(has("missing directives", missing, Vec::new()))?;
        job.cast()
            .eventually(is_false("Suspended").and(has("identity", identity_of, identity.clone())))
            .await?;
    }
    let pod = pod_template_of(&job.cast().get().await?).spec.unwrap_or_default();
    let mut tolerations: Vec<_> = pod.tolerations.into_iter().flatten().map(|it| it.key).collect();
    let mut gates: Vec<_> = pod.scheduling_gates.into_iter().flatten().map(|it| it.name).collect();
    tolerations.sort();
    gates.sort();
    assert_snapshot!(yaml(&json!({ "nodeSelector": pod.node_selector, "tolerations": tolerations, "gates": gates })), @r"
    gates:
    - example.com/first
    - example.com/second
    nodeSelector:
      example.com/first: a
      example.com/second: a
    tolerations:
    - example.com/first
    - example.com/second
    ");
    Ok(())
}

/// What the JobSet and the Job API put in a Job's pod template to tell whose Pods they are.
fn identity_of(job: &Job) -> String {
    let meta = pod_template_of(job).metadata.unwrap_or_default();
    let from_job_api =
        meta.labels.iter().flatten().filter(|(key, _)| key.starts_with("batch.kubernetes.io/"));
    let marks = [&meta.labels, &meta.annotations].map(|entries| marks_among(entries.as_ref()));
    format!("{marks:?} {:?}", from_job_api.collect::<Vec<_>>())
}

//! When the directives in the template of a Job or JobSet may change. These jobs are in no queue.

use k8s_openapi::api::core::v1::{PodSchedulingGate, PodSpec, PodTemplateSpec};

use super::directives::{
    Strings, pod_spec, require, select, set_pod_affinity, term, terms, with_own_directives,
};
use crate::prelude::*;

type Change = (&'static str, fn(&mut PodTemplateSpec));

/// Each adds, changes or removes one directive of a template from [`directed`].
const CHANGES: [Change; 15] = [
    ("adding a selector key", |it| select(spec(it), POOL)),
    ("changing a selector key", |it| select(spec(it), (TIER.0, "b"))),
    ("removing the selector", |it| spec(it).node_selector = None),
    ("adding a toleration", |it| spec(it).tolerations.get_or_insert_default().push(toleration("more"))),
    ("changing a toleration", |it| spec(it).tolerations = Some(vec![toleration("other")])),
    ("removing the tolerations", |it| spec(it).tolerations = None),
    ("adding a gate", |it| spec(it).scheduling_gates.get_or_insert_default().push(other_gate())),
    ("changing a gate", |it| spec(it).scheduling_gates = Some(vec![other_gate()])),
    ("removing the gates", |it| spec(it).scheduling_gates = None),
    ("adding a label", |it| _ = labels(it).insert("more".to_owned(), "label".to_owned())),
    ("changing a label", |it| _ = labels(it).insert("own".to_owned(), "other".to_owned())),
    ("removing a label", |it| _ = labels(it).remove("own")),
    ("adding an annotation", |it| _ = annotations(it).insert("more".to_owned(), "annotation".to_owned())),
    ("changing an annotation", |it| _ = annotations(it).insert("own".to_owned(), "other".to_owned())),
    ("removing an annotation", |it| _ = annotations(it).remove("own")),
];

const AFFINITY_CHANGES: [Change; 3] = [
    ("adding a term", |it| terms(spec(it)).push(term(&[POOL]))),
    ("changing a term", |it| require(spec(it), vec![term(&[POOL])])),
    ("removing the node affinity", |it| spec(it).affinity = None),
];

#[derive(Clone, Copy)]
enum Answer {
    Accepted,
    RefusedFor(&'static str),
}

const FROZEN_JOB: Answer = Answer::RefusedFor("spec.template");
const FROZEN_JOB_SET: Answer = Answer::RefusedFor("spec.replicatedJobs");

#[rstest]
#[test_attr(scenario(proves = ["DIR-08"]))]
async fn job_that_never_started_may_change_any_directive(cx: Scenario) -> Result {
    let job = cx.manager.create(directed(Kind::Job).suspend(true)).await?;
    // Kubernetes 1.36.0 and 1.36.1 ask for this.
    job.eventually(is_true("Suspended")).await?;

    for suspend in [true, false] {
        try_each(&job, &CHANGES, suspend, Answer::Accepted).await?;
        try_each(&job, &AFFINITY_CHANGES, suspend, Answer::Accepted).await?;
    }

    job.dry_edit(pod_spec(set_pod_affinity)).await.refused_for("spec.template")?;
    job.dry_edit(pod_spec(|spec| spec.containers[0].image = Some("other".to_owned())))
        .await
        .refused_for("spec.template")?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["DIR-09"]))]
async fn directives_of_a_started_job_are_frozen(cx: Scenario) -> Result {
    let job = cx.manager.create(directed(Kind::Job)).await?;
    job.cast().eventually(has_start_time(true)).await?;
    try_each(&job, &CHANGES, false, FROZEN_JOB).await?;
    try_each(&job, &AFFINITY_CHANGES, false, FROZEN_JOB).await?;
    try_each(&job, &CHANGES[..1], true, FROZEN_JOB).await?;

    job.edit(|job| job.set_suspend(Some(true))).await?;
    job.eventually(is_true("Suspended")).await?;
    // From 1.36 on, being suspended is enough.
    if !cx.kubernetes_at_least(36)? {
        try_each(&job, &CHANGES[..1], true, FROZEN_JOB).await?;
    }

    job.cast::<Job>().edit_status(|job| job.status.get_or_insert_default().start_time = None).await?;
    try_each(&job, &CHANGES[..1], true, Answer::Accepted).await?;
    Ok(())
}

#[rstest]
#[case::staying_suspended(true, true, Answer::Accepted)]
#[case::resuming(true, false, Answer::Accepted)]
#[case::suspending(false, true, Answer::Accepted)]
#[case::running(false, false, FROZEN_JOB_SET)]
#[test_attr(scenario(proves = ["DIR-10"]))]
async fn job_set_directives_change_only_around_suspension(
    cx: Scenario,
    #[case] before: bool,
    #[case] after: bool,
    #[case] answer: Answer,
) -> Result {
    let job_set = cx.manager.create(directed(Kind::JobSet).suspend(before)).await?;

    try_each(&job_set, &CHANGES, after, answer).await?;
    try_each(&job_set, &AFFINITY_CHANGES, after, FROZEN_JOB_SET).await?;
    Ok(())
}

pub(super) fn has_start_time(wanted: bool) -> Expect<Job> {
    has("has a startTime", |job: &Job| job.status.as_ref().is_some_and(|it| it.start_time.is_some()), wanted)
}

fn directed(kind: Kind) -> Draft {
    with_own_directives(kind.build("directed")).gate(OWN_GATE)
}

/// Sends each change in a dry run that also sets `suspend`.
async fn try_each(job: &Handle<AnyJob>, changes: &[Change], suspend: bool, wanted: Answer) -> Step {
    for (what, change) in changes {
        let answer = job.dry_edit(|job| {
            job.edit_templates(change);
            job.set_suspend(Some(suspend));
        });
        let verdict = match wanted {
            Answer::Accepted => answer.await.map(drop),
            Answer::RefusedFor(cause) => answer.await.refused_for(cause),
        };
        verdict.map_err(|mut stop| {
            if let Stop::Failed { message: text, .. } | Stop::Refused { request: text, .. } = &mut stop {
                *text = format!("{text} ({what})");
            }
            stop
        })?;
    }
    Ok(())
}

fn spec(template: &mut PodTemplateSpec) -> &mut PodSpec {
    template.spec.get_or_insert_default()
}

fn labels(template: &mut PodTemplateSpec) -> &mut Strings {
    template.metadata.get_or_insert_default().labels.get_or_insert_default()
}

fn annotations(template: &mut PodTemplateSpec) -> &mut Strings {
    template.metadata.get_or_insert_default().annotations.get_or_insert_default()
}

fn other_gate() -> PodSchedulingGate {
    PodSchedulingGate { name: "example.com/other".to_owned() }
}

//! An edit to a job changes only what it names, and the job neither sticks nor ends.

use k8s_openapi::api::core::v1::PodSpec;
use objects::kueue::ConditionType::{Finished, QuotaReserved};
use objects::kueue::{CheckState, LocalQueue, LocalQueueSpec};
use serde_json::json;
use strum::{IntoStaticStr, VariantArray};

use self::Edit::{
    Annotation, Count, Label, Lifetime, PodRequests, Priority, QueueName, Requests, TemplateLabel,
    Tolerations,
};
use self::State::{Deactivated, Reserved, Running, Waiting};
use super::{finish, needs_pod_level_resources, reads, resources, set};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum State {
    Waiting,
    /// It has quota, and awaits an admission check.
    Reserved,
    Running,
    /// It has run.
    Deactivated,
}

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Edit {
    Label,
    Annotation,
    TemplateLabel,
    /// A Job's deadline, retries and time to live.
    Lifetime,
    Priority,
    QueueName,
    Tolerations,
    Count,
    Requests,
    PodRequests,
}

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Place {
    OnManager,
    OnWorker,
}

const ALWAYS_ALLOWED: &[Edit] = &[Label, Annotation, Lifetime, Priority];
const OF_SIZE: &[Edit] = &[Count, Requests, PodRequests];
const OF_TEMPLATES: &[Edit] = &[TemplateLabel, Tolerations, Requests, PodRequests];

fn applies(kind: Kind, input: &Input) -> bool {
    (kind == Kind::Job || !input.has(Lifetime))
        && (kind.holds_templates() || !input.has_any(OF_TEMPLATES))
        && (kind.is_job() || !input.has_any(OF_SIZE))
        // The template of a Job or JobSet is frozen but for its directives.
        && (kind.is_played() || !input.has(PodRequests))
}

fn inputs(kind: Kind) -> Inputs {
    let inputs = Inputs::default()
        .any_of::<Edit>()
        .one_of::<State>()
        .only(move |input| applies(kind, input))
        // A Pod that is stopped is deleted, and no requirement says whether a reservation follows its job.
        .only(move |input| kind.is_job() || input.has_any(&[Waiting, Running]))
        .only(|input| !(input.has(Reserved) && input.has(QueueName)));
    if kind == Kind::Job {
        return inputs.with_each();
    }
    inputs.with([
        Input::of(&[Priority, QueueName]).and(Waiting),
        Input::of(&[Count, Requests]).and(Deactivated),
        Input::of(&[Requests]).and(Reserved),
        Input::of(&[Count]).and(Running),
        Input::of(&[Label, Annotation, Priority]).and(Running),
    ])
}

fn build(kind: Kind, class: &str) -> Draft {
    let job =
        kind.build("train").label(names::PRIORITY_CLASS_LABEL, class).node_selector(ZONE).toleration("own");
    if kind == Kind::Job { job.job_spec(|spec| spec.completions = Some(2)) } else { job }
}

fn apply(job: &mut AnyJob, edit: Edit, class: &str) {
    let mut pods =
        |change: fn(&mut PodSpec)| job.edit_templates(|it| change(it.spec.get_or_insert_default()));
    match edit {
        Tolerations => pods(|pod| pod.tolerations.get_or_insert_default().push(toleration("added"))),
        Requests => pods(|pod| set(&mut resources(pod).requests, "cpu", "2m")),
        PodRequests => pods(|pod| set(&mut pod.resources.get_or_insert_default().requests, "cpu", "5m")),
        Label => job.set_label("example.com/edited", Some("yes")),
        Annotation => {
            job.meta_mut()
                .annotations
                .get_or_insert_default()
                .insert("example.com/note".into(), "yes".into());
        }
        TemplateLabel => job.edit_templates(|template| {
            let labels = template.metadata.get_or_insert_default().labels.get_or_insert_default();
            labels.insert("example.com/role".into(), "edited".into());
        }),
        Lifetime => job.edit_as(|job: &mut Job| {
            let spec = job.spec.get_or_insert_default();
            (spec.active_deadline_seconds, spec.backoff_limit) = (Some(3600), Some(3));
            spec.ttl_seconds_after_finished = Some(3600);
        }),
        Priority => job.set_label(names::PRIORITY_CLASS_LABEL, Some(class)),
        QueueName => job.set_label(names::QUEUE_NAME_LABEL, Some("other")),
        Count => job.set_count(Some(2)),
    }
}

/// The part of a Workload's spec that an edit names, if it names one.
fn part(workload: &Workload, edit: Edit) -> Option<String> {
    let pod_sets = workload.spec.pod_sets.iter();
    let pods = pod_sets.clone().map(|it| it.template.clone().and_then(|it| it.spec).unwrap_or_default());
    let value = match edit {
        Label | Annotation | TemplateLabel | Lifetime => return None,
        Priority => json!({"priority": workload.spec.priority, "class": workload.spec.priority_class_ref}),
        QueueName => json!({"queueName": workload.spec.queue_name}),
        Tolerations => json!({"tolerations": pods.map(|pod| pod.tolerations).collect::<Vec<_>>()}),
        Count => json!({"counts": pod_sets.map(|it| it.count).collect::<Vec<_>>()}),
        Requests => json!({"requests": pods.map(|mut pod| resources(&mut pod).clone()).collect::<Vec<_>>()}),
        PodRequests => json!({"podRequests": pods.map(|pod| pod.resources).collect::<Vec<_>>()}),
    };
    Some(yaml(&value))
}

/// All of a Workload's spec that none of these edits names.
fn frame(workload: &Workload, edits: &[Edit]) -> String {
    let templates = workload.spec.pod_sets.iter().flat_map(|it| &it.template);
    let selectors: Vec<_> = templates.flat_map(|it| &it.spec).map(|pod| &pod.node_selector).collect();
    let unnamed =
        Edit::VARIANTS.iter().filter(|edit| !edits.contains(edit)).filter_map(|edit| part(workload, *edit));
    unnamed.chain([yaml(&json!({"nodeSelectors": selectors}))]).collect::<Vec<_>>().join("\n")
}

fn is_moved_while_inactive(input: &Input) -> bool {
    input.has(Deactivated) && input.has(QueueName)
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-04"],
    kinds = Kind::is_job_or_pod,
    inputs = |kind| inputs(kind).only(|input| !input.has(PodRequests) && !is_moved_while_inactive(input)),
))]
async fn edit_changes_only_what_it_names(cx: Scenario, kind: Kind, input: Input) -> Result {
    edit_and_go_on(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-26"],
    kinds = Kind::is_job,
    inputs = |kind| {
        let fixed = (kind == Kind::MpiJob).then(|| Input::of(&[PodRequests]).and(Waiting));
        inputs(kind).only(|input| input.has(PodRequests)).with(fixed)
    },
))]
async fn edited_pod_level_request_is_charged(cx: Scenario, kind: Kind, input: Input) -> Result {
    needs_pod_level_resources(&cx)?;
    edit_and_go_on(&cx, kind, &input).await
}

#[rstest]
#[test_attr(scenario(
    proves = ["STR-41"],
    kinds = Kind::is_job,
    inputs = |kind| inputs(kind).only(|input| is_moved_while_inactive(input) && !input.has(PodRequests)),
))]
async fn deactivated_job_moves_to_another_queue(cx: Scenario, kind: Kind, input: Input) -> Result {
    edit_and_go_on(&cx, kind, &input).await
}

async fn edit_and_go_on(cx: &Scenario, kind: Kind, input: &Input) -> Result {
    let (state, edits) = (input.one::<State>(), input.all::<Edit>());
    let (low, high) =
        (cx.manager.priority_class("low", 3).await?, cx.manager.priority_class("high", 7).await?);
    let mut queue = cx
        .manager
        .queue()
        .flavor(Flavor::new("pool").node_label(POOL).millicpu(if state == Waiting { 0 } else { 100 }));
    let mut check = None;
    if state == Reserved {
        queue = queue.check(check.insert(cx.manager.admission_check("check").await?).name());
    }
    let queue = queue.create().await?;
    if input.has(QueueName) {
        let spec =
            LocalQueueSpec { cluster_queue: queue.cluster_queue.name().to_owned(), ..Default::default() };
        cx.manager.create(LocalQueue::new("other", spec)).await?;
    }
    let job = cx.manager.create(build(kind, &low).queue(&queue)).await?;
    cx.manager.set_up("ADM-03", bring_into(state, &job)).await?;
    let (workload, since) = (job.workload().from_here().await?, job.from_here().await?);
    let (before, original) = (workload.get().await?, job.get().await?);

    let edited = job.edit(|job| edits.iter().for_each(|edit| apply(job, *edit, &high))).await;

    let is_resized = edited
        .as_ref()
        .is_ok_and(|it| counts(it) != counts(&original) || input.has_any(&[Requests, PodRequests]));
    let may_be_refused = edits.iter().any(|edit| !ALWAYS_ALLOWED.contains(edit));
    let is_accepted = if may_be_refused { edited.accepted()? } else { edited.map(|_| true)? };
    let edits = if is_accepted { edits } else { Vec::new() };
    for &edit in &edits {
        // A running job's tolerations hold those of its admission, and some kinds have no count.
        let is_ignored = edit == Tolerations && state == Running || edit == Count && !is_resized;
        if let Some(old) = part(&before, edit).filter(|_| !is_ignored) {
            workload.eventually(not(reads(move |it| part(it, edit).unwrap_or_default(), old))).await?;
        }
    }
    cx.manager.await_job_controller(kind).await?;
    let unnamed = frame(&before, &edits);
    let is_in_frame = reads(move |it| frame(it, &edits), unnamed);
    let is_as_active = has("active", |it: &Workload| it.spec.active, before.spec.active);
    workload.always(is_in_frame.clone().and(is_as_active).and(lacks(Finished))).await?;
    if !is_resized && !input.has(Tolerations) {
        workload.never_deleted().await?;
    }

    match (state, &check) {
        (Waiting, _) => queue.set_millicpu(0, 100).await?,
        (Deactivated, _) => workload.set_active(true).await?,
        (Reserved, Some(check)) => workload.set_check(check, CheckState::Ready).await?,
        _ if is_resized => drop(since.first(suspended()).await?),
        _ => since.always(started()).await?,
    }
    workload.eventually(admitted()).await?.should(is_in_frame)?;
    job.eventually(started().and(selects(POOL))).await?;
    finish(&job, kind).await
}

fn counts(job: &AnyJob) -> Vec<i64> {
    job.pod_sets().iter().map(|pod_set| pod_set.count).collect()
}

async fn bring_into(state: State, job: &Handle<AnyJob>) -> Step {
    let workload = job.workload();
    match state {
        Waiting => drop(workload.eventually(waiting()).await?),
        Reserved => drop(workload.eventually(is_true(QuotaReserved)).await?),
        Running => drop((workload.eventually(admitted()).await?, job.eventually(started()).await?)),
        Deactivated => {
            job.eventually(started()).await?;
            workload.set_active(false).await?;
            workload.eventually(is_false(QuotaReserved)).await?;
            job.eventually(suspended().and(not(selects(POOL)))).await?;
        }
    }
    Ok(())
}

fn inputs_of_dispatched(kind: Kind) -> Inputs {
    let is_harmless = |input: &Input| input.all::<Edit>().iter().all(|it| ALWAYS_ALLOWED.contains(it));
    let inputs = Inputs::default().any_of::<Edit>().one_of::<Place>().only(is_harmless);
    let inputs = inputs
        .only(move |input| applies(kind, input) && !(input.has(Priority) && input.has(Place::OnWorker)));
    let fixed = [
        Input::of(&[Label, Annotation, Lifetime]).and(Place::OnManager),
        Input::of(&[Label, Annotation, Lifetime]).and(Place::OnWorker),
        Input::of(&[Priority]).and(Place::OnManager),
    ];
    inputs.with(fixed.into_iter().filter(|_| !kind.is_played()))
}

#[rstest]
#[test_attr(scenario(
    proves = ["CON-09"],
    kinds = Kind::has_managed_by,
    inputs = inputs_of_dispatched,
    needs = [MultiKueue],
))]
async fn edit_leaves_a_dispatched_job_in_place(cx: Scenario, kind: Kind, input: Input) -> Result {
    let (low, high) =
        (cx.manager.priority_class("low", 3).await?, cx.manager.priority_class("high", 7).await?);
    let queue = cx.one_worker().await?;
    let train = queue.dispatch(build(kind, &low)).await?;
    let target = if input.has(Place::OnWorker) { &train.remote_job } else { &train.job };

    target.edit(|job| input.all().into_iter().for_each(|edit| apply(job, edit, &high))).await?;

    let priority = if input.has(Priority) { 7 } else { 3 };
    train.workload.eventually(has("priority", Workload::priority, priority)).await?;
    queue.await_dispatcher(0).await?;
    train.is_undisturbed().await?;
    if kind.ends() {
        train.complete().await?;
    }
    Ok(())
}

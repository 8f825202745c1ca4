//! Queueing changes nothing of a job but what it must, even what the implementation has no type for.

use objects::kueue::names::QUEUE_NAME_LABEL;
use serde_json::{Value, json};

use super::NOWHERE;
use crate::prelude::*;

/// The queue label changes the reply in `suspend` alone.
#[rstest]
#[test_attr(scenario(proves = ["SUS-03"], kinds = Kind::is_job))]
async fn only_suspend_is_defaulted(cx: Scenario, kind: Kind) -> Result {
    let draft = kind.build("twin").annotation("note", "kept").node_selector(POOL).toleration("own");
    let plain = cx.manager.dry_run(draft.clone()).await?;
    let queued = cx.manager.dry_run(draft.queue(NOWHERE)).await?;

    let [plain, queued] = [plain, queued].map(|mut reply| {
        reply.set_label(QUEUE_NAME_LABEL, None);
        reply.set_suspend(None);
        reply.meta_mut().managed_fields = None;
        yaml(&reply)
    });
    if plain != queued {
        Err(Stop::mismatch("The queue label changed more than suspend", plain, queued))?;
    }
    Ok(())
}

/// A field that the API server stores survives the creation and the start, known to the implementation or not.
#[rstest]
#[test_attr(scenario(proves = ["SUS-03"], kinds = Kind::is_job))]
async fn unknown_fields_survive(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("main").node_label(POOL)).create().await?;
    let fields = storable_fields(&cx.manager, kind).await?;

    let job = cx.manager.create(WithFields(kind.build("modern").queue(&queue), fields.clone())).await?;
    job.reply().should(keeps(&fields))?;

    job.cast::<AnyJob>().eventually(started()).await?;
    job.always(keeps(&fields)).await?;
    Ok(())
}

/// A field by its JSON pointer, as no type has it.
type Field = (String, Value);

/// Real fields that queueing has no use for, and made-up ones if the installed CRD stores what it does not list.
async fn storable_fields(cluster: &Cluster, kind: Kind) -> Result<Vec<Field>> {
    let field = |pointer| (pointer, json!(600));
    let real = match kind {
        Kind::Job | Kind::JobSet => Some("/spec/ttlSecondsAfterFinished"),
        Kind::MpiJob => Some("/spec/runPolicy/backoffLimit"),
        _ => None,
    };
    let last_pod_set = kind.build("sample").job().pod_sets().pop().filter(|_| kind.holds_templates());
    let pod_spec = last_pod_set.map(|pod_set| format!("{}/spec", pod_set.template_field));
    let deadline = pod_spec.iter().map(|pod_spec| format!("{pod_spec}/activeDeadlineSeconds"));
    let mut fields: Vec<_> = real.map(str::to_owned).into_iter().chain(deadline).map(field).collect();
    // The other kinds may have only the suite's minimal CRD, which stores what their real ones would drop.
    if real.is_none() {
        return Ok(fields);
    }
    let parents = std::iter::once("/spec".to_owned()).chain(pod_spec);
    let made_up: Vec<_> = parents.map(|parent| field(format!("{parent}/fieldOfTheFuture"))).collect();

    // An update, since a creation passes the very webhook that is on trial.
    let probe = cluster.create(kind.build("probe").suspend(true).managed_by("example.com/nobody")).await?;
    let reply = probe.cast::<Value>().dry_edit(|job| set(job, &made_up[..1])).await?;
    if keeps(&made_up[..1]).holds(&reply) {
        fields.extend(made_up);
    }
    Ok(fields)
}

fn keeps(fields: &[Field]) -> Expect<Value> {
    fields.iter().cloned().fold(exists(), |all, (pointer, value)| {
        all.and(has(&pointer.clone(), move |job: &Value| job.pointer(&pointer).cloned(), Some(value)))
    })
}

fn set(job: &mut Value, fields: &[Field]) {
    for (pointer, value) in fields {
        if let Some((parent, name)) = pointer.rsplit_once('/')
            && let Some(parent) = job.pointer_mut(parent)
        {
            parent[name] = value.clone();
        }
    }
}

struct WithFields(Draft, Vec<Field>);

impl Creatable for WithFields {
    type Object = Value;

    fn into_objects(self, workload_image: &str) -> (Value, Vec<Value>) {
        let (job, companions) = self.0.into_objects(workload_image);
        let mut job = json!(job);
        set(&mut job, &self.1);
        (job, companions)
    }
}

//! Queueing changes nothing of a job but what it must, even what the implementation has no type for.

use batch_api::kueue::names::QUEUE_NAME_LABEL;
use serde_json::{Value, json};

use super::NOWHERE;
use crate::prelude::*;

/// The queue label changes the reply in `suspend` alone.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["SUS-03"]))]
async fn only_suspend_is_defaulted(cx: Scenario, #[case] kind: Kind) -> Result {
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
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["SUS-03"]))]
async fn unknown_fields_survive(cx: Scenario, #[case] kind: Kind) -> Result {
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
    let (real, pod_spec) = match kind {
        Kind::JobSet => {
            ("/spec/ttlSecondsAfterFinished", "/spec/replicatedJobs/0/template/spec/template/spec")
        }
        Kind::MpiJob => ("/spec/runPolicy/backoffLimit", "/spec/mpiReplicaSpecs/Worker/template/spec"),
        Kind::Job | Kind::Pod => ("/spec/ttlSecondsAfterFinished", "/spec/template/spec"),
    };
    let field = |pointer| (pointer, json!(600));
    let mut fields = vec![field(real.to_owned()), field(format!("{pod_spec}/activeDeadlineSeconds"))];
    let made_up = ["/spec", pod_spec].map(|parent| field(format!("{parent}/fieldOfTheFuture")));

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

    fn into_object(self, workload_image: &str) -> Value {
        let mut job = json!(self.0.into_object(workload_image));
        set(&mut job, &self.1);
        job
    }
}

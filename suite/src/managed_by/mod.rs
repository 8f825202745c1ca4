//! Who runs a job: `managedBy`.

mod field;
mod job_status;
mod queues;
mod runner;

use k8s_openapi::api::core::v1::Service;

use crate::jobset::await_controller_of;
use crate::prelude::*;

const FOREIGN: &str = "example.com/other-controller";
const OLD_LABEL: &str = "alpha.jobset.sigs.k8s.io/managed-by";

/// The kind's own controller has made nothing for any of these jobs.
async fn nothing_is_made_for(kind: Kind, jobs: &[&Handle<AnyJob>]) -> Result {
    // No MPI operator is installed, so for an MPIJob there is nobody to wait for.
    if kind != Kind::MpiJob {
        await_controller_of(jobs[0].cluster(), kind).await?;
    }
    for job in jobs {
        job.pods().never_exists().await?;
        job.owned::<Job>().never_exists().await?;
        job.owned::<Service>().never_exists().await?;
    }
    Ok(())
}

fn status_is_empty() -> Expect<AnyJob> {
    let status = |job: &AnyJob| match job {
        AnyJob::Job(job) => job.status.as_ref().map(yaml),
        AnyJob::JobSet(set) => set.status.as_ref().map(yaml),
        AnyJob::MpiJob(job) => job.status.as_ref().map(yaml),
        AnyJob::Pod(pod) => pod.status.as_ref().map(yaml),
    };
    has("status", move |job| status(job).filter(|status| status != "{}"), None)
}

//! Who runs a job: `managedBy`.

mod field;
mod job_status;
mod queues;
mod runner;

use k8s_openapi::api::core::v1::Service;

use crate::prelude::*;

const FOREIGN: &str = "example.com/other-controller";
const OLD_LABEL: &str = "alpha.jobset.sigs.k8s.io/managed-by";

/// The kind's own controller has made nothing for any of these jobs.
async fn nothing_is_made_for(kind: Kind, jobs: &[&Handle<AnyJob>]) -> Result {
    // Where the suite plays the operator, there is nobody to wait for.
    if !kind.is_played() {
        jobs[0].cluster().await_controller_of(kind).await?;
    }
    for job in jobs {
        job.pods().never_exists().await?;
        job.owned::<Job>().never_exists().await?;
        job.owned::<Service>().never_exists().await?;
    }
    Ok(())
}

fn status_is_empty() -> Expect<AnyJob> {
    has(
        "status",
        |job: &AnyJob| Some(yaml(job.field("/status"))).filter(|it| !["null", "{}"].contains(&&**it)),
        None,
    )
}

//! Writes that the API server refuses for a while.

use super::reserved;
use crate::prelude::*;

const IS_HELD: &str = "object.metadata.name.contains('held')";

/// Nothing but the controller's own retry can start the Job, as no event tells it that the policy has gone.
#[rstest]
#[case::workload(Write::create(Resource::Workload))]
#[case::reservation(Write::update_status(Resource::Workload))]
#[case::start(Write::update(Resource::Job))]
#[test_attr(scenario(proves = ["ADM-41"]))]
async fn refused_write_is_made_again(cx: Scenario, #[case] write: Write) -> Result {
    let queue = cx.manager.queue().create().await?;
    let other = cx.manager.queue().named("other").create().await?;
    let refusal = cx.manager.block(write.when(IS_HELD)).await?;

    let job = cx.manager.create(Kind::Job.build("held").queue(&queue)).await?;
    cx.manager.start(Kind::Job.build("bystander").queue(&other)).await.under_test()?;
    job.always(suspended()).await?;
    refusal.release().await?;

    job.eventually(started()).await?;
    job.workload().is(reserved()).await?;
    Ok(())
}

//! Suspend defaulting and queue names.

use crate::prelude::*;

/// A queued job is already suspended in the reply to its creation.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["SUS-01"]))]
async fn queued_job_is_created_suspended(cx: Scenario, #[case] kind: Kind) -> Result {
    let job = cx.manager.create(kind.build("a").queue("main").suspend(false)).await?;
    assert_snapshot!(job.reply().contract(), @r"
    queue: main
    suspend: true
    ");
    Ok(())
}

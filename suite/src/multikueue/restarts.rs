//! The manager's controller goes away and comes back.

use objects::kueue::ConditionType::{Evicted, Finished};

use crate::prelude::*;

/// However long the controller is down, running jobs stay where they are, and what happened meanwhile counts.
#[rstest]
#[test_attr(scenario(proves = ["MK-19"], needs = [MultiKueue], alone = [Controller]))]
async fn jobs_outlive_a_long_absence_of_the_controller(cx: Scenario) -> Result {
    let timeout = cx.short_lost_timeout()?;
    let queue = cx.one_worker().await?;
    let jobs = cx
        .together(["running", "ending", "deleted"].map(|name| queue.dispatch(Kind::Job.build(name))))
        .await?;
    let (running, ending, deleted) = (&jobs[0], &jobs[1], &jobs[2]);

    cx.controller().stop().await?;
    ending.remote_job.succeed().await?;
    deleted.job.delete().await?;
    cx.outlast(timeout).await;
    cx.controller().start().await?;

    ending.job.eventually(succeeded()).await?;
    ending.workload.eventually(true_because(Finished, Reason::Succeeded)).await?;
    deleted.copies_go().await?;
    running.run().await?;
    running.is_undisturbed().await?;
    Ok(())
}

/// The writes of a dispatch, from the first to the last.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stage {
    Offer,
    Choose,
    DropLoser,
    Send,
    Ready,
    CopyStatus,
    Finish,
    CleanUp,
}

impl Stage {
    const ALL: [Self; 8] = {
        use Stage::{Choose, CleanUp, CopyStatus, DropLoser, Finish, Offer, Ready, Send};
        [Offer, Choose, DropLoser, Send, Ready, CopyStatus, Finish, CleanUp]
    };

    fn job(self) -> Draft {
        Kind::Job.build(&format!("before-{self:?}").to_lowercase())
    }

    /// Refuses this write for this job.
    async fn block(self, cx: &Scenario, job: &Handle<AnyJob>) -> Step<Block> {
        let workload = job.workload().pin().await?;
        let status = |when| Write::update_status(Resource::Workload).named(workload.name()).when(when);
        let (cluster, write) = match self {
            Self::Offer => (&cx.worker1, Write::create(Resource::Workload).named(workload.name())),
            Self::Choose => (&cx.manager, status("has(object.status.clusterName)")),
            Self::DropLoser => (&cx.worker2, Write::delete(Resource::Workload).named(workload.name())),
            Self::Send => (&cx.worker1, Write::create(Resource::Job).named(job.name())),
            Self::Ready => (&cx.manager, status(IS_READY)),
            Self::CopyStatus => (&cx.manager, Write::update_status(Resource::Job).named(job.name())),
            Self::Finish => (&cx.manager, status("object.status.conditions.exists(c, c.type == 'Finished')")),
            Self::CleanUp => (&cx.worker1, Write::delete(Resource::Job).named(job.name())),
        };
        cluster.block(write.by_anyone()).await
    }

    /// Takes the job as far as the blocked write, in any order that an implementation may choose.
    async fn reach(self, cx: &Scenario, job: &Handle<AnyJob>) -> Step {
        let (workload, copy) = (job.workload(), job.on(&cx.worker1).await?);
        match self {
            Self::Offer => workload.on(&cx.worker2).await?.first(exists()).await.map(drop),
            Self::Choose | Self::DropLoser | Self::Send | Self::Ready => {
                workload.on(&cx.worker1).await?.first(admitted()).await.map(drop)
            }
            Self::CopyStatus => copy.succeed().await,
            Self::Finish => {
                copy.succeed().await?;
                job.eventually(succeeded()).await.map(drop)
            }
            Self::CleanUp => {
                copy.succeed().await?;
                workload.eventually(is_true(Finished)).await.map(drop)
            }
        }
    }

    /// The job completes, has only ever had one copy, and leaves nothing behind.
    async fn completes_once(self, cx: &Scenario, job: &Handle<AnyJob>) -> Step {
        let copy = job.on(&cx.worker1).await?;
        if self < Self::CopyStatus {
            copy.succeed().await?;
        }
        job.eventually(succeeded()).await?;
        job.workload().eventually(true_because(Finished, Reason::Succeeded)).await?;
        job.workload().never(is_true(Evicted)).await?;
        copy.gone().await
    }
}

const IS_READY: &str =
    "has(object.status.admissionChecks) && object.status.admissionChecks.exists(c, c.state == 'Ready')";

/// Killed before any one write of a dispatch, the controller takes it up again, and each job runs once.
#[rstest]
#[test_attr(scenario(proves = ["MK-08", "MK-12", "MK-19"], needs = [MultiKueue], alone = [Controller]))]
async fn dispatch_resumes_after_a_kill_before_any_write(cx: Scenario) -> Result {
    let (first, second) = (cx.worker1.queue(), cx.worker2.queue().millicpu(0));
    let queue =
        cx.federation().manager(cx.manager.queue().millicpu(0)).worker(first).worker(second).create().await?;
    let jobs = cx.together(Stage::ALL.map(|stage| queue.submit(stage.job()))).await?;
    let staged = || Stage::ALL.into_iter().zip(&jobs);
    let blocks = cx.together(staged().map(|(stage, job)| stage.block(&cx, job))).await?;
    queue.queue.set_millicpu(0, 100).await?;
    cx.together(staged().map(|(stage, job)| stage.reach(&cx, job))).await?;

    cx.controller().kill().await?;
    cx.together(blocks.into_iter().map(Block::release)).await?;
    cx.controller().start().await?;

    cx.together(staged().map(|(stage, job)| stage.completes_once(&cx, job))).await?;
    cx.worker1.all::<Job>().ever_created().await?.should(count(jobs.len()))?;
    cx.worker1.all::<Workload>().eventually(count(0)).await?;
    cx.worker2.all::<Workload>().eventually(count(0)).await?;
    cx.worker2.all::<Job>().never_exists().await?;
    Ok(())
}

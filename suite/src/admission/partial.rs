//! Jobs that start with fewer Pods than they ask for.

use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::names::{COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, MIN_PARALLELISM_ANNOTATION};

use crate::prelude::*;

fn five_pods(least: &str) -> Draft {
    let job = Kind::Job.build("train").pods(5).annotation(MIN_PARALLELISM_ANNOTATION, least);
    job.job_spec(|spec| spec.completion_mode = Some("Indexed".to_owned()))
}

fn sized(parallelism: i64, completions: i64) -> Expect<AnyJob> {
    let read =
        |job: &AnyJob| ["/spec/parallelism", "/spec/completions"].map(|field| job.field(field).as_i64());
    has("parallelism and completions", read, [Some(parallelism), Some(completions)])
}

#[rstest]
#[case::completions_stay("false", 5)]
#[case::completions_follow("true", 3)]
#[test_attr(scenario(proves = ["ADM-39"], needs = [PartialAdmission]))]
async fn job_runs_with_the_pods_that_fit_until_it_is_evicted(
    cx: Scenario,
    #[case] keeps_equal: &str,
    #[case] completions: i64,
) -> Result {
    let queue = cx.manager.queue().millicpu(3).create().await?;
    let job = five_pods("2").annotation(COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, keeps_equal);

    let job = cx.manager.start(job.queue(&queue)).await.under_test()?;
    let workload = job.workload().pin().await?;
    job.is(sized(3, completions)).await?;
    assert_snapshot!(yaml(&workload.get().await?.assignment("main")), @r"
    count: 3
    flavors:
      cpu: main
    name: main
    resourceUsage:
      cpu: 3m
    ");

    workload.set_active(false).await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    job.eventually(suspended().and(sized(5, 5))).await?;
    queue.set_millicpu(0, 9).await?;
    cx.manager.queue().named("later").create().await?;
    workload.set_active(true).await?;
    job.eventually(started()).await?.should(sized(5, 5))?;
    workload.never_deleted().await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-39"], needs = [PartialAdmission]))]
async fn job_waits_for_its_minimum_and_then_keeps_its_size(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let holder = cx.manager.start(Kind::Job.build("holder").queue(&queue)).await?;
    let job = cx.manager.create(five_pods("2").queue(&queue)).await?;
    job.workload().eventually(waiting().or(admitted())).await?;
    job.workload().never(admitted()).await?;

    holder.succeed().await?;

    job.eventually(started()).await?.should(sized(2, 5))?;
    let widen = |job: &mut AnyJob| {
        job.edit_as(|job: &mut Job| job.spec.get_or_insert_default().parallelism = Some(4))
    };
    job.dry_edit(widen).await.refused_for("parallelism")?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-39"], needs = [PartialAdmission]))]
async fn senseless_minimum_is_refused(cx: Scenario) -> Result {
    for least in ["0", "5", "few"] {
        cx.manager.dry_run(five_pods(least).queue("main")).await.refused_for(MIN_PARALLELISM_ANNOTATION)?;
    }
    Ok(())
}

//! Pods whose marks contradict each other, and groups at the bounds of a Workload.

use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["RPL-04"], needs = [Pods]))]
async fn pod_with_contradicting_marks_is_refused(cx: Scenario) -> Result {
    let group = cx.manager.pod_group("train", 2, "nowhere");

    let misnamed = group.draft(0).label(names::PREBUILT_WORKLOAD_NAME, "other");
    cx.manager.dry_run(misnamed).await.refused_for(names::PREBUILT_WORKLOAD_NAME)?;
    let disown = |pod: &mut Pod| {
        drop(pod.metadata.labels.get_or_insert_default().insert(names::MANAGED_LABEL.into(), "false".into()))
    };
    group.add(0).await?.dry_edit(disown).await.refused_for(names::MANAGED_LABEL)?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RPL-07"], needs = [Pods]))]
async fn group_with_too_many_roles_never_runs(cx: Scenario) -> Result {
    const ROLES: usize = 19;
    let queue = cx.manager.queue().create().await?;
    let group = cx.manager.pod_group("train", ROLES, &queue);

    let members =
        (0..ROLES).zip(1..).map(|(index, millicpu)| cx.manager.create(group.draft(index).millicpu(millicpu)));
    cx.together(members).await?;
    cx.manager.pod_group("later", 2, &queue).start().await?;

    group.workload().never_exists().await?;
    group.pods().never(ungated()).await?;
    Ok(())
}

/// The quota of each Pod of a role is freed in turn.
#[rstest]
#[test_attr(scenario(proves = ["RPL-17"], needs = [Pods]))]
async fn successes_of_one_role_add_up(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(3).create().await?;
    let group = cx.manager.pod_group("train", 3, &queue).start().await?;

    group.pod(0).succeed().await?;
    group.pod(1).succeed().await?;

    let spare = |it: &Workload| it.status().reclaimable_pods.iter().map(|pods| pods.count).collect();
    group.workload().eventually(has("reclaimable Pods", spare, vec![Some(2)])).await?;
    cx.manager.start(Kind::Job.build("next").pods(2).queue(&queue)).await.under_test()?;
    Ok(())
}

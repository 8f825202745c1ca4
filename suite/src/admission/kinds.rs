//! What a kind file says of its kind, held against what the implementation makes of such a job.

use k8s_openapi::api::scheduling::v1::PriorityClass;
use objects::kueue::PriorityClassRef;
use objects::quantity::Amount;

use super::{evicted, reserved, without_quota};
use crate::prelude::*;

/// Each pod set has its name, its count and its own template, and is charged for them.
#[rstest]
#[test_attr(scenario(proves = ["ADM-02"], kinds = Kind::is_job))]
async fn workload_has_the_pod_sets_of_its_job(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let mut requests = 1..;
    let job = kind.build("a").pods(3).templates(|template| {
        let resources = template.spec.get_or_insert_default().containers[0].resources.get_or_insert_default();
        resources.requests = requests.next().map(|it| [("cpu".into(), Amount::millis(it).into())].into());
    });

    let job = cx.manager.create(job.queue(&queue)).await?;

    let workload = job.workload().first(admitted()).await?;
    let line = |name: &str, count, cpu| format!("{name}: {count} Pods that use {cpu}");
    let (mut expected, mut fields) = (Vec::new(), Vec::new());
    for (pod_set, millicpu) in job.reply().pod_sets().into_iter().zip(1..) {
        let PodSet { name, count, template_field, count_fields, .. } = pod_set;
        expected.push(line(&name, count, Amount::millis(count * millicpu)));
        fields.push(format!("{name}: template {template_field}, count [{}]", count_fields.join(", ")));
    }
    let actual = workload.spec.pod_sets.iter().map(|pod_set| {
        let cpu = workload.assignment(&pod_set.name).and_then(|it| it.resource_usage.get("cpu").copied());
        line(&pod_set.name, pod_set.count.unwrap_or_default().into(), cpu.unwrap_or_default())
    });
    let (expected, actual) = (expected.join("\n"), actual.collect::<Vec<_>>().join("\n"));
    if expected != actual {
        let message =
            format!("The Workload differs from the `podSets` of the kind file:\n{}", fields.join("\n"));
        Err(Stop::mismatch(message, expected, actual))?;
    }
    Ok(())
}

/// An evicted job keeps its quota for as long as its status says that it is active.
#[rstest]
#[test_attr(scenario(proves = ["ADM-11"], kinds = Kind::is_played))]
async fn quota_is_held_while_the_evicted_job_is_active(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(kind.build("a").queue(&queue)).await?;
    job.linger().await?;
    cx.manager.await_job_controller(kind).await?;

    job.workload().set_active(false).await?;

    job.eventually(suspended()).await?;
    cx.manager.await_job_controller(kind).await?;
    job.workload().is(evicted().and(reserved())).await?;

    job.stop().await?;

    job.workload().eventually(without_quota()).await?;
    Ok(())
}

/// A PriorityClass that the job names outside its templates gives the Workload its priority.
#[rstest]
#[test_attr(scenario(proves = ["ADM-09"], kinds = |kind| kind.file().is_some_and(|it| it.priority_class.is_some())))]
async fn priority_comes_from_the_jobs_own_field(cx: Scenario, kind: Kind) -> Result {
    let field = kind.file().and_then(|file| file.priority_class.as_ref()).expect("the kind has the field");
    let class = pod_priority_class(&cx, "high", 7).await?;

    let job = kind.build("a").queue("nowhere").edit(|job| job.set_field(field, class.name()));
    let workload = cx.manager.create(job).await?.workload().first(exists()).await?;

    let source = |workload: &Workload| workload.spec.priority_class_ref.clone();
    let named = PriorityClassRef::pod_priority_class(class.name());
    workload.should(has(&format!("the class at {field}"), source, Some(named)))?;
    workload.should(has("priority", Workload::priority, 7))?;
    Ok(())
}

/// The first template that names a PriorityClass decides, whichever that is.
#[rstest]
#[case::first_template([Some("low"), Some("high")], 3)]
#[case::last_template([None, Some("high")], 7)]
#[test_attr(scenario(proves = ["ADM-09"], kinds = |kind| kind == Kind::MpiJob))]
async fn priority_comes_from_a_template(
    cx: Scenario,
    kind: Kind,
    #[case] classes: [Option<&str>; 2],
    #[case] priority: i32,
) -> Result {
    pod_priority_class(&cx, "low", 3).await?;
    pod_priority_class(&cx, "high", 7).await?;
    let mut classes = classes.into_iter();
    let job = kind.build("a").queue("nowhere").templates(|template| {
        let class = classes.next().flatten().map(|name| cx.manager.unique(name));
        template.spec.get_or_insert_default().priority_class_name = class;
    });

    cx.manager.create(job).await?.workload().first(exists()).await?.should(has(
        "priority",
        Workload::priority,
        priority,
    ))?;
    Ok(())
}

async fn pod_priority_class(cx: &Scenario, name: &str, value: i32) -> Step<Handle<PriorityClass>> {
    let mut class = PriorityClass { value: value.into(), ..PriorityClass::default() };
    class.metadata.name = Some(cx.manager.unique(name));
    cx.manager.create(class).await
}

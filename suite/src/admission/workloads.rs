//! The Workload that a job gets, and what may change in it.

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use objects::Conditioned;
use objects::quantity::Amount;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{helper, pod_sets, set_parallelism, without_quota};
use crate::prelude::*;

const MEBIBYTE: i64 = 1 << 20;

/// A queued job gets one Workload, and starts only once that is admitted.
#[rstest]
#[test_attr(scenario(proves = ["ADM-01", "ADM-03", "ADM-04"], kinds = Kind::is_job_or_pod))]
async fn queued_job_gets_exactly_one_workload(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let job = cx.manager.create(kind.build("a").queue(&queue)).await?;
    let owner = job.controller_reference().await?;

    let workload = job.workload().eventually(waiting().and(without_quota())).await?;
    let controllers = |workload: &Workload| -> Vec<_> {
        let owners = workload.metadata.owner_references.iter().flatten();
        owners.filter(|it| it.controller == Some(true)).map(|it| (it.kind.clone(), it.uid.clone())).collect()
    };
    workload.should(has("controller", controllers, vec![(owner.kind, owner.uid.clone())]))?;
    workload.should(has_label(names::JOB_UID_LABEL, &owner.uid))?;
    workload.should(has_finalizer(names::RESOURCE_IN_USE_FINALIZER))?;
    workload.should(has("queueName", |it: &Workload| it.spec.queue_name.clone(), "main".to_owned()))?;
    workload.should(has("active", |it: &Workload| it.spec.active, Some(true)))?;
    let without_annotations = ObjectMeta { annotations: None, ..workload.metadata.clone() };
    assert_snapshot!(marks_of(&without_annotations), @r"
    finalizers:
    - resource-in-use
    labels:
      job-uid: '[uid]'
    ");
    let says_why =
        |it: &Workload| it.condition(ConditionType::QuotaReserved).is_some_and(|it| !it.message.is_empty());
    workload.should(satisfies("QuotaReserved has a message", says_why))?;
    job.always(suspended()).await?;

    queue.set_millicpu(0, kind.build("a").pod_count()).await?;

    job.eventually(started()).await?;
    cx.manager.all::<Workload>().ever_created().await?.should(count(1))?;
    Ok(())
}

/// A name that leaves no room for a prefix or a hash is no obstacle to a Workload.
#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn pod_with_the_longest_name_gets_a_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;

    let pod = cx.manager.create(Kind::Pod.build(&"a".repeat(253)).queue(&queue)).await?;

    pod.workload().eventually(admitted()).await?;
    Ok(())
}

/// Admits a job whose Pods each need 3m of CPU, for an init container, and 48Mi of memory, as
/// the sum of one container's request and another's limit.
async fn admit_demanding(cx: &Scenario, job: Draft) -> Result<Workload> {
    let list = |resource: &str, amount: Amount| Some([(resource.to_owned(), amount.into())].into());
    let job = job.request("memory", Amount::units(32 * MEBIBYTE)).pod_spec(|pod| {
        let like_main = |name: &str, requests, limits| Container {
            name: name.to_owned(),
            resources: Some(ResourceRequirements { requests, limits, claims: None }),
            ..pod.containers[0].clone()
        };
        let init = like_main("init", list("cpu", Amount::millis(3)), None);
        let helper = like_main("helper", None, list("memory", Amount::units(16 * MEBIBYTE)));
        pod.init_containers = Some(vec![init]);
        pod.containers.push(helper);
    });
    let flavor = Flavor::new("main").quota("memory", Amount::units(1024 * MEBIBYTE));
    let queue = cx.manager.queue().flavor(flavor).create().await?;
    let job = cx.manager.start(job.queue(&queue)).await?;
    Ok(job.workload().first(admitted()).await?)
}

/// A Job's pod set has as many Pods as can run at once.
#[rstest]
#[test_attr(scenario(proves = ["ADM-02", "ADM-03"]))]
async fn job_is_admitted_with_its_effective_request(cx: Scenario) -> Result {
    let job = Kind::Job.build("a").pods(2).job_spec(|spec| spec.parallelism = Some(3));
    let workload = admit_demanding(&cx, job).await?;
    workload.should(pod_sets(&[("main", 2)]))?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 2
        flavors:
          cpu: main
          memory: main
        name: main
        resourceUsage:
          cpu: 6m
          memory: 96Mi
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    Ok(())
}

/// A JobSet has a pod set for each replicated job, over all its replicas.
#[rstest]
#[test_attr(scenario(proves = ["ADM-02", "ADM-03"]))]
async fn job_set_is_admitted_with_its_effective_request(cx: Scenario) -> Result {
    let job = Kind::JobSet.build("a").replicated_jobs(&[("leader", 1, 1), ("workers", 2, 3)]);
    let workload = admit_demanding(&cx, job.job_spec(|spec| spec.parallelism = Some(2))).await?;
    workload.should(pod_sets(&[("leader", 1), ("workers", 4)]))?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
          memory: main
        name: leader
        resourceUsage:
          cpu: 3m
          memory: 48Mi
      - count: 4
        flavors:
          cpu: main
          memory: main
        name: workers
        resourceUsage:
          cpu: 12m
          memory: 192Mi
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    Ok(())
}

/// An MPIJob has a pod set for its launcher and one for its workers.
#[rstest]
#[test_attr(scenario(proves = ["ADM-02", "ADM-03"]))]
async fn mpi_job_is_admitted_with_its_effective_request(cx: Scenario) -> Result {
    let workload = admit_demanding(&cx, Kind::MpiJob.build("a").pods(2)).await?;
    workload.should(pod_sets(&[("launcher", 1), ("worker", 2)]))?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
          memory: main
        name: launcher
        resourceUsage:
          cpu: 3m
          memory: 48Mi
      - count: 2
        flavors:
          cpu: main
          memory: main
        name: worker
        resourceUsage:
          cpu: 6m
          memory: 96Mi
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    Ok(())
}

/// A Pod is a pod set of one.
#[rstest]
#[test_attr(scenario(proves = ["ADM-02", "ADM-03"]))]
async fn pod_is_admitted_with_its_effective_request(cx: Scenario) -> Result {
    let workload = admit_demanding(&cx, Kind::Pod.build("a")).await?;
    workload.should(pod_sets(&[("main", 1)]))?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
          memory: main
        name: main
        resourceUsage:
          cpu: 3m
          memory: 48Mi
    conditions:
      Admitted: True/Admitted
      QuotaReserved: True/QuotaReserved
    ");
    Ok(())
}

/// The Workload of a waiting Job follows its parallelism, and is admitted once that fits.
#[rstest]
#[test_attr(scenario(proves = ["ADM-19"]))]
async fn waiting_workload_follows_parallelism(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").pods(3).millicpu(2).queue(&queue)).await?;
    job.workload().eventually(waiting()).await?;

    set_parallelism(&job, 2).await?;
    job.workload().eventually(pod_sets(&[("main", 2)]).and(waiting())).await?;
    // The small job leaves room for one of the two Pods.
    cx.open_queue(&queue, 3, Kind::Job.build("small")).await?;
    job.workload().never(admitted()).await?;

    set_parallelism(&job, 1).await?;
    job.workload().eventually(pod_sets(&[("main", 1)]).and(admitted())).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// A running Job that grows is suspended until there is quota for its new size.
#[rstest]
#[test_attr(scenario(proves = ["ADM-19"]))]
async fn running_job_that_grows_is_admitted_anew(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let job = Kind::Job.build("a").pods(2).job_spec(|spec| spec.parallelism = Some(1));
    let job = cx.manager.start(job.queue(&queue)).await?;

    set_parallelism(&job, 2).await?;

    job.workload().eventually(pod_sets(&[("main", 2)]).and(waiting())).await?;
    job.is(suspended()).await?;

    queue.set_millicpu(0, 2).await?;

    job.workload().eventually(pod_sets(&[("main", 2)]).and(admitted())).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// A running MPIJob, whose templates may change, is suspended until there is quota for what they now request.
#[rstest]
#[case::larger_container(|pod: &mut PodSpec| pod.containers = vec![helper(pod, "main", 2)])]
#[case::further_container(|pod: &mut PodSpec| pod.containers.push(helper(pod, "helper", 1)))]
#[case::init_container(|pod: &mut PodSpec| pod.init_containers = Some(vec![helper(pod, "init", 2)]))]
#[test_attr(scenario(proves = ["ADM-19"]))]
async fn running_job_that_asks_for_more_is_admitted_anew(
    cx: Scenario,
    #[case] grow: fn(&mut PodSpec),
) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let job = cx.manager.start(Kind::MpiJob.build("a").queue(&queue)).await?;

    job.edit(|job| job.edit_templates(|template| grow(template.spec.get_or_insert_default()))).await?;

    job.workload().eventually(waiting()).await?;
    job.is(suspended()).await?;
    queue.set_millicpu(0, 4).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// What quota was reserved for cannot change. The same edits are accepted while a Workload waits.
#[rstest]
#[test_attr(scenario(proves = ["ADM-20"]))]
async fn reservation_freezes_the_workload(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let holder = cx.manager.start(Kind::Job.build("holder").queue(&queue)).await?.workload();
    let waiter = cx.manager.create(Kind::Job.build("waiter").queue(&queue)).await?.workload();
    waiter.eventually(waiting()).await?;

    let move_queue: fn(&mut Workload) = |it| "other".clone_into(&mut it.spec.queue_name);
    let raise_count: fn(&mut Workload) = |it| it.spec.pod_sets[0].count = Some(2);
    let drop_requests: fn(&mut Workload) = |it| {
        it.spec.pod_sets[0].template.get_or_insert_default().spec.get_or_insert_default().containers[0]
            .resources = None
    };
    for (field, edit) in [("queueName", move_queue), ("podSets", raise_count), ("podSets", drop_requests)] {
        holder.dry_edit(edit).await.refused_for(field)?;
        waiter.dry_edit(edit).await?;
    }

    let change_flavor = |it: &mut Workload| {
        let assignments = &mut it.status_mut().admission.get_or_insert_default().pod_set_assignments;
        assignments[0].flavors.insert("cpu".to_owned(), "other".to_owned());
    };
    holder.dry_edit_status(change_flavor).await.refused_for("status.admission")?;
    Ok(())
}

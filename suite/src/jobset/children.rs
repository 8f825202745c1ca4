//! The Jobs and the Service that a JobSet makes, and how it counts them.

use k8s_openapi::api::core::v1::Service;
use objects::jobset::{ConditionType, JobSet, Network};
use serde_json::json;
use sha1::{Digest, Sha1};

use super::support::{child, counts, create, marks_among, pod_template_of, train};
use crate::prelude::*;

/// Each replica gets a Job that the JobSet controls, with the template's labels and not the JobSet's.
#[rstest]
#[test_attr(scenario(proves = ["JS-03"]))]
async fn each_replica_gets_a_job(cx: Scenario) -> Result {
    let draft = train(&[("leader", 1, 1), ("workers", 2, 1)])
        .suspend(true)
        .label("of", "the-set")
        .job_set_spec(|spec| {
            let template =
                spec.replicated_jobs[1].template.get_or_insert_default().metadata.get_or_insert_default();
            template.labels = Some([("role".into(), "worker".into())].into());
        });
    let set = create(&cx, draft).await?;
    set.eventually(counts("leader", "suspended=1").and(counts("workers", "suspended=2"))).await?;

    set.owned::<Job>().is(count(3).and(each(lacks_label("of")))).await?;
    child(&set, "leader-0", 0).await?.is(lacks_label("role")).await?;
    child(&set, "workers-0", 0).await?.is(has_label("role", "worker")).await?;
    let last = child(&set, "workers-1", 0).await?.is(has_label("role", "worker")).await?;
    assert_snapshot!(yaml(&last.meta().owner_references), @r"
    - apiVersion: jobset.x-k8s.io/v1alpha2
      blockOwnerDeletion: true
      controller: true
      kind: JobSet
      name: train
      uid: '[uid]'
    ");
    Ok(())
}

/// A Job and its pod template say where they stand in the JobSet, in labels and in annotations.
#[rstest]
#[test_attr(scenario(proves = ["JS-03"]))]
async fn jobs_carry_their_identifying_keys(cx: Scenario) -> Result {
    let draft = train(&[("leader", 1, 1), ("cache", 1, 1), ("workers", 2, 1)]).suspend(true);
    let set =
        create(&cx, draft.job_set_spec(|spec| spec.replicated_jobs[1].group_name = Some("aside".into())))
            .await?;
    let job = child(&set, "workers-1", 0).await?.cast::<Job>().get().await?;

    let mut marks = marks_among(job.metadata.labels.as_ref());
    let template = pod_template_of(&job).metadata.unwrap_or_default();
    let elsewhere = [&job.metadata.annotations, &template.labels, &template.annotations];
    elsewhere.map(|entries| marks_among(entries.as_ref())).to_vec().should(each(has(
        "keys",
        Clone::clone,
        marks.clone(),
    )))?;

    let key = hex::encode(Sha1::digest(format!("{}/train-workers-1", cx.manager.namespace())));
    marks.remove("job-key").should(has("job-key", Clone::clone, Some(key)))?;
    marks.remove("jobset-uid").should(has("jobset-uid", Clone::clone, set.reply().metadata.uid.clone()))?;
    assert_snapshot!(yaml(&marks), @r"
    global-replicas: '4'
    group-name: default
    group-replicas: '3'
    job-global-index: '3'
    job-group-index: '2'
    job-index: '1'
    jobset-name: train
    replicatedjob-name: workers
    replicatedjob-replicas: '2'
    restart-attempt: '0'
    ");
    Ok(())
}

fn in_subdomain(subdomain: Option<&str>) -> Expect<Job> {
    has("subdomain", |job: &Job| pod_template_of(job).spec?.subdomain, subdomain.map(str::to_owned))
}

/// Even while suspended, a JobSet owns the headless Service that its Pods name as their subdomain.
#[rstest]
#[case::by_default(Network::default(), "train", true)]
#[case::as_specified(
    Network { subdomain: Some("peers".into()), publish_not_ready_addresses: Some(false), ..Network::default() },
    "peers",
    false
)]
#[test_attr(scenario(proves = ["JS-04"]))]
async fn hostnames_come_from_a_headless_service(
    cx: Scenario,
    #[case] network: Network,
    #[case] subdomain: &str,
    #[case] publishes: bool,
) -> Result {
    let draft = train(&[("workers", 1, 1)]).suspend(true).job_set_spec(|spec| spec.network = Some(network));
    let set = create(&cx, draft).await?;

    set.owned::<Job>().eventually(each(in_subdomain(Some(subdomain)))).await?;
    let service = set.owned::<Service>().one(named(subdomain)).await?.get().await?;
    assert_snapshot!(yaml(&service.metadata.owner_references), @r"
    - apiVersion: jobset.x-k8s.io/v1alpha2
      blockOwnerDeletion: true
      controller: true
      kind: JobSet
      name: train
      uid: '[uid]'
    ");
    let spec = service.spec.unwrap_or_default();
    spec.publish_not_ready_addresses.unwrap_or(false).should(has(
        "publishNotReadyAddresses",
        Clone::clone,
        publishes,
    ))?;
    assert_snapshot!(yaml(&json!({ "clusterIP": spec.cluster_ip, "selector": spec.selector })), @r"
    clusterIP: None
    selector:
      jobset.sigs.k8s.io/jobset-name: train
    ");
    Ok(())
}

/// With hostnames turned off there is no Service and no subdomain.
#[rstest]
#[test_attr(scenario(proves = ["JS-04"]))]
async fn no_hostnames_no_service(cx: Scenario) -> Result {
    let network = Network { enable_dns_hostnames: Some(false), ..Network::default() };
    let draft = train(&[("workers", 1, 1)]).suspend(true).job_set_spec(|spec| spec.network = Some(network));
    let set = create(&cx, draft).await?;
    set.eventually(counts("workers", "suspended=1")).await?;

    set.owned::<Job>().is(each(in_subdomain(None))).await?;
    cx.manager.all::<Service>().never_exists().await?;
    Ok(())
}

/// The status counts Jobs, not Pods, and a Job is ready only once all the Pods that it needs are.
#[rstest]
#[test_attr(scenario(proves = ["JS-05", "JS-06"]))]
async fn status_counts_jobs_by_state(cx: Scenario) -> Result {
    let draft = train(&[("pairs", 2, 2), ("single", 1, 1)]);
    let set =
        create(&cx, draft.job_set_spec(|spec| spec.replicated_jobs[1].job_spec_mut().parallelism = Some(3)))
            .await?;
    set.eventually(counts("pairs", "active=2").and(counts("single", "active=1"))).await?;

    let (whole, half) = (child(&set, "pairs-0", 0).await?, child(&set, "pairs-1", 0).await?);
    let single = child(&set, "single-0", 0).await?;
    let (pods, one_of_two) = (whole.pods().at_least(2, active()).await?, half.pods().one(active()).await?);
    futures::try_join!(pods[0].run(), pods[1].succeed(), one_of_two.run(), single.run())?;
    half.cast().eventually(has("ready", |job: &Job| job.status.as_ref()?.ready, Some(1))).await?;
    set.eventually(counts("pairs", "active=2 ready=1").and(counts("single", "active=1 ready=1"))).await?;

    single.succeed().await?;
    let last = set.eventually(counts("single", "succeeded=1")).await?;
    last.should(counts("pairs", "active=2 ready=1"))?;
    assert_snapshot!(yaml(&["pairs", "single"].map(|name| last.counts(name))), @r"
    - active: 2
      failed: 0
      name: pairs
      ready: 1
      succeeded: 0
      suspended: 0
    - active: 0
      failed: 0
      name: single
      ready: 0
      succeeded: 1
      suspended: 0
    ");
    last.should(has(
        "entries",
        |set: &JobSet| Some(set.status.as_ref()?.replicated_jobs_status.len()),
        Some(2),
    ))?;
    set.always(lacks(ConditionType::Suspended)).await?;
    Ok(())
}

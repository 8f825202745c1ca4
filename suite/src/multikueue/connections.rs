//! A MultiKueueCluster's `Active` condition.

use objects::kueue::ConditionType::Active;
use objects::kueue::names::KUBECONFIG_KEY;

use crate::prelude::*;

/// A worker is active exactly while its Secret holds a working kubeconfig, with no restart.
#[rstest]
#[test_attr(scenario(proves = ["MK-01", "MK-03"], needs = [MultiKueue]))]
async fn worker_follows_its_secret(cx: Scenario) -> Result {
    let link = cx.link(&cx.worker1).await?;
    let worker = cx.multikueue_cluster("east").await?;
    worker.eventually(false_because(Active, Reason::BadKubeConfig)).await?;

    let secret = cx.kubeconfig_secret("east", link.kubeconfig()).await?;
    assert_snapshot!(conditions_of(&worker.eventually(true_because(Active, Reason::Active)).await?), @"Active: True/Active");
    cx.manager.await_cluster_cache().await?;

    secret.store("another-key", link.kubeconfig()).await?;
    worker.eventually(false_because(Active, Reason::BadKubeConfig)).await?;
    cx.manager.await_cluster_cache().await?;

    secret.store(KUBECONFIG_KEY, link.kubeconfig()).await?;
    worker.eventually(true_because(Active, Reason::Active)).await?;
    cx.manager.await_cluster_cache().await?;

    secret.delete().await?;
    worker.eventually(false_because(Active, Reason::BadKubeConfig)).await?;
    Ok(())
}

/// A worker that turns the credentials down is inactive.
#[rstest]
#[test_attr(scenario(proves = ["MK-01"], needs = [MultiKueue]))]
async fn worker_with_wrong_token_is_inactive(cx: Scenario) -> Result {
    let link = cx.link(&cx.worker1).await?;
    let worker = cx.worker_with("east", &Flaw::WrongToken.put_into(link.kubeconfig())?).await?;

    worker.eventually(false_because(Active, Reason::ClientConnectionFailed)).await?;
    worker.never(is_true(Active)).await?;
    Ok(())
}

/// A worker whose port is closed from the start is inactive.
#[rstest]
#[test_attr(scenario(proves = ["MK-01"], needs = [MultiKueue]))]
async fn worker_with_closed_port_is_inactive(cx: Scenario) -> Result {
    let connection = cx.connect(&cx.worker1).await?;
    connection.cut().await?;
    // Only its closed port is needed.
    connection.cluster.delete().await?;
    let worker = cx.worker_with("east", connection.kubeconfig()).await?;

    worker.eventually(false_because(Active, Reason::ClientConnectionFailed)).await?;
    worker.never(is_true(Active)).await?;
    Ok(())
}

/// A kubeconfig that would run a command, read a file or weaken authentication is refused.
#[rstest]
#[case::exec(Flaw::Exec)]
#[case::auth_provider(Flaw::AuthProvider)]
#[case::token_file(Flaw::TokenFile)]
#[case::password(Flaw::Password)]
#[case::ca_file(Flaw::CaFile)]
#[case::skip_tls_verify(Flaw::SkipTlsVerify)]
#[test_attr(scenario(proves = ["MK-02"], needs = [MultiKueue]))]
async fn insecure_kubeconfig_is_refused(cx: Scenario, #[case] flaw: Flaw) -> Result {
    let link = cx.link(&cx.worker1).await?;
    let worker = cx.worker_with("east", &flaw.put_into(link.kubeconfig())?).await?;

    worker.eventually(false_because(Active, Reason::InsecureKubeConfig)).await?;
    worker.never(is_true(Active)).await?;
    Ok(())
}

#[rstest]
#[case::missing(Flaw::NoServer)]
#[case::illegal(Flaw::IllegalServer)]
#[test_attr(scenario(proves = ["MK-02"], needs = [MultiKueue]))]
async fn kubeconfig_without_an_address_is_refused(cx: Scenario, #[case] flaw: Flaw) -> Result {
    let link = cx.link(&cx.worker1).await?;
    let worker = cx.worker_with("east", &flaw.put_into(link.kubeconfig())?).await?;

    worker.eventually(is_false(Active)).await?;
    worker.never(is_true(Active)).await?;
    Ok(())
}

/// A Secret that holds no kubeconfig makes its worker inactive.
#[rstest]
#[case::empty("")]
#[case::unparsable("clusters: [unclosed")]
#[test_attr(scenario(proves = ["MK-02"], needs = [MultiKueue]))]
async fn unreadable_kubeconfig_is_refused(cx: Scenario, #[case] text: &str) -> Result {
    let worker = cx.worker_with("east", text).await?;

    worker.eventually(is_false(Active)).await?;
    worker.never(is_true(Active)).await?;
    Ok(())
}

/// A new kubeconfig takes over from the old one, and running jobs go on.
#[rstest]
#[test_attr(scenario(proves = ["MK-03"], needs = [MultiKueue]))]
async fn replaced_kubeconfig_takes_over(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let train = queue.dispatch(Kind::Job.build("train")).await?;
    let (connection, new_link) = (&queue.connections[0], cx.link(&cx.worker1).await?);

    connection.secret.store(KUBECONFIG_KEY, new_link.kubeconfig()).await?;
    // A later Secret shows that this one has been seen. A cut before that would count as an outage.
    cx.worker_with("sentinel", new_link.kubeconfig()).await?.eventually(is_true(Active)).await?;
    connection.cut().await?;

    train.run().await?;
    train.is_undisturbed().await?;
    Ok(())
}

/// A cut worker turns inactive. It comes back unaided, and what happens on it is seen again.
#[rstest]
#[test_attr(scenario(proves = ["MK-17"], needs = [MultiKueue]))]
async fn cut_worker_reconnects_unaided(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let connection = &queue.connections[0];

    connection.cut().await?;
    connection.cluster.eventually(false_because(Active, Reason::ClientConnectionFailed)).await?;
    connection.heal().await?;
    connection.cluster.eventually(true_because(Active, Reason::Active)).await?;

    queue.dispatch(Kind::Job.build("train")).await.under_test()?.complete().await?;
    Ok(())
}

/// `Active=False` does not outlive its cause, even if it is written after the worker has come back.
#[rstest]
#[test_attr(scenario(proves = ["STR-16"], needs = [MultiKueue]))]
async fn late_report_of_an_outage_is_corrected(cx: Scenario) -> Result {
    let connection = cx.connect(&cx.worker1).await?;
    let outage = connection.cluster.from_here().await?;
    connection.interrupt().await?;
    let report = outage.first(is_false(Active)).await?.status;
    connection.reconnect().await?;
    cx.manager.await_cluster_cache().await?;

    // No fault can delay a cache, so the scenario writes again what the controller has not yet read in that race.
    connection.cluster.edit_status(|cluster| cluster.status.clone_from(&report)).await?;

    connection.cluster.eventually(true_because(Active, Reason::Active)).await?;
    Ok(())
}

/// A frozen link makes its worker inactive, and other workers connect without waiting for it.
#[rstest]
#[test_attr(scenario(proves = ["STR-10"], needs = [MultiKueue], alone = [Worker1, Worker2]))]
async fn frozen_worker_turns_inactive_and_delays_no_other(cx: Scenario) -> Result {
    let frozen = cx.connect(&cx.worker1).await?;
    frozen.freeze().await?;
    let stalled = cx.worker_with("stalled", frozen.kubeconfig()).await?;

    cx.connect(&cx.worker2).await?;
    // It may have been inactive for another reason, if it was seen before its Secret.
    stalled.never(false_because(Active, Reason::ClientConnectionFailed)).await?;

    frozen.cluster.eventually(false_because(Active, Reason::ClientConnectionFailed)).await?;
    frozen.heal().await?;
    frozen.cluster.eventually(is_true(Active)).await?;
    Ok(())
}

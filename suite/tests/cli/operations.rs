//! What an operator relies on in `batch-controllers`.

use std::net::{Ipv4Addr, SocketAddr};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::DeleteParams;
use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Replica, Stage, until};

const LEADING: &str = r#"leader_election_master_status{name="c1f6bfd2.kueue.x-k8s.io"}"#;
/// Longer than any test, so that a takeover cannot be due to expiry.
const LONG_LEASE: u32 = 3600;

#[tokio::test]
async fn a_leader_that_is_told_to_stop_hands_over_at_once() {
    let stage = Stage::new().await;
    let (mut leader, standby) = (stage.replica(LONG_LEASE).await, stage.replica(LONG_LEASE).await);
    leader.reports(&format!("{LEADING} 1")).await;
    standby.reports(&format!("{LEADING} 0")).await;
    stage.queue(2).await;
    stage.submit("first").await;
    leader.reports(r#"kueue_admitted_workloads_total{cluster_queue="main"} 1"#).await;

    leader.process.signal(Signal::TERM);

    let log = leader.process.finish().await;
    for line in log.exits(0).says("shutting down").output.lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        assert!(line["level"] == "INFO" && line["message"].is_string(), "{line}");
    }
    standby.reports(&format!("{LEADING} 1")).await;
    stage.submit("second").await;
    stage.submit("third").await;
    standby.reports(r#"kueue_admitted_active_workloads{cluster_queue="main"} 2"#).await;
    standby.reports(r#"kueue_pending_workloads{cluster_queue="main",status="inadmissible"} 1"#).await;
}

#[tokio::test]
async fn without_its_api_server_a_leader_turns_unready_and_then_exits() {
    let stage = Stage::new().await;
    let mut leader = stage.replica(LONG_LEASE).await;

    stage.sandbox.kill(&["/manager ", "kube-apiserver"]).await;

    let unready = async || Some(leader.probe("readyz").await).filter(|(status, _)| *status == 503);
    assert!(until("it is not ready", unready).await.1.contains("the watch of"));
    assert_eq!(leader.probe("healthz").await.0, 200);
    leader.process.finish().await.exits(1).says("was not renewed");
}

#[tokio::test]
async fn every_replica_serves_a_new_certificate_without_a_restart() {
    const SECRET: &str = "kueue-webhook-server-cert";
    let stage = Stage::new().await;
    let replicas = [stage.replica(LONG_LEASE).await, stage.replica(LONG_LEASE).await];
    let secrets = Api::<Secret>::namespaced(stage.client.clone(), "kueue-system");
    let authority = async || Some(secrets.get_opt(SECRET).await.unwrap()?.data?.remove("ca.crt")?.0);
    let first = authority().await.unwrap();
    for replica in &replicas {
        assert!(is_vouched_for(replica, &first).await);
    }

    secrets.delete(SECRET, &DeleteParams::default()).await.unwrap();

    let second = until("there is a new authority", authority).await;
    for replica in &replicas {
        until("it is in use", async || is_vouched_for(replica, &second).await.then_some(())).await;
        assert!(!is_vouched_for(replica, &first).await);
    }
}

async fn is_vouched_for(replica: &Replica, authority: &[u8]) -> bool {
    const SERVICE: &str = "kueue-webhook-service.kueue-system.svc";
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, replica.webhook_port));
    let trusted = [reqwest::Certificate::from_pem(authority).unwrap()];
    let client = reqwest::Client::builder().no_proxy().resolve(SERVICE, address).tls_certs_only(trusted);
    client.build().unwrap().get(format!("https://{SERVICE}:{}", address.port())).send().await.is_ok()
}

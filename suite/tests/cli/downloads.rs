//! Releases by name and Kubernetes' own downloads, from a real registry and a file server on loopback.

use std::path::PathBuf;

use rstest::rstest;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Fault, Finished, Layer, MANIFESTS, QUICK, Registry, Running, Sandbox, file_layer};

const RELEASE: &str = "--implementation kueue@v0.19.2";
const KUEUE: &str = "github.com/kubernetes-sigs/kueue/releases/download/v0.19.2/manifests.yaml";
const JOB_SET: &str = "github.com/kubernetes-sigs/jobset/releases/download/v0.12.0/manifests.yaml";

/// `batch-controllers` runs JobSets itself, so JobSet's place is taken by a program that only says that it is ready.
const IDLE: &str = r#"#!/usr/bin/perl
use IO::Socket::INET;
open my $file, '<', $ARGV[0] =~ s/--config=//r;
my ($address) = join('', <$file>) =~ /"healthProbeBindAddress": "(.*?)"/;
my $server = IO::Socket::INET->new(LocalAddr => $address, Listen => 8, ReuseAddr => 1);
while (my $client = $server->accept) {
    1 while <$client> =~ /\S/;
    print $client "HTTP/1.0 200 OK\r\n\r\n";
}
"#;

/// Publishes our own manifests under the names of Kueue's. Returns the digest of the image.
async fn publish_release(registry: &Registry, layers: &[Layer]) -> String {
    let read = |name| std::fs::read_to_string(format!("{MANIFESTS}/{name}.yaml")).unwrap();
    let manifests = ["crds", "rbac", "webhooks", "deployment"].map(read).join("\n---\n");
    let image = format!("image: batch-controllers:{}", env!("CARGO_PKG_VERSION"));
    let account = "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kueue}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: kueue-system, name: kueue-controller-manager}]";
    let manifests = manifests.replace(&image, "image: registry.k8s.io/kueue/kueue:v0.19.2");
    registry.mirror.publish(KUEUE, format!("{manifests}\n---\n{account}"));
    registry.mirror.publish(
        JOB_SET,
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: jobset}, spec: {selector: {}, template: \
         {spec: {containers: [{name: manager, image: 'registry.k8s.io/jobset/jobset:v0.12.0'}]}}}}",
    );
    registry.push("jobset/jobset", "v0.12.0", &[file_layer(&[("manager", IDLE.as_bytes())])]).await;
    registry.push("kueue/kueue", "v0.19.2", layers).await
}

/// The path of a program that an ordinary run has put into the user's cache, which `doctor` names.
fn cached(sandbox: &Sandbox, program: &str) -> PathBuf {
    let doctor = sandbox.command("doctor").output().unwrap();
    let listing = String::from_utf8(doctor.stdout).unwrap();
    let line = listing.lines().find(|line| line.ends_with(&format!("/{program})"))).unwrap();
    line.rsplit_once('(').unwrap().1.trim_end_matches(')').into()
}

async fn finish(mut command: std::process::Command) -> Finished {
    Running::start(&mut command).finish().await
}

fn cache_entries(sandbox: &Sandbox) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path("cache/packages")).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect()
}

/// The files of Kubernetes 1.35 hold 1.34 here, which shows that a report names the version that really ran.
fn publish_kubernetes(registry: &Registry, sandbox: &Sandbox) {
    let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let checksum = |content: &[u8]| hex::encode(Sha256::digest(content));
    for program in ["kube-apiserver", "kube-controller-manager"] {
        let content = std::fs::read(cached(sandbox, program)).unwrap();
        let place = format!("dl.k8s.io/release/v1.35.3/bin/linux/{architecture}/{program}");
        registry.mirror.publish(&format!("{place}.sha256"), checksum(&content));
        registry.mirror.publish(&place, content);
    }
    let (name, etcd) = (format!("etcd-v3.6.8-linux-{architecture}"), cached(sandbox, "etcd"));
    let Layer(archive) = file_layer(&[(&format!("{name}/etcd"), &std::fs::read(etcd).unwrap())]);
    let folder = "github.com/etcd-io/etcd/releases/download/v3.6.8";
    let list = format!("{}  another.zip\n{}  {name}.tar.gz\n", checksum(b""), checksum(&archive));
    registry.mirror.publish(&format!("{folder}/SHA256SUMS"), list);
    registry.mirror.publish(&format!("{folder}/{name}.tar.gz"), archive);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_release_is_judged_by_its_name_on_kubernetes_from_its_own_downloads() {
    let (sandbox, registry) = (Sandbox::new(), Registry::start().await);
    let program = std::fs::read(Sandbox::program("batch-controllers")).unwrap();
    let layers = [("manager", &b"replaced"[..]), ("./manager", &program), ("etc/motd", b"")];
    let digest = publish_release(&registry, &layers.map(|file| file_layer(&[file]))).await;
    publish_kubernetes(&registry, &sandbox);
    let arguments = format!("run {QUICK} {RELEASE} --kubernetes-version 1.35 --report-dir report");

    for (fault, cause) in [(Fault::Altered, "has the checksum"), (Fault::Cut, "cannot download etcd")] {
        registry.mirror.inject(Some((".tar.gz", fault)));
        finish(registry.command(&sandbox, &arguments)).await.exits(2).says(cause).never_says("Starting");
    }
    let downloads = registry.mirror.requests();
    assert!(downloads.iter().any(|it| it.contains("/blobs/sha256/")), "{downloads:?}");
    registry.mirror.inject(None);

    let run = finish(registry.command(&sandbox, &arguments)).await;
    run.exits(0).says("against kueue v0.19.2, JobSet v0.12.0 on local, Kubernetes 1.34").says("PASS");
    run.says("Downloading etcd-v3.6.8").never_says("Downloading copies/");
    let report: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("report/report.json")).unwrap()).unwrap();
    let digests = report["run"]["digests"].as_object().unwrap();
    assert_eq!((digests.len(), &digests["registry.k8s.io/kueue/kueue:v0.19.2"]), (4, &Value::from(digest)));
    sandbox.run("summary report/report.json").await.exits(0).says("| `suspend` | partial |");
    sandbox.is_clean();
}

#[rstest]
#[case::wrong_digest(Some(Fault::Altered), "manager", "Invalid digest")]
#[case::cut_download(Some(Fault::Cut), "manager", "cannot download its layer")]
#[case::path_that_leaves_its_folder(None, "../../manager", "leaves its folder")]
#[case::no_program(None, "other", "it has no file /manager")]
#[tokio::test(flavor = "multi_thread")]
async fn a_bad_layer_is_refused_and_not_kept(
    #[case] fault: Option<Fault>,
    #[case] path: &str,
    #[case] cause: &str,
) {
    let (sandbox, registry) = (Sandbox::new(), Registry::start().await);
    let layer = file_layer(&[(path, b"#!/bin/sh\n")]);
    let digest = hex::encode(Sha256::digest(&layer.0));
    publish_release(&registry, &[layer]).await;
    registry.mirror.inject(fault.map(|fault| (digest.as_str(), fault)));

    let run = finish(registry.command(&sandbox, &format!("run {QUICK} {RELEASE}"))).await;

    run.exits(2).says("the image registry.k8s.io/kueue/kueue:v0.19.2").says(cause);
    assert_eq!(cache_entries(&sandbox).len(), 1, "only JobSet's program is kept");
    assert!(!sandbox.path("cache/packages/manager").exists());
    sandbox.is_clean();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_registry_that_wants_credentials_says_so() {
    let (sandbox, registry) = (Sandbox::new(), Registry::start().await);
    publish_release(&registry, &[file_layer(&[])]).await;
    let mut command = registry.command(&sandbox, &format!("run {QUICK} {RELEASE}"));
    command.env("DOCKER_CONFIG", sandbox.path("nowhere"));

    finish(command).await.exits(2).says("cannot sign in to").says("docker login");
}

/// A server sees the whole URL only of a request that takes it for a proxy.
#[tokio::test(flavor = "multi_thread")]
async fn manifests_and_images_are_asked_for_through_the_proxy() {
    let (sandbox, registry) = (Sandbox::new(), Registry::start().await);
    publish_release(&registry, &[file_layer(&[])]).await;
    let mut command = registry.command(&sandbox, &format!("run {QUICK} {RELEASE}"));
    let proxy = format!("http://{}", registry.mirror.address);
    command.env_remove("NO_PROXY").env_remove("no_proxy").env("HTTP_PROXY", &proxy).env("http_proxy", &proxy);

    finish(command).await.exits(2);

    let requests = registry.mirror.requests();
    assert!(requests.contains(&format!("{proxy}/{KUEUE}")), "{requests:?}");
    assert!(requests.contains(&format!("http://{}/v2/", registry.address)), "{requests:?}");
}

#[rstest]
#[case::too_old("kueue@v0.14.8", "Kueue v0.14.8 does not serve kueue.x-k8s.io/v1beta2")]
#[case::incomplete("kueue@0.19", "write all three numbers")]
#[case::unpublished("kueue@v0.19.99", "404 Not Found")]
#[tokio::test(flavor = "multi_thread")]
async fn a_release_that_cannot_be_judged_is_named(#[case] release: &str, #[case] cause: &str) {
    let (sandbox, registry) = (Sandbox::new(), Registry::start().await);

    finish(registry.command(&sandbox, &format!("run --implementation {release}"))).await.exits(2).says(cause);
}

//! The account with which a manager reaches a worker. It has the rights that Kueue's guide to MultiKueue gives.

use http::Method;
use k8s_openapi::api::authentication::v1::TokenRequest;
use kind_file::KindFile;
use kube::{Client, Config};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::install::{self, Object, api_error};
use crate::{ClusterName, OWNED_LABEL, client};

const ACCOUNT: &str = "multikueue";
const RBAC: &str = "rbac.authorization.k8s.io";
const READ: &[&str] = &["get", "list", "watch"];
const COPY: &[&str] = &["create", "delete", "get", "list", "watch"];
const EDIT: &[&str] = &["update", "patch"];

/// For how long an account is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Lifetime<'a> {
    /// It goes with a cluster that the suite has started.
    OfTheCluster,
    /// It has the label of the run with this id, and goes with the run's other objects.
    OfRun(&'a str),
}

/// It has no `Debug`, because it holds a token.
#[derive(Clone)]
pub(crate) struct WorkerAccess {
    worker: ClusterName,
    authority: String,
    token: String,
}

impl WorkerAccess {
    /// `admin` leads to the worker, and `kinds` are those that may be dispatched to it.
    pub(crate) async fn grant(
        worker: ClusterName,
        admin: &Config,
        kinds: &[KindFile],
        lifetime: Lifetime<'_>,
    ) -> Result<Self> {
        let certificates =
            admin.root_cert.iter().flatten().map(|der| pem::Pem::new("CERTIFICATE", der.clone()));
        let authority = pem::encode_many(&certificates.collect::<Vec<_>>());
        if authority.is_empty() {
            return Err(Error::new(format!("the kubeconfig of {worker} names no certificate authority"))
                .with_help("add one: MultiKueue refuses a kubeconfig without"));
        }
        let (name, labels, hours) = match lifetime {
            Lifetime::OfTheCluster => ("batch-conformance-multikueue".to_owned(), json!({}), 24 * 365),
            Lifetime::OfRun(id) => (format!("bc-{id}-0"), json!({OWNED_LABEL: id}), 12),
        };
        let client = client::connect(admin.clone())?;
        install::apply(&client, &objects(&name, &labels, kinds)).await?;
        Ok(Self { worker, authority, token: request_token(&client, &name, hours).await? })
    }

    pub(crate) fn kubeconfig(&self, server: &str) -> Result<String> {
        client::kubeconfig(&self.worker.to_string(), server, &self.authority, ACCOUNT, &self.token)
    }
}

fn objects(name: &str, labels: &Value, kinds: &[KindFile]) -> [Object; 4] {
    let (metadata, rbac) = (json!({"name": name, "labels": labels}), format!("{RBAC}/v1"));
    [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT, "namespace": name}}),
        json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": metadata, "rules": rules(kinds)}),
        json!({
            "apiVersion": rbac,
            "kind": "ClusterRoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": name, "name": ACCOUNT}],
        }),
    ]
    .map(Object)
}

fn rules(kinds: &[KindFile]) -> Vec<Value> {
    let rule = |group: &str, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let copies = |group: &str, plural: &str| {
        [rule(group, &[plural], COPY), rule(group, &[&format!("{plural}/status")], &["get"])]
    };
    let kueue = "kueue.x-k8s.io";
    let mut rules = vec![
        rule("", &["pods"], COPY),
        rule(kueue, &["workloads", "workloads/status"], EDIT),
        rule(kueue, &["clusterqueues", "localqueues"], READ),
        rule("ray.io", &["rayclusters"], EDIT),
    ];
    // A manager watches each kind that it can dispatch, whether or not the suite has a file for it.
    let listed = [
        (kueue, "workloads"),
        ("apps", "statefulsets"),
        ("kubeflow.org", "paddlejobs"),
        ("kubeflow.org", "xgboostjobs"),
        ("leaderworkerset.x-k8s.io", "leaderworkersets"),
        ("ray.io", "rayservices"),
    ];
    rules.extend(listed.into_iter().flat_map(|(group, plural)| copies(group, plural)));
    let resources = kind_file::shipped().iter().chain(kinds).map(KindFile::resource);
    let resources: std::collections::BTreeSet<_> = resources.map(|it| (it.group, it.plural)).collect();
    rules.extend(resources.iter().flat_map(|(group, plural)| copies(group, plural)));
    rules
}

async fn request_token(client: &Client, namespace: &str, hours: u32) -> Result<String> {
    let body = json!({"spec": {"audiences": [], "expirationSeconds": hours * 3600}});
    let url = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{ACCOUNT}/token");
    let answer = async {
        let reply = install::send(client, Method::POST, &url, install::JSON, &body).await?;
        serde_json::from_str::<TokenRequest>(&reply).map_err(kube::Error::SerdeError)
    };
    let failure = "cannot get a token for the manager to reach a worker with";
    let status = answer.await.map_err(|error| api_error(failure, &error))?.status;
    status.and_then(|status| status.token).ok_or_else(|| Error::new(failure))
}

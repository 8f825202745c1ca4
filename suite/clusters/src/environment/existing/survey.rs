//! What one of the user's clusters says of itself.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kind_file::KindFile;
use kube::Client;
use kube::api::{Api, ListParams};

use super::installation::Installation;
use super::{Address, operators};
use crate::environment::Connection;
use crate::error::{Error, Help, Result};
use crate::install::{api_error, served, webhooks_answer};
use crate::{ClusterName, Description, Feature, Setup, client};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Survey {
    address: Address,
    client: Client,
    pub version: String,
    has_real_nodes: bool,
    /// The features whose API it serves.
    served: BTreeSet<Feature>,
    /// `None` if no Deployment stands behind the webhooks, or its configuration cannot be read.
    pub installation: Option<Installation>,
}

impl Survey {
    pub(super) async fn of(cluster: ClusterName, address: Address) -> Result<Self> {
        let unreachable = format!("cannot reach the {cluster} cluster at {}", address.config.cluster_url);
        let help = format!("check that `kubectl {} get nodes` works", address.kubectl);
        let ask = async {
            let client = client::connect(address.config.clone())?;
            let version =
                client.apiserver_version().await.map_err(|error| api_error(&unreachable, &error))?;
            let version = version.git_version.trim_start_matches('v').to_owned();
            let nodes = Api::<Node>::all(client.clone()).list(&ListParams::default().limit(50)).await;
            let nodes =
                nodes.map_err(|error| api_error(format!("cannot list the nodes of {cluster}"), &error))?;
            let mut served = BTreeSet::new();
            for feature in Feature::all() {
                if let Some(api) = &feature.declaration().api
                    && serves(&client, &api.version, &api.plural).await?
                {
                    served.insert(feature);
                }
            }
            webhooks_answer(&client)
                .await
                .help(|| format!("check that the controllers on {cluster} are running"))?;
            let installation = Installation::find(&client).await?;
            Ok(Self {
                address,
                client,
                version,
                has_real_nodes: nodes.iter().any(has_kubelet),
                served,
                installation,
            })
        };
        let outcome = tokio::time::timeout(TIMEOUT, ask).await;
        outcome.unwrap_or_else(|elapsed| Err(Error::new(&unreachable).caused_by(&elapsed))).help(|| help)
    }

    /// The cluster's own settings win over those that are stated, since a verdict on wrong ones would be wrong.
    pub(super) fn describe(
        &self,
        setup: &Setup,
        stated: Option<Description>,
        findings: &mut Vec<String>,
    ) -> Result<Description> {
        match (stated, &self.installation) {
            (Some(stated), None) => Ok(stated),
            (None, Some(installation)) => installation.describe(setup),
            (Some(stated), Some(installation)) => {
                let settings = installation.settings();
                if settings != stated.settings {
                    findings.push(format!(
                        "The settings are the cluster's, and not those of {}.",
                        stated.title()
                    ));
                }
                Ok(Description { settings, ..stated })
            }
            (None, None) => {
                findings.push(
                    "The configuration of the queueing controller cannot be read, so only Jobs are queued and no \
                     worker is used. To judge more, describe it with --implementation."
                        .to_owned(),
                );
                Ok(Installation::unknown())
            }
        }
    }

    pub(super) fn offers(&self, feature: Feature) -> bool {
        self.served.contains(&feature) && self.has_on(feature.declaration().framework.as_deref())
    }

    pub(super) async fn queues(&self, kind: &KindFile) -> Result<bool> {
        for resource in [kind.resource()].into_iter().chain(kind.companion_resources()) {
            if !serves(&self.client, &resource.api_version, &resource.plural).await? {
                return Ok(false);
            }
        }
        // A user's kind is claimed by being given.
        Ok(self.has_on(kind.framework.as_deref().filter(|_| kind_file::shipped().contains(kind))))
    }

    fn has_on(&self, framework: Option<&str>) -> bool {
        framework.zip(self.installation.as_ref()).is_none_or(|(name, it)| it.configuration.integrates(name))
    }

    pub(super) async fn into_connection(
        self,
        cluster: ClusterName,
        kinds: &[KindFile],
        findings: &mut Vec<String>,
    ) -> Result<Connection> {
        let Self { address: Address { config, route, .. }, client, has_real_nodes, installation, .. } = self;
        let queueing = installation.map(|it| it.account);
        let operated = operators::operated_kinds(&client, kinds, queueing.as_ref()).await?;
        findings.extend(operated.iter().map(|kind| {
            format!(
                "An operator of {kind} runs on {cluster}, so scenarios that write its status are skipped."
            )
        }));
        let is_open_shift = serves(&client, "security.openshift.io/v1", "securitycontextconstraints").await?;
        Ok(Connection { config, client, has_real_nodes, route, operated, assigns_user_ids: is_open_shift })
    }
}

async fn serves(client: &Client, api_version: &str, plural: &str) -> Result<bool> {
    Ok(served(client, api_version).await?.iter().any(|resource| resource.name == plural))
}

fn has_kubelet(node: &Node) -> bool {
    let info = node.status.as_ref().and_then(|status| status.node_info.as_ref());
    info.is_some_and(|info| !info.container_runtime_version.is_empty())
}

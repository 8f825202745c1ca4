//! What an implementation file names on the network: manifests by URL, and programs in images.

use std::collections::BTreeMap;
use std::path::PathBuf;

use k8s_openapi::api::apps::v1::Deployment;
use sha2::{Digest, Sha256};

use super::source::MANIFEST_SIZE_LIMIT;
use crate::Artifact;
use crate::download::{pull_program, read_url};
use crate::error::Result;
use crate::install::Object;

/// What has been fetched for one file.
#[derive(Default)]
pub(super) struct Fetched {
    pub manifests: BTreeMap<String, yaml::File>,
    /// By the name of the controller.
    pub programs: BTreeMap<String, PathBuf>,
    pub artifacts: Vec<Artifact>,
}

/// Where a controller's program is in a registry.
pub(super) struct InImage {
    image: String,
    command: Option<String>,
}

pub(super) fn is_url(written: &str) -> bool {
    ["https://", "http://"].iter().any(|scheme| written.starts_with(scheme))
}

impl InImage {
    /// `image` replaces that of the first container of the first Deployment.
    pub(super) fn find(image: &str, objects: &[Object]) -> Option<Self> {
        let deployment = objects.iter().find(|object| object.kind() == "Deployment");
        let deployment = deployment.and_then(|object| yaml::from_value::<Deployment>(&object.0).ok());
        let container = deployment.and_then(|it| it.spec.template.spec?.containers.into_iter().next());
        let (own_image, command) = container.map(|it| (it.image, it.command)).unwrap_or_default();
        let image = if image.is_empty() { own_image? } else { image.to_owned() };
        Some(Self { image, command: command.into_iter().flatten().next() })
    }
}

impl Fetched {
    pub(super) async fn add_manifest(&mut self, url: &str) -> Result<()> {
        let source = without_credentials(url);
        let bytes = read_url(url, &source, MANIFEST_SIZE_LIMIT).await?;
        self.manifests.insert(url.to_owned(), yaml::File::new(&source, &bytes, MANIFEST_SIZE_LIMIT)?);
        self.artifacts
            .push(Artifact { source, digest: format!("sha256:{}", hex::encode(Sha256::digest(bytes))) });
        Ok(())
    }

    pub(super) async fn add_program(&mut self, controller: &str, place: InImage) -> Result<()> {
        let pulled = pull_program(&place.image, place.command.as_deref()).await?;
        self.programs.insert(controller.to_owned(), pulled.program);
        self.artifacts.push(Artifact { source: place.image, digest: pulled.digest });
        Ok(())
    }
}

/// A URL as messages and reports may show it.
fn without_credentials(url: &str) -> String {
    let parsed = reqwest::Url::parse(url);
    parsed.map_or_else(|_| "a manifest".to_owned(), |it| it.origin().ascii_serialization() + it.path())
}

//! One program out of an image in a registry, with no Docker.

use std::path::{Path, PathBuf};

use docker_credential::DockerCredential;
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::{OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::Deserialize;

use super::cache::{Cache, Entry, SIZE_LIMIT, Staging, blocking};
use super::layer::{self, Finding};
use super::{REGISTRY_MIRROR_VARIABLE, cache_dir, setting, web};
use crate::client::{install_crypto_provider, is_loopback};
use crate::error::{Context, Error, Help, Result};

pub(crate) struct Pulled {
    pub program: PathBuf,
    /// What the image's name stands for: the digest of its index, or of its manifest if it has no index.
    pub digest: String,
}

#[derive(Deserialize)]
struct ImageFile {
    #[serde(default)]
    config: Process,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Process {
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    working_dir: Option<String>,
}

/// Takes the file `command`, or else the one that the image starts, out of this machine's variant of the image.
pub(crate) async fn pull_program(image: &str, command: Option<&str>) -> Result<Pulled> {
    let pulled = async { Repository::of(image)?.pull(command).await }.await;
    pulled.context(|| format!("cannot take a program out of the image {image}")).help(|| {
        format!(
            "check the name, the network, any proxy and `docker login`; offline, set {REGISTRY_MIRROR_VARIABLE} \
             to a mirror"
        )
    })
}

struct Repository {
    client: Client,
    reference: Reference,
}

impl Repository {
    fn of(image: &str) -> Result<Self> {
        let named: Reference = image.parse().context(|| "that is not the name of an image")?;
        let (reference, is_plain) = if let Some(mirror) = setting(REGISTRY_MIRROR_VARIABLE) {
            (in_mirror(&named, &mirror)?, mirror.starts_with("http://"))
        } else {
            let host = named.registry().rsplit_once(':').map_or(named.registry(), |(host, _port)| host);
            (named.clone(), is_loopback(host))
        };
        install_crypto_provider();
        let config = ClientConfig {
            protocol: if is_plain { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(web::TIMEOUT),
            read_timeout: Some(web::TIMEOUT),
            user_agent: web::USER_AGENT,
            ..ClientConfig::default()
        };
        Ok(Self { client: Client::try_from(config).context(|| "cannot make a client")?, reference })
    }

    async fn pull(&self, command: Option<&str>) -> Result<Pulled> {
        let registry = self.reference.resolve_registry();
        // Most registries need no credentials, and a credential helper fails for one that it does not know.
        let credentials = match docker_credential::get_credential(registry) {
            Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
            Ok(DockerCredential::IdentityToken(_)) | Err(_) => RegistryAuth::Anonymous,
        };
        // A pull would sign in by itself, and hide why that failed.
        (self.client.auth(&self.reference, &credentials, RegistryOperation::Pull).await)
            .context(|| format!("cannot sign in to {registry}"))?;
        let (manifest, digest, config, index_digest) =
            (self.client.pull_manifest_and_config_and_list_digest(&self.reference, &credentials).await)
                .context(|| format!("cannot read its manifest from {registry}"))?;

        let path = program_path(command, &config)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Both parts come from outside, and must not name another folder.
        let key =
            format!("image-{digest}{}", path.display()).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let entry = Entry { name: key, programs: vec![name.clone()] };
        let extract = async |staging| self.extract(&manifest, &path, &name, staging).await;
        let folder = Cache::at(cache_dir()?).fill(&entry, extract).await?;
        Ok(Pulled { program: folder.join(name), digest: index_digest.unwrap_or(digest) })
    }

    /// The last layer that mentions a file decides, so those below it are never downloaded.
    async fn extract(
        &self,
        manifest: &OciImageManifest,
        path: &Path,
        name: &str,
        staging: Staging,
    ) -> Result<()> {
        for descriptor in manifest.layers.iter().rev() {
            self.download(descriptor, &staging.archive()).await?;
            let (staging, media_type) = (staging.clone(), descriptor.media_type.clone());
            let (path, name) = (path.to_owned(), name.to_owned());
            let search = move || {
                layer::search(layer::open(&staging.archive(), &media_type)?, &path, |content| {
                    staging.add_program(&name, content)
                })
            };
            match blocking(format!("cannot use its layer {}", descriptor.digest), search).await? {
                Finding::File => return Ok(()),
                Finding::Removed => break,
                Finding::Nothing => {}
            }
        }
        Err(Error::new(format!("it has no file {}", path.display())))
    }

    async fn download(&self, layer: &OciDescriptor, to: &Path) -> Result<()> {
        let failed = |error: &dyn std::error::Error| {
            Error::new(format!("cannot download its layer {}", layer.digest)).caused_by(error)
        };
        // By its digest alone, so that no address in a manifest is ever followed. The stream checks the digest.
        let blob = self.client.pull_blob_stream(&self.reference, layer.digest.as_str()).await;
        let chunks = blob.map_err(|error| failed(&error))?.stream.map_err(|error| failed(&error));
        let (name, length) = (self.reference.repository(), layer.size.try_into().ok());
        web::receive(chunks, name, length, SIZE_LIMIT, &mut web::create(to)?).await
    }
}

/// A mirror, written `[http://]HOST[/PREFIX]`, has each repository under its own name.
fn in_mirror(image: &Reference, mirror: &str) -> Result<Reference> {
    let place = mirror.split_once("://").map_or(mirror, |(_, place)| place).trim_end_matches('/');
    let (host, prefix) = place.split_once('/').map_or((place, None), |(host, prefix)| (host, Some(prefix)));
    if host.is_empty() || host.contains('@') {
        return Err(Error::new(format!("{REGISTRY_MIRROR_VARIABLE} is not [http://]HOST[/PREFIX]")));
    }
    let repository = prefix.into_iter().chain([image.repository()]).collect::<Vec<_>>().join("/");
    Ok(match image.digest() {
        Some(digest) => Reference::with_digest(host.to_owned(), repository, digest.to_owned()),
        None => Reference::with_tag(host.to_owned(), repository, image.tag().unwrap_or("latest").to_owned()),
    })
}

fn program_path(command: Option<&str>, image_file: &str) -> Result<PathBuf> {
    let ImageFile { config } =
        serde_json::from_str(image_file).context(|| "its configuration is malformed")?;
    let own = config.entrypoint.iter().chain(&config.cmd).flatten().next().map(String::as_str);
    match command.or(own) {
        Some(program) if program.contains('/') => {
            Ok(Path::new("/").join(config.working_dir.unwrap_or_default()).join(program))
        }
        _ => {
            Err(Error::new("neither its entry point nor the Deployment's `command` is the path of a program"))
        }
    }
}

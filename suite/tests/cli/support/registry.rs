//! Debian's `docker-registry` on loopback. It asks for a token, and redirects each download to its storage.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::mirror::CREDENTIALS;
use super::{Layer, Mirror, Sandbox, until};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

pub struct Registry {
    pub mirror: Mirror,
    /// `HOST:PORT`.
    pub address: String,
    client: reqwest::Client,
    _process: tokio::process::Child,
    folder: tempfile::TempDir,
}

impl Registry {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mirror = Mirror::serving(&folder.path().join("files")).await;
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let (around, signer) = (format!("http://{}", mirror.address), folder.path().join("signer.pem"));
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": mirror.root()}},
            "middleware": {"storage": [{"name": "redirect", "options": {"baseurl": around}}]},
            "auth": {"token": {
                "realm": format!("{around}/token"), "service": "registry", "issuer": "mirror", "rootcertbundle": signer,
            }},
            "http": {"addr": address},
        });
        std::fs::write(signer, mirror.certificate()).unwrap();
        std::fs::write(folder.path().join("registry.yaml"), config.to_string()).unwrap();
        let credentials = json!({"auths": {&address: {"auth": CREDENTIALS}}});
        std::fs::write(folder.path().join("config.json"), credentials.to_string()).unwrap();

        let mut command = tokio::process::Command::new("docker-registry");
        command
            .arg("serve")
            .arg(folder.path().join("registry.yaml"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = command.kill_on_drop(true).spawn().expect("ci/setup.sh installs docker-registry");
        until("the registry listens", async || tokio::net::TcpStream::connect(&address).await.ok()).await;
        // It installs the provider of cryptography that reqwest needs.
        drop(clusters::connect(kube::Config::new(around.parse().unwrap())));
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { mirror, address, client, _process: process, folder }
    }

    /// A command that has an empty cache, reaches nothing but these two servers, and has signed in.
    pub fn command(&self, sandbox: &Sandbox, arguments: &str) -> Command {
        let mut command = sandbox.command(arguments);
        command
            .env("CONFORMANCE_CACHE_DIR", sandbox.path("cache"))
            .env("CONFORMANCE_REGISTRY_MIRROR", format!("http://{}/copies", self.address))
            .env("CONFORMANCE_DOWNLOAD_MIRROR", format!("http://{}", self.mirror.address))
            .env("DOCKER_CONFIG", self.folder.path())
            .env("NO_PROXY", "127.0.0.1");
        command
    }

    /// Publishes an index with these layers for this machine, and with others for two other platforms. Returns its digest.
    pub async fn push(&self, repository: &str, tag: &str, layers: &[Layer]) -> String {
        let repository = format!("copies/{repository}");
        let ours = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let foreign = [super::file_layer(&[("manager", b"for another machine")])];
        let mut manifests = Vec::new();
        for (architecture, layers) in [("s390x", &foreign[..]), (ours, layers), ("ppc64le", &foreign[..])] {
            let platform = json!({"os": "linux", "architecture": architecture});
            let config =
                json!({"os": "linux", "architecture": architecture, "config": {"Entrypoint": ["/manager"]}});
            let config = self.blob(&repository, "config.v1+json", config.to_string().into()).await;
            let mut descriptors = Vec::new();
            for Layer(layer) in layers {
                descriptors.push(self.blob(&repository, "layer.v1.tar+gzip", layer.clone()).await);
            }
            let manifest =
                json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": descriptors});
            let mut descriptor = self.manifest(&repository, architecture, &manifest).await;
            descriptor["platform"] = platform;
            manifests.push(descriptor);
        }
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests});
        self.manifest(&repository, tag, &index).await["digest"].as_str().unwrap().to_owned()
    }

    async fn blob(&self, repository: &str, kind: &str, content: Vec<u8>) -> Value {
        let descriptor = describe(&format!("application/vnd.oci.image.{kind}"), &content);
        let uploads = format!("http://{}/v2/{repository}/blobs/uploads/", self.address);
        let upload = self.send(repository, self.client.post(uploads)).await;
        let (place, digest) =
            (upload.headers()["location"].to_str().unwrap(), descriptor["digest"].as_str().unwrap());
        self.send(repository, self.client.put(format!("{place}&digest={digest}")).body(content)).await;
        descriptor
    }

    async fn manifest(&self, repository: &str, tag: &str, manifest: &Value) -> Value {
        let (media_type, text) = (manifest["mediaType"].as_str().unwrap(), manifest.to_string());
        let put = self.client.put(format!("http://{}/v2/{repository}/manifests/{tag}", self.address));
        self.send(repository, put.header("content-type", media_type).body(text.clone())).await;
        describe(media_type, text.as_bytes())
    }

    async fn send(&self, repository: &str, request: reqwest::RequestBuilder) -> reqwest::Response {
        let reply =
            request.bearer_auth(self.mirror.token(repository, &["pull", "push"])).send().await.unwrap();
        assert!(reply.status().is_success(), "{}", reply.text().await.unwrap());
        reply
    }
}

fn describe(media_type: &str, content: &[u8]) -> Value {
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(content)));
    json!({"mediaType": media_type, "digest": digest, "size": content.len()})
}

//! Clients from kubeconfig files. Nothing here reads `~/.kube/config` or `KUBECONFIG`.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rustls::crypto::CryptoProvider;
use serde_json::json;

use crate::error::{Context, Help, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server closes a connection that has had no request for its first 32 seconds, and hyper keeps such spare
/// ones. A request that is sent just then meets a reset, so the pool must give them up first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// Reads the current context of a kubeconfig.
pub(crate) async fn load(path: impl AsRef<Path>) -> Result<Config> {
    load_context(path.as_ref(), None).await
}

/// A cluster on loopback is never reached through a proxy.
pub(crate) async fn load_context(path: &Path, context: Option<&str>) -> Result<Config> {
    let unusable = || format!("cannot use the kubeconfig {}", path.display());
    let file = Kubeconfig::read_from(path).context(unusable)?;
    let known: Vec<_> = file.contexts.iter().map(|context| context.name.clone()).collect();
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(file, &options).await.context(unusable);
    let mut config = config.help(|| format!("its contexts are: {}", known.join(", ")))?;
    if config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = None;
    }
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    Ok(config)
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// A client that sends each request at once (`TCP_NODELAY`, which kube's own leaves off).
pub fn connect(config: Config) -> Result<Client> {
    let url = config.cluster_url.clone();
    build(config).context(|| format!("cannot make a client for {url}"))
}

fn build(config: Config) -> kube::Result<Client> {
    install_crypto_provider();
    if config.proxy_url.is_some() {
        return Client::try_from(config);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(http);
    Ok(Client::new(service, config.default_namespace))
}

/// A kubeconfig with everything inline, as MultiKueue demands. `authority` is PEM.
pub(crate) fn kubeconfig(
    name: &str,
    server: &str,
    authority: &str,
    user: &str,
    token: &str,
) -> Result<String> {
    let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(authority)});
    let user = format!("{name}-{user}");
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
        "current-context": name,
    });
    serde_yaml::to_string(&kubeconfig).context(|| "cannot write a kubeconfig")
}

pub(crate) fn install_crypto_provider() {
    // It fails only if one is installed already.
    let _ = crypto_provider().install_default();
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but it is the provider that kube brings"
)]
pub(crate) fn crypto_provider() -> CryptoProvider {
    use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};

    // Each watch has a connection of its own, and ring's first choice, P-384, costs ten times as much to agree on.
    let kx_groups = vec![X25519, SECP256R1, SECP384R1];
    CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::name("localhost", true)]
    #[case::v4("127.0.0.1", true)]
    #[case::v6("[::1]", true)]
    #[case::private_network("10.0.0.1", false)]
    #[case::lookalike("127.0.0.1.example.com", false)]
    fn loopback_hosts_are_recognised(#[case] host: &str, #[case] expected: bool) {
        assert_eq!(super::is_loopback(host), expected);
    }
}

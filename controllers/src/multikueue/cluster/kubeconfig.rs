//! Turns the kubeconfig in a worker's Secret into a client configuration.
//!
//! Whoever can write that Secret must not gain the controller's process or files. So the configuration is built
//! from a list of allowed fields, and never by kube's loader, which runs commands, reads files and takes a proxy
//! from the environment.

use base64::Engine;
use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// Why a kubeconfig is not used. No variant carries a value from the file, which may be a credential.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the kubeconfig is not valid YAML in the kubeconfig format; check it with `kubectl config view`")]
    Unparsable,
    #[error("the kubeconfig has no {0}")]
    Missing(&'static str),
    #[error("the kubeconfig's `{0}` is not {1}")]
    Malformed(&'static str, &'static str),
    #[error("the kubeconfig uses `{field}`, which is not allowed; {remedy}")]
    Insecure { field: &'static str, remedy: &'static str },
}

pub(super) fn vet(bytes: &[u8]) -> Result<Config, Refusal> {
    let text = std::str::from_utf8(bytes).map_err(|_| Refusal::Unparsable)?;
    let file = Kubeconfig::from_yaml(text.trim_start_matches('\u{feff}')).map_err(|_| Refusal::Unparsable)?;
    file.clusters.iter().filter_map(|named| named.cluster.as_ref()).try_for_each(vet_cluster)?;
    file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).try_for_each(vet_user)?;

    let current = file.current_context.as_ref().ok_or(Refusal::Missing("`current-context`"))?;
    let context = (file.contexts.iter())
        .find_map(|named| named.context.as_ref().filter(|_| named.name == *current))
        .ok_or(Refusal::Missing("context of the name in `current-context`"))?;
    let cluster = (file.clusters.iter())
        .find_map(|named| named.cluster.as_ref().filter(|_| named.name == context.cluster))
        .ok_or(Refusal::Missing("cluster of the name in the current context"))?;
    let user = (file.auth_infos.iter())
        .find_map(|named| named.auth_info.as_ref().filter(|_| Some(&named.name) == context.user.as_ref()))
        .ok_or(Refusal::Missing("user of the name in the current context"))?;

    let mut config = Config::new(server(cluster)?);
    config.root_cert = given(cluster.certificate_authority_data.as_ref()).map(certificates).transpose()?;
    config.tls_server_name = given(cluster.tls_server_name.as_ref()).map(str::to_owned);
    config.proxy_url = given(cluster.proxy_url.as_ref())
        .map(|url| url.parse().map_err(|_| Refusal::Malformed("proxy-url", "a URL")))
        .transpose()?;
    config.auth_info = inline_credentials(user);
    // Retries inside the client would hide an outage from the connection, which has its own.
    config.default_retry = false;
    Ok(config)
}

fn vet_cluster(cluster: &Cluster) -> Result<(), Refusal> {
    const EMBED: &str = "put the CA in `certificate-authority-data`";
    forbid(cluster.insecure_skip_tls_verify == Some(true), "insecure-skip-tls-verify", EMBED)?;
    forbid(given(cluster.certificate_authority.as_ref()).is_some(), "certificate-authority", EMBED)
}

fn vet_user(user: &AuthInfo) -> Result<(), Refusal> {
    const EMBED: &str = "use `token`, or `client-certificate-data` with `client-key-data`";
    forbid(user.exec.is_some(), "exec", EMBED)?;
    forbid(user.auth_provider.is_some(), "auth-provider", EMBED)?;
    forbid(given(user.token_file.as_ref()).is_some(), "tokenFile", EMBED)?;
    forbid(given(user.client_certificate.as_ref()).is_some(), "client-certificate", EMBED)?;
    forbid(given(user.client_key.as_ref()).is_some(), "client-key", EMBED)?;
    forbid(user.password.is_some(), "password", EMBED)?;
    forbid(given(user.username.as_ref()).is_some(), "username", EMBED)
}

fn forbid(used: bool, field: &'static str, remedy: &'static str) -> Result<(), Refusal> {
    if used { Err(Refusal::Insecure { field, remedy }) } else { Ok(()) }
}

fn server(cluster: &Cluster) -> Result<Uri, Refusal> {
    let server = given(cluster.server.as_ref()).ok_or(Refusal::Missing("`server`"))?;
    let uri = server.parse::<Uri>().ok();
    let scheme = uri.as_ref().and_then(Uri::scheme_str);
    forbid(scheme == Some("http"), "http://", "credentials are only sent over `https://`")?;
    uri.filter(|uri| uri.scheme_str() == Some("https")).ok_or(Refusal::Malformed("server", "an https URL"))
}

fn certificates(encoded: &str) -> Result<Vec<Vec<u8>>, Refusal> {
    let parse = || {
        let pem = base64::engine::general_purpose::STANDARD.decode(encoded.trim()).ok()?;
        CertificateDer::pem_slice_iter(&pem).map(|der| Some(der.ok()?.to_vec())).collect::<Option<Vec<_>>>()
    };
    parse()
        .filter(|certificates| !certificates.is_empty())
        .ok_or(Refusal::Malformed("certificate-authority-data", "base64 of PEM certificates"))
}

fn inline_credentials(user: &AuthInfo) -> AuthInfo {
    AuthInfo {
        token: user.token.clone(),
        client_certificate_data: user.client_certificate_data.clone(),
        client_key_data: user.client_key_data.clone(),
        impersonate: user.impersonate.clone(),
        impersonate_uid: user.impersonate_uid.clone(),
        impersonate_groups: user.impersonate_groups.clone(),
        impersonate_user_extra: user.impersonate_user_extra.clone(),
        ..AuthInfo::default()
    }
}

/// kubectl treats an empty string as an absent field.
fn given(field: Option<&String>) -> Option<&str> {
    field.map(String::as_str).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const SERVER: &str = "server: 'https://127.0.0.1:6443'";

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "# a worker\ncurrent-context: w\ncontexts: [{{name: w, context: {{cluster: w, user: w}}}}]\n\
             clusters: [{{name: w, cluster: {{{cluster}}}}}]\nusers:\n- {{name: w, user: {{{user}}}}}\n"
        )
    }

    fn refusal(text: &str) -> Refusal {
        vet(text.as_bytes()).map(drop).unwrap_err()
    }

    #[rstest]
    #[case::clean(kubeconfig(SERVER, "token: t"))]
    #[case::bom_and_crlf(format!("\u{feff}{}", kubeconfig(SERVER, "token: t").replace('\n', "\r\n")))]
    #[case::empty_documents(format!("---\n---\n{}---\n", kubeconfig(SERVER, "token: t")))]
    #[case::empty_paths(kubeconfig(&format!("{SERVER}, certificate-authority: ''"), "token: t, tokenFile: ''"))]
    fn inline_credentials_are_used(#[case] text: String) {
        let config = vet(text.as_bytes()).unwrap();
        assert_eq!(config.cluster_url, "https://127.0.0.1:6443");
        assert!(config.auth_info.token.is_some());
        assert_eq!((config.auth_info.token_file, config.proxy_url), (None, None));
    }

    #[test]
    fn the_kubeconfigs_own_proxy_is_used() {
        let text = kubeconfig(&format!("{SERVER}, proxy-url: 'http://127.0.0.1:3128'"), "token: t");
        assert_eq!(vet(text.as_bytes()).unwrap().proxy_url.unwrap(), "http://127.0.0.1:3128");
    }

    #[rstest]
    #[case::command(SERVER, "exec: {command: 'true'}", "exec")]
    #[case::auth_provider(SERVER, "auth-provider: {name: oidc}", "auth-provider")]
    #[case::token_file(SERVER, "tokenFile: token", "tokenFile")]
    #[case::certificate_file(SERVER, "client-certificate: tls.crt", "client-certificate")]
    #[case::key_file(SERVER, "client-key: tls.key", "client-key")]
    #[case::password(SERVER, "username: u, password: p", "password")]
    #[case::ca_file("certificate-authority: ca.crt", "token: t", "certificate-authority")]
    #[case::no_verification("insecure-skip-tls-verify: true", "token: t", "insecure-skip-tls-verify")]
    #[case::no_tls("server: 'http://127.0.0.1:6443'", "token: t", "http://")]
    fn insecure_fields_are_refused_by_name(#[case] cluster: &str, #[case] user: &str, #[case] named: &str) {
        let refusal = refusal(&kubeconfig(cluster, user));
        assert!(matches!(refusal, Refusal::Insecure { field, .. } if field == named), "{refusal}");
    }

    #[test]
    fn an_unused_user_is_vetted_too() {
        let text = kubeconfig(SERVER, "token: t") + "- {name: other, user: {exec: {command: 'true'}}}\n";
        assert!(matches!(refusal(&text), Refusal::Insecure { field: "exec", .. }));
    }

    #[rstest]
    #[case::empty(String::new(), "no `current-context`")]
    #[case::not_a_kubeconfig("users: hunter2".to_owned(), "not valid YAML")]
    #[case::no_server(kubeconfig("", "token: hunter2"), "no `server`")]
    #[case::bad_server(kubeconfig("server: 'hunter2 x'", "token: t"), "`server` is not")]
    #[case::bad_ca(kubeconfig(&format!("{SERVER}, certificate-authority-data: hunter2"), ""), "base64")]
    fn a_broken_file_is_explained_without_quoting_it(#[case] text: String, #[case] cause: &str) {
        let message = refusal(&text).to_string();
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

//! Kubeconfigs that a manager must not use, each a working one with a single change.

use serde_json::{Value, json};

use crate::error::{Step, Stop};

/// No such file or command exists, so an implementation that fails to refuse one still does no harm.
const NOWHERE: &str = "/nonexistent/batch-conformance";

#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    WrongToken,
    Exec,
    AuthProvider,
    TokenFile,
    Password,
    CaFile,
    SkipTlsVerify,
    NoServer,
    IllegalServer,
}

impl Flaw {
    pub fn put_into(self, kubeconfig: &str) -> Step<String> {
        let mut file: Value = serde_yaml::from_str(kubeconfig)
            .map_err(|_| Stop::Inconclusive("the worker's kubeconfig is not YAML".to_owned()))?;
        let server = file["clusters"][0]["cluster"]["server"].clone();
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": NOWHERE, "interactiveMode": "Never"});
        let (user, cluster) = ("/users/0/user", "/clusters/0/cluster");
        let server_field = "/clusters/0/cluster/server";
        let (part, flawed) = match self {
            Self::WrongToken => (user, json!({"token": "not-a-token"})),
            Self::Exec => (user, json!({"exec": exec})),
            Self::AuthProvider => (user, json!({"auth-provider": {"name": "oidc"}})),
            Self::TokenFile => (user, json!({"tokenFile": NOWHERE})),
            Self::Password => (user, json!({"username": "nobody", "password": "not-a-password"})),
            Self::CaFile => (cluster, json!({"server": server, "certificate-authority": NOWHERE})),
            Self::NoServer => (server_field, json!("")),
            Self::IllegalServer => (server_field, json!("https://not a host")),
            Self::SkipTlsVerify => (cluster, json!({"server": server, "insecure-skip-tls-verify": true})),
        };
        let missing = || Stop::Inconclusive(format!("the worker's kubeconfig has no {part}"));
        *file.pointer_mut(part).ok_or_else(missing)? = flawed;
        Ok(file.to_string())
    }
}

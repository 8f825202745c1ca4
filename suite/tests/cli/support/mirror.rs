//! A server on loopback for all that stands around a registry: files, tokens, and the storage that it redirects to.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

/// `USER:PASSWORD`, as Docker's credentials file has it.
pub const CREDENTIALS: &str = "cmVhZGVyOm9wZW4gc2VzYW1l";

/// What happens to each file whose path holds a text.
#[derive(Clone, Copy)]
pub enum Fault {
    Altered,
    Cut,
}

pub struct Mirror {
    /// `HOST:PORT`.
    pub address: String,
    shared: Arc<Shared>,
    _server: tokio::task::JoinSet<()>,
}

struct Shared {
    root: PathBuf,
    signer: rcgen::CertifiedKey<rcgen::KeyPair>,
    fault: Mutex<Option<(String, Fault)>>,
    requests: Mutex<Vec<String>>,
}

impl Mirror {
    pub async fn serving(root: &Path) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let signing_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let cert = rcgen::CertificateParams::default().self_signed(&signing_key).unwrap();
        let (address, signer) = (listener.local_addr().unwrap(), rcgen::CertifiedKey { cert, signing_key });
        let (fault, requests) = Default::default();
        let shared = Arc::new(Shared { root: root.to_owned(), signer, fault, requests });
        let routes = Router::new().fallback(answer).with_state(shared.clone());
        let mut server = tokio::task::JoinSet::new();
        server.spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { address: address.to_string(), shared, _server: server }
    }

    /// Makes it stand in for `https://PLACE`.
    pub fn publish(&self, place: &str, content: impl AsRef<[u8]>) {
        let path = self.shared.root.join(place);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn inject(&self, fault: Option<(&str, Fault)>) {
        *self.shared.fault.lock() = fault.map(|(text, fault)| (text.to_owned(), fault));
    }

    /// The targets of the requests since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.requests.lock())
    }

    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    /// The certificate with which its tokens are signed.
    pub fn certificate(&self) -> String {
        self.shared.signer.cert.pem()
    }

    pub fn token(&self, repository: &str, actions: &[&str]) -> String {
        self.shared.token(repository, actions)
    }
}

impl Shared {
    fn token(&self, repository: &str, actions: &[&str]) -> String {
        let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let head =
            json!({"typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(self.signer.cert.der())]});
        let access = json!([{"type": "repository", "name": repository, "actions": actions}]);
        let claims =
            json!({"iss": "mirror", "aud": "registry", "nbf": now - 60, "exp": now + 3600, "access": access});
        let (signed, random) = (format!("{}.{}", encode(head), encode(claims)), SystemRandom::new());
        let key = self.signer.signing_key.serialize_der();
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key, &random).unwrap();
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap()))
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    shared.requests.lock().push(uri.to_string());
    let path = uri.path();
    if path == "/token" {
        if headers.get(header::AUTHORIZATION).is_none_or(|given| *given != format!("Basic {CREDENTIALS}")) {
            return (StatusCode::UNAUTHORIZED, "unknown user").into_response();
        }
        let url = reqwest::Url::parse(&format!("http://mirror{uri}")).unwrap();
        let scope = url.query_pairs().find(|(key, _)| key == "scope").unwrap().1;
        return Json(json!({"token": shared.token(scope.split(':').nth(1).unwrap(), &["pull"])}))
            .into_response();
    }
    // As GitHub does for the files of a release.
    if path.starts_with("/github.com/") {
        return Redirect::temporary(&format!("/assets{path}")).into_response();
    }
    let Ok(mut content) =
        std::fs::read(shared.root.join(path.trim_start_matches("/assets").trim_start_matches('/')))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    match shared.fault.lock().as_ref().filter(|(text, _)| path.contains(text)) {
        Some((_, Fault::Altered)) => *content.last_mut().unwrap() ^= 1,
        Some((_, Fault::Cut)) => {
            let length = [(header::CONTENT_LENGTH, content.len())];
            let half = Bytes::from(content).slice(..length[0].1 / 2);
            let chunks = futures::stream::iter([Ok(half), Err(std::io::Error::other("cut"))]);
            return (length, Body::from_stream(chunks)).into_response();
        }
        None => {}
    }
    content.into_response()
}

//! The port at which one controller reaches one API server. The controller's own credentials pass through.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use http::{Request, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

use super::call::{Call, Target};
use super::ledger::{After, Attempt, Before};
use super::{Proxy, lag};
use crate::error::{Context, Result};
use crate::ports::Port;
use crate::{ClusterName, Writer, client};

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;

/// An API server, and the certificate with which the proxy passes for it.
#[derive(Clone)]
pub(crate) struct Upstream {
    proxy: Arc<Proxy>,
    cluster: ClusterName,
    client: kube::Client,
    admin: kube::Client,
    acceptor: TlsAcceptor,
}

pub(crate) struct Listener {
    port: Port,
    _task: AbortOnDropHandle<()>,
}

impl Upstream {
    pub(crate) fn new(
        proxy: Arc<Proxy>,
        cluster: ClusterName,
        mut config: kube::Config,
        certificate: &Path,
        key: &Path,
    ) -> Result<Self> {
        let admin = client::connect(config.clone())?;
        config.auth_info = kube::config::AuthInfo::default();
        let client = client::connect(config)?;
        let unusable = || format!("the proxy cannot use the certificate of {cluster}");
        let chain = vec![CertificateDer::from_pem_file(certificate).context(unusable)?];
        let key = PrivateKeyDer::from_pem_file(key).context(unusable)?;
        let tls = ServerConfig::builder_with_provider(client::crypto_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|tls| tls.with_no_client_auth().with_single_cert(chain, key))
            .context(unusable)?;
        Ok(Self { proxy, cluster, client, admin, acceptor: Arc::new(tls).into() })
    }

    pub(crate) async fn listen(&self, writer: Writer) -> Result<Listener> {
        let port = Port::reserve()?;
        let address = port.address();
        let listener = TcpListener::bind(address).await.context(|| format!("cannot listen on {address}"))?;
        Ok(Listener {
            port,
            _task: AbortOnDropHandle::new(tokio::spawn(self.clone().serve(listener, writer))),
        })
    }

    async fn serve(self, listener: TcpListener, writer: Writer) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = listener.accept() => drop(connections.spawn(self.clone().carry(stream, writer))),
                Some(_) = connections.join_next() => {}
                // Accepting failed, as it does for a client that has already left.
                else => tokio::task::yield_now().await,
            }
        }
    }

    async fn carry(self, stream: TcpStream, writer: Writer) -> Result<(), BoxError> {
        stream.set_nodelay(true)?;
        let stream = TokioIo::new(self.acceptor.accept(stream).await?);
        let service = service_fn(|request| self.answer(request, writer));
        Ok(http1::Builder::new().serve_connection(stream, service).await?)
    }

    /// An error closes the connection.
    async fn answer(&self, request: Request<Incoming>, writer: Writer) -> Result<Reply, BoxError> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, Body::from(body.collect().await?.to_bytes()));
        let (cluster, uri) = (self.cluster, request.uri().clone());
        match Call::of(request.method(), &uri) {
            Call::Write(verb, target) => self.write(request, Attempt { writer, cluster, verb, target }).await,
            Call::Watch { plural } => {
                let (proxy, plural) = (Arc::clone(&self.proxy), plural.to_owned());
                let end_of_lag = move || proxy.lags.end(cluster, &plural);
                let events = |body| StreamBody::new(lag::delayed(BodyStream::new(body), end_of_lag));
                Ok(self.client.send(request).await?.map(events).map(BodyExt::boxed_unsync))
            }
            Call::Other => Ok(self.client.send(request).await?.map(BodyExt::boxed_unsync)),
        }
    }

    async fn write(&self, request: Request<Body>, attempt: Attempt<'_>) -> Result<Reply, BoxError> {
        let before = self.proxy.ledger.lock().before(attempt);
        match before {
            Before::Forward => {}
            Before::Lag => self.proxy.lags.begin(self.cluster, attempt.target.plural),
            Before::Refuse(StatusCode::CONFLICT) if self.touch(attempt.target).await.is_err() => {
                return failure(StatusCode::INTERNAL_SERVER_ERROR);
            }
            Before::Refuse(code) => return failure(code),
        }
        let reply = self.client.send(request).await?;
        let after = self.proxy.ledger.lock().after(attempt, reply.status().is_success());
        match after {
            After::Reply => Ok(reply.map(BodyExt::boxed_unsync)),
            After::Fail => failure(StatusCode::INTERNAL_SERVER_ERROR),
            After::Disconnect => Err("the reply is lost".into()),
            After::Crash => {
                self.proxy.crash_wanted.notify_one();
                failure(StatusCode::INTERNAL_SERVER_ERROR)
            }
        }
    }

    /// Makes a conflict true, since a controller may rightly wait for the version that caused it. The new version
    /// differs only in `managedFields`.
    async fn touch(&self, target: Target<'_>) -> Result<(), BoxError> {
        let entry = json!({
            "manager": format!("proxy-{}", fastrand::u32(..)),
            "operation": "Apply",
            "apiVersion": target.api_version(),
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:metadata": {"f:annotations": {"f:batch-conformance/conflict": {}}}},
        });
        let patch = json!([{"op": "add", "path": "/metadata/managedFields/-", "value": entry}]);
        let request =
            Request::patch(target.object_path()).header(header::CONTENT_TYPE, "application/json-patch+json");
        Ok(self.admin.request_text(request.body(patch.to_string().into_bytes())?).await.map(drop)?)
    }
}

impl Listener {
    pub(crate) fn address(&self) -> SocketAddr {
        self.port.address()
    }
}

/// It has no `Retry-After`, with which client-go would send the request again and the controller see nothing.
fn failure(code: StatusCode) -> Result<Reply, BoxError> {
    let (reason, message) = match code {
        StatusCode::CONFLICT => ("Conflict", "the object has been modified"),
        StatusCode::TOO_MANY_REQUESTS => ("TooManyRequests", "too many requests, please try again later"),
        _ => ("InternalError", "etcdserver: request timed out"),
    };
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": code.as_u16(), "reason": reason, "message": message,
    });
    let reply = Response::builder().status(code).header(header::CONTENT_TYPE, "application/json");
    Ok(reply.body(Body::from(status.to_string().into_bytes()).boxed_unsync())?)
}

//! The life of the process: it serves webhooks and probes at once, and runs the controllers while it leads.

mod certificates;
mod election;
mod probes;
mod tls;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use batch_api::kueue::Workload;
use kube::config::KubeConfigOptions;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::AREAS;
use crate::config::{BindAddress, Config, MissingFramework};
use crate::runtime::webhook::review;
use crate::runtime::{self, Context, Rule, client, with_causes};
use certificates::Serving;
use election::Election;
use probes::{Awaited, Readiness};

/// How long a shutdown waits for the Lease to be released, and again for webhook calls under way.
const SHUTDOWN_STEP: Duration = Duration::from_secs(2);

/// A review holds two versions of an object, each of up to 3 MiB.
const LARGEST_REVIEW: usize = 7 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no cluster to serve: {0}; set KUBECONFIG, or run in a Pod")]
    NoCluster(String),
    #[error(
        "the cluster has no kueue.x-k8s.io/v1beta2 Workloads; apply crds.yaml from `batch-controllers manifests`"
    )]
    NoCrds,
    #[error(
        "`integrations.frameworks` has {0}, which is not built in, and the cluster serves its kind; \
         remove it, or describe it under `integrations.kindFiles`"
    )]
    MissingFramework(&'static str),
    #[error("cannot listen on {address}, which `{key}` sets")]
    Listen { key: &'static str, address: String, source: io::Error },
    #[error("cannot handle signals")]
    Signals(#[source] io::Error),
    #[error("cannot set up TLS")]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Certificate(#[from] certificates::FolderError),
    #[error("stopped, so that two replicas never act at once: {0}")]
    LeadershipLost(String),
    #[error(transparent)]
    Runtime(#[from] runtime::Error),
}

/// What the process needs for itself.
pub fn rules(config: &Config) -> Vec<Rule> {
    [election::rules(config), certificates::rules(config)].concat()
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: Config) -> Result<(), Error> {
    // kube's clients take the default. It fails only if there is one already.
    let _ = tls::provider().install_default();
    let stop = on_signal().map_err(Error::Signals)?;
    let Some(context) = stop.run_until_cancelled(connect(config)).await.transpose()? else { return Ok(()) };
    let config = context.config();
    let readiness = Readiness::new(context.clone());

    let serving = Arc::new(Serving::default());
    certificates::keep_current(&context, &serving, &readiness)?;
    let listener = listen("webhook", &config.webhook.host, config.webhook.port).await?;
    let server = axum::serve(tls::Listener::new(listener, serving)?, webhooks(&context));
    let server = tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
    for (key, address, routes) in [
        (
            "health.healthProbeBindAddress",
            &config.health.health_probe_bind_address,
            probes::health(&readiness),
        ),
        ("metrics.bindAddress", &config.metrics.bind_address, probes::metrics(&context)),
    ] {
        if let BindAddress::On { host, port } = address {
            tokio::spawn(axum::serve(listen(key, host, *port).await?, routes).into_future());
        }
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), port = config.webhook.port, "serving webhooks");

    let election = config.leader_election.leader_elect.then(|| Election::new(&context));
    if let Some(error) = stop.run_until_cancelled(lead(&context, election.as_ref(), &readiness)).await {
        return Err(error);
    }

    tracing::info!("shutting down");
    if let Some(election) = election {
        let _ = tokio::time::timeout(SHUTDOWN_STEP, election.release()).await;
    }
    let _ = tokio::time::timeout(SHUTDOWN_STEP, server).await;
    Ok(())
}

/// Waits for the Lease, and then runs the controllers until it is lost.
async fn lead(context: &Context, election: Option<&Election>, readiness: &Readiness) -> Error {
    let renewed = match election {
        Some(election) => Some((election, election.acquire(|| readiness.arrived(Awaited::Role)).await)),
        None => None,
    };
    for area in &AREAS {
        (area.start)(context);
    }
    readiness.arrived(Awaited::Role);
    let Some((election, renewed)) = renewed else { return context.run_tasks().await.into() };
    tokio::select! {
        error = context.run_tasks() => error.into(),
        why = election.hold(renewed) => Error::LeadershipLost(why),
    }
}

async fn connect(config: Config) -> Result<Context, Error> {
    // `~/.kube/config` is never a fallback: it may well name a cluster that was not meant.
    let cluster = if std::env::var_os("KUBECONFIG").is_some_and(|path| !path.is_empty()) {
        kube::Config::from_kubeconfig(&KubeConfigOptions::default())
            .await
            .map_err(|error| with_causes(&error))
    } else {
        kube::Config::incluster().map_err(|error| with_causes(&error))
    };
    let client = cluster.and_then(|cluster| client::connect(cluster).map_err(|error| with_causes(&error)));
    let client = client.map_err(Error::NoCluster)?;
    if !client::serves::<Workload>(&client).await? {
        return Err(Error::NoCrds);
    }
    for key in config.idle_keys() {
        tracing::info!(key, "this key of the configuration has no effect");
    }
    // Its jobs would run unqueued. Where the kind is not installed there can be none.
    for MissingFramework { name, api_version, plural } in config.missing_frameworks() {
        let served = client.list_api_group_resources(api_version).await;
        if served.is_ok_and(|list| list.resources.iter().any(|resource| resource.name == *plural)) {
            return Err(Error::MissingFramework(name));
        }
        tracing::warn!(framework = name, "this framework is not built in, so its jobs will not be queued");
    }
    Ok(Context::new(client, config))
}

fn webhooks(context: &Context) -> Router {
    let mut routes = Router::new();
    for hook in AREAS.iter().flat_map(|area| (area.hooks)(context.config())) {
        let (path, hook, context) = (hook.path(), Arc::new(hook), context.clone());
        let handler = move |body: Bytes| async move {
            let reply = review::answer(&hook, context, &body).await;
            reply
                .map(Json)
                .map_err(|error| (StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {error}")))
        };
        routes = routes.route(&path, post(handler));
    }
    routes.layer(DefaultBodyLimit::max(LARGEST_REVIEW))
}

async fn listen(key: &'static str, host: &str, port: u16) -> Result<TcpListener, Error> {
    let listener = if host.is_empty() {
        // The IPv6 wildcard takes IPv4 too, but not every host has IPv6.
        match TcpListener::bind(("::", port)).await {
            Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
                TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await
            }
            listener => listener,
        }
    } else {
        TcpListener::bind((host, port)).await
    };
    listener.map_err(|source| Error::Listen { key, address: format!("{host}:{port}"), source })
}

fn on_signal() -> io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

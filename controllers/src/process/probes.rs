//! `/healthz`, `/readyz` and `/metrics`.

use std::collections::BTreeSet;
use std::future::ready;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::Mutex;

use crate::runtime::Context;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Awaited {
    #[strum(to_string = "the webhook certificate is not in place yet")]
    Certificate,
    #[strum(to_string = "the leader is not known yet")]
    Role,
}

/// Ready means that webhooks can be answered, and that every cache follows the API server.
#[derive(Clone)]
pub struct Readiness {
    context: Context,
    awaited: Arc<Mutex<BTreeSet<Awaited>>>,
}

impl Readiness {
    pub fn new(context: Context) -> Self {
        Self { context, awaited: Arc::new(Mutex::new([Awaited::Certificate, Awaited::Role].into())) }
    }

    pub fn arrived(&self, awaited: Awaited) {
        self.awaited.lock().remove(&awaited);
    }

    fn report(&self) -> (StatusCode, String) {
        let mut problems: Vec<_> = self.awaited.lock().iter().map(Awaited::to_string).collect();
        problems.extend(self.context.unhealthy_caches());
        if problems.is_empty() {
            (StatusCode::OK, "ok".into())
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, problems.join("\n"))
        }
    }
}

pub fn health(readiness: &Readiness) -> Router {
    let readiness = readiness.clone();
    Router::new().route("/healthz", get("ok")).route("/readyz", get(move || ready(readiness.report())))
}

pub fn metrics(context: &Context) -> Router {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let context = context.clone();
    let scrape = move || {
        let mut text = String::new();
        let encoded = prometheus_client::encoding::text::encode(&mut text, &context.metrics());
        ready(
            encoded
                .map(|()| ([(CONTENT_TYPE, OPEN_METRICS)], text))
                .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR),
        )
    };
    Router::new().route("/metrics", get(scrape))
}

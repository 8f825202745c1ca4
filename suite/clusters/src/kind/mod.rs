//! The `kind` provider: three kind clusters, with the controllers as Deployments.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::backend::{Backend, LinkId, Plan, Progress, Stop};
use crate::download::KubernetesVersion;
use crate::error::{Error, Result};
use crate::{Check, ClusterName, Crash, LinkState, LogLine, Profile};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Tools {}

impl Tools {
    /// The image of the scenarios' pods.
    pub(crate) fn workload_image(&self) -> &str {
        match *self {}
    }
}

/// Checks the machine and fetches what is needed. It starts nothing and writes nothing into `plan.dir`.
pub(crate) async fn prepare(_plan: &Plan) -> Result<Tools> {
    Err(Error::new("the kind provider is not available yet"))
}

pub(crate) async fn doctor(_kubernetes: KubernetesVersion) -> Vec<Check> {
    Vec::new()
}

/// Removes the containers of runs whose supervisor is gone (see `RunDir::is_supervised`), and names them.
pub(crate) async fn clean() -> Result<Vec<String>> {
    Ok(Vec::new())
}

pub(crate) enum Kind {}

impl Backend for Kind {
    type Tools = Tools;

    async fn start(_: Arc<Plan>, tools: Tools, _: Progress) -> Result<Self> {
        match tools {}
    }
    async fn remove(_: &str, tools: &Tools) -> Result<()> {
        match *tools {}
    }
    async fn stop_controller(&self, _: ClusterName, _: Stop) -> Result<()> {
        match *self {}
    }
    async fn start_controller(&self, _: ClusterName, _: Profile) -> Result<()> {
        match *self {}
    }
    async fn open_link(&self, _: LinkId, _: ClusterName) -> Result<String> {
        match *self {}
    }
    async fn set_link(&self, _: LinkId, _: LinkState) -> Result<()> {
        match *self {}
    }
    async fn close_link(&self, _: LinkId) -> Result<()> {
        match *self {}
    }
    async fn logs(&self, _: SystemTime, _: &str) -> Result<Vec<LogLine>> {
        match *self {}
    }
    async fn crashes(&self) -> Result<Vec<Crash>> {
        match *self {}
    }
    async fn control_plane_failure(&self) -> Crash {
        match *self {}
    }
}

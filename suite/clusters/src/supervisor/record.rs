//! What a folder says about the clusters that were started in it.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Tools;
use crate::backend::Plan;
use crate::download::KubernetesVersion;
use crate::error::{Context, Error, Result};
use crate::run_dir::RunDir;
use crate::{Description, Provider, job_kinds};

/// Covers the record, the folder's layout and the supervisor's protocol.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    format_version: u32,
    pub id: String,
    pub kubernetes: KubernetesVersion,
    pub implementation: Description,
    pub tools: Tools,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format_version: u32,
}

impl Record {
    pub(crate) fn new(plan: &Plan, tools: Tools) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            id: plan.id.clone(),
            kubernetes: plan.kubernetes,
            implementation: plan.implementation.description.clone(),
            tools,
        }
    }

    pub(crate) fn provider(&self) -> Provider {
        match self.tools {
            Tools::Local(_) => Provider::Local,
            Tools::Kind(_) => Provider::Kind,
        }
    }

    fn path(dir: &RunDir) -> PathBuf {
        dir.state().join("clusters.json")
    }

    pub(crate) fn write(&self, dir: &RunDir) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).context(|| "cannot describe the clusters")?;
        RunDir::replace(&Self::path(dir), json)
    }

    /// `None` if the suite has started no clusters there.
    pub(crate) fn read(dir: &RunDir) -> Result<Option<Self>> {
        let path = Self::path(dir);
        let unreadable = || format!("cannot read {}", path.display());
        let bytes = match std::fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            bytes => bytes.context(unreadable)?,
        };
        let Header { format_version } = serde_json::from_slice(&bytes).context(unreadable)?;
        if format_version != FORMAT_VERSION {
            let dir = dir.path().display();
            return Err(Error::new(format!(
                "{dir} has format {format_version}, and this suite reads {FORMAT_VERSION}"
            ))
            .with_help("use the batch-conformance that started those clusters, or delete the folder"));
        }
        let mut record: Self = serde_json::from_slice(&bytes).context(unreadable)?;
        // A suite that knew no kind files has written none.
        if record.implementation.kinds.is_empty() {
            record.implementation.kinds = job_kinds::of_features(&record.implementation.features);
        }
        Ok(Some(record))
    }
}

//! What a folder says about the clusters that were started in it.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::protocol::AllTools;
use crate::backend::Plan;
use crate::download::KubernetesVersion;
use crate::error::{Context, Error, Result};
use crate::run_dir::RunDir;
use crate::{ClusterName, Description, Provider, job_kinds, kind, local};

/// Covers the record, the folder's layout and the supervisor's protocol.
const FORMAT_VERSION: u32 = 1;

/// Its version, implementation and tools are the manager's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    format_version: u32,
    pub id: String,
    pub kubernetes: KubernetesVersion,
    pub implementation: Description,
    pub tools: Tools,
    /// Whether the supervisor, which may be an earlier release, knows `Request::CheckHealth`.
    #[serde(default)]
    pub checks_health: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_proxy: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Tools {
    Local(local::Tools),
    Kind(kind::Tools),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format_version: u32,
}

impl Record {
    pub(crate) fn new(plan: &Plan, tools: &AllTools) -> Self {
        let manager = &plan.specs[ClusterName::Manager];
        Self {
            format_version: FORMAT_VERSION,
            id: plan.id.clone(),
            kubernetes: manager.kubernetes,
            implementation: plan.description(),
            tools: match tools {
                AllTools::Local(tools) => Tools::Local(tools[ClusterName::Manager].clone()),
                AllTools::Kind(tools) => Tools::Kind(tools[ClusterName::Manager].clone()),
            },
            checks_health: true,
            has_proxy: plan.has_proxy,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_folder_opens_whole() {
        let dir = RunDir::at(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released/up"));
        let released: serde_json::Value =
            serde_json::from_slice(&std::fs::read(Record::path(&dir)).unwrap()).unwrap();

        let record = Record::read(&dir).unwrap().unwrap();

        let kinds: Vec<_> = record.implementation.kinds.iter().map(|kind| kind.name.as_str()).collect();
        assert_eq!(kinds, ["job", "job_set", "mpi_job"]);
        assert!(!record.checks_health);
        let mut read = serde_json::json!(record);
        read.as_object_mut().unwrap().remove("checksHealth");
        read["implementation"].as_object_mut().unwrap().remove("kinds");
        assert_eq!(sorted(read), sorted(released));
    }

    /// Features and profiles are sets.
    fn sorted(mut record: serde_json::Value) -> serde_json::Value {
        for key in ["features", "profiles"] {
            record["implementation"][key].as_array_mut().unwrap().sort_by_key(ToString::to_string);
        }
        record
    }
}

//! `kueue@VERSION`: the built-in file for upstream, pointed at one release.

use std::path::Path;

use semver::Version;
use serde::Deserialize;
use serde_json::{Value, json};

use super::embedded;
use crate::KnownFailure;
use crate::error::{Context, Error, Help, Result};

pub(crate) const NAME: &str = "kueue";
const RELEASES: &str = "implementations/kueue-releases.yaml";

/// What holds from one release until the next entry.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Series {
    since: Version,
    job_set: Version,
    /// Features and kinds.
    #[serde(default)]
    without: Vec<String>,
    #[serde(default)]
    known_failures: Vec<KnownFailure>,
}

pub(super) struct Release {
    version: Version,
    series: Series,
}

impl Release {
    /// The release that an `--implementation` names. A file of that very name is still a file.
    pub(super) fn named_by(argument: &Path) -> Result<Option<Self>> {
        let version = argument.to_str().and_then(|text| text.strip_prefix(NAME)?.strip_prefix('@'));
        version.filter(|_| !argument.exists()).map(Self::of).transpose()
    }

    fn of(written: &str) -> Result<Self> {
        let version = Version::parse(written.trim_start_matches('v'))
            .context(|| format!("`{written}` is not a version of Kueue"))
            .help(|| format!("write all three numbers, as in {NAME}@v0.19.2"))?;
        let all: Vec<Series> = embedded::read(Path::new(RELEASES), yaml::MIB)?.document()?.parse()?;
        let oldest = all.last().map(|series| series.since.to_string()).unwrap_or_default();
        // A release candidate belongs to the release that it leads to.
        let reached = Version::new(version.major, version.minor, version.patch);
        let series = all.into_iter().find(|series| series.since <= reached).ok_or_else(|| {
            Error::new(format!(
                "Kueue v{version} does not serve kueue.x-k8s.io/v1beta2, which the suite speaks"
            ))
            .with_help(format!("judge v{oldest} or a later release"))
        })?;
        Ok(Self { version, series })
    }

    /// Changes the file for upstream. A controller with neither a binary nor an image runs what its manifests name.
    pub(super) fn adapt(&self, file: &mut Value) {
        let Series { job_set, without, known_failures, .. } = &self.series;
        file["name"] = NAME.into();
        file["version"] = format!("v{}, JobSet v{job_set}", self.version).into();
        for controller in file["controllers"].as_array_mut().into_iter().flatten() {
            let project = controller["name"].as_str().unwrap_or_default();
            let version = if project == NAME { &self.version } else { job_set };
            let url = format!(
                "https://github.com/kubernetes-sigs/{project}/releases/download/v{version}/manifests.yaml"
            );
            json_patch::merge(controller, &json!({"manifests": [url], "binary": null, "image": null}));
        }
        for key in ["features", "kinds"] {
            if let Some(claims) = file[key].as_array_mut() {
                claims.retain(|claim| without.iter().all(|lacking| claim != lacking));
            }
        }
        if let Some(known) = file["knownFailures"].as_array_mut() {
            known.extend(known_failures.iter().map(|it| json!(it)));
        }
    }
}

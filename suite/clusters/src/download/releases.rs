//! Programs from their own projects' releases, each checked against the SHA-256 that is published beside it.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use flate2::bufread::GzDecoder;

use super::cache::{Cache, Entry, Staging, blocking};
use super::catalogue::{KIND_VERSION, KubernetesVersion, Tool};
use super::web;
use crate::error::{Error, Help, Result};

/// The one that kubeadm 1.36 installs.
const ETCD_VERSION: &str = "3.6.8";
const CHECKSUMS_LIMIT: u64 = 1 << 20;

pub(super) struct Download {
    pub entry: Entry,
    /// The address of the release's files.
    folder: String,
    file: String,
    checksums: String,
    /// Where the program is in the file, if that is an archive.
    folder_in_archive: Option<String>,
}

impl Download {
    /// `architecture` is as Go names it.
    pub(super) fn of(tool: Tool, kubernetes: KubernetesVersion, architecture: &str) -> Self {
        let entry = |version: &dyn std::fmt::Display| Entry {
            name: format!("{tool}-v{version}-linux-{architecture}"),
            programs: vec![tool.to_string()],
        };
        match tool {
            Tool::Etcd => {
                let entry = entry(&ETCD_VERSION);
                Self {
                    folder: format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}"),
                    file: format!("{}.tar.gz", entry.name),
                    checksums: "SHA256SUMS".to_owned(),
                    folder_in_archive: Some(entry.name.clone()),
                    entry,
                }
            }
            Tool::Kind => Self {
                entry: entry(&KIND_VERSION),
                folder: format!("https://github.com/kubernetes-sigs/kind/releases/download/v{KIND_VERSION}"),
                file: format!("kind-linux-{architecture}"),
                checksums: format!("kind-linux-{architecture}.sha256sum"),
                folder_in_archive: None,
            },
            _ => Self {
                entry: entry(&kubernetes),
                folder: format!("https://dl.k8s.io/release/v{kubernetes}/bin/linux/{architecture}"),
                file: tool.to_string(),
                checksums: format!("{tool}.sha256"),
                folder_in_archive: None,
            },
        }
    }

    /// The folder of the program in the cache.
    pub(super) async fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        cache.fill(&self.entry, async |staging| self.obtain(staging).await.help(web::help)).await
    }

    async fn obtain(&self, staging: Staging) -> Result<()> {
        let url = |file| web::mirrored(&format!("{}/{file}", self.folder));
        let list = web::read(url(&self.checksums)?, &self.checksums, CHECKSUMS_LIMIT).await?;
        let list = String::from_utf8_lossy(&list);
        let expected = checksum_of(&self.file, &list)
            .ok_or_else(|| Error::new(format!("{} has no checksum of {}", self.checksums, self.file)))?;
        web::save(url(&self.file)?, &self.entry.name, &staging.archive()).await?;
        staging.verify(&self.file, expected).await?;

        let (programs, folder) = (self.entry.programs.clone(), self.folder_in_archive.clone());
        blocking(format!("cannot unpack {}", self.file), move || {
            let file = BufReader::new(File::open(staging.archive())?);
            match folder {
                Some(folder) => staging.add_from_tar(GzDecoder::new(file), &folder, &programs),
                None => staging.add_program(&programs[0], file),
            }
        })
        .await
    }
}

/// Reads the output of `sha256sum`, or a checksum that stands alone.
fn checksum_of<'a>(file: &str, list: &'a str) -> Option<&'a str> {
    list.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let checksum = words.next().filter(|word| word.len() == 64)?;
        words.next().is_none_or(|name| name == file).then_some(checksum)
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Tool::ApiServer, "https://dl.k8s.io/release/v1.36.2/bin/linux/arm64/kube-apiserver")]
    #[case(
        Tool::Etcd,
        "https://github.com/etcd-io/etcd/releases/download/v3.6.8/etcd-v3.6.8-linux-arm64.tar.gz"
    )]
    #[case(Tool::Kind, "https://github.com/kubernetes-sigs/kind/releases/download/v0.31.0/kind-linux-arm64")]
    fn each_tool_has_an_address_for_arm64(#[case] tool: Tool, #[case] expected: &str) {
        let Download { folder, file, .. } = Download::of(tool, KubernetesVersion::V1_36, "arm64");
        assert_eq!(format!("{folder}/{file}"), expected);
    }
}

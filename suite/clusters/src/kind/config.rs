//! The files of `kind-config/`, which the binary carries.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::ClusterName;
use crate::error::{Context, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../kind-config");

const MANAGER: &str = include_str!("../../../../kind-config/manager.yaml");
const WORKER: &str = include_str!("../../../../kind-config/worker.yaml");
const SMALL_HOST: &str = include_str!("../../../../kind-config/small-host.yaml");
const OFFLINE: &str = include_str!("../../../../kind-config/offline-node/cluster.yaml");

pub(super) const LINK_SCRIPT: &str = include_str!("../../../../kind-config/link.sh");
pub(super) const WATCH_SCRIPT: &str = include_str!("../../../../kind-config/watch-control-plane.sh");

/// Paths within an extracted copy.
pub(super) const BUILD_SCRIPT: &str = "offline-node/build.sh";
pub(super) const SHIM_FOLDER: &str = "offline-node/shim";

/// Writes a copy of `kind-config/` into `folder`.
pub(super) fn extract(folder: &Path) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(folder)?;
        FILES.extract(folder)?;
        std::fs::set_permissions(folder.join(SHIM_FOLDER).join("docker"), Permissions::from_mode(0o755))
    };
    write().context(|| format!("cannot write kind's configuration to {}", folder.display()))
}

/// What `kind create cluster` is given, with `extracted` the folder that [`extract`] wrote.
pub(super) fn cluster(name: ClusterName, offline: bool, extracted: &Path) -> Result<Value> {
    let role = if name == ClusterName::Manager { MANAGER } else { WORKER };
    let mut config = json!({});
    for layer in [role, SMALL_HOST].into_iter().chain(offline.then_some(OFFLINE)) {
        add(&mut config, serde_yaml::from_str(layer).context(|| "a file of kind-config is not YAML")?);
    }
    let patches = extracted.join("patches");
    config["nodes"][0]["extraMounts"] = json!([{ "hostPath": patches.to_string_lossy(), "containerPath": "/kind/patches", "readOnly": true }]);
    Ok(config)
}

/// Merges maps and joins lists.
fn add(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            for (key, value) in layer {
                add(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(layer)) => base.extend(layer),
        (base, layer) => *base = layer,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::command::Command;
    use super::*;

    #[rstest]
    fn every_node_keeps_its_labels_and_the_patches_of_each_layer(
        #[values(ClusterName::Manager, ClusterName::Worker1)] name: ClusterName,
        #[values(false, true)] offline: bool,
    ) -> Result<()> {
        let config = cluster(name, offline, Path::new("/a folder"))?;

        let labels = json!({ "batch-conformance/pool": "a", "batch-conformance/zone": "a", "batch-conformance/tier": "a" });
        assert_eq!(config["nodes"][0]["labels"], labels);
        assert_eq!(config["nodes"][0]["extraMounts"][0]["hostPath"], "/a folder/patches");
        let patches = config["kubeadmConfigPatches"].to_string();
        assert!(patches.contains("maxPods: 250") && patches.contains("leader-elect"));
        assert_eq!(patches.contains("imageRepository: localhost"), offline);
        Ok(())
    }

    #[rstest]
    #[case::run(
        "run --name n --privileged --device /dev/fuse image",
        "run --cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add SYS_PTRACE --name n image"
    )]
    #[case::exec("exec --privileged n cat /kind/version", "exec n cat /kind/version")]
    #[case::anything_else("ps -a", "ps -a")]
    #[tokio::test]
    async fn the_shim_passes_on_no_privilege_and_no_device(
        #[case] asked: &str,
        #[case] passed: &str,
    ) -> Result<()> {
        let shim =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../kind-config").join(SHIM_FOLDER).join("docker");

        let output =
            Command::new(&shim, &[]).args(asked.split(' ')).env("REAL_DOCKER", "echo").output().await?;

        assert_eq!(output, passed);
        Ok(())
    }
}

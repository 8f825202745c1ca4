//! The options of the command that runs a scenario again.

use std::path::Path;

use super::args::SessionArgs;

/// The options that decide what is judged, as a shell takes them.
pub(super) fn rerun_options(args: &SessionArgs, upgrade_from: Option<&Path>) -> String {
    let path = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let options = [
        ("provider", args.clusters.provider.map(|provider| provider.to_string())),
        ("implementation", path(&args.clusters.implementation)),
        ("dir", path(&args.dir)),
        ("worker-implementation", path(&args.clusters.worker_implementation)),
        ("upgrade-from", upgrade_from.map(|old| old.display().to_string())),
        ("kubeconfig", path(&args.clusters.kubeconfig)),
        ("context", args.clusters.context.clone()),
        ("kubernetes-version", args.clusters.kubernetes_version.clone()),
        ("workload-image", args.clusters.workload_image.clone()),
    ];
    let labels =
        args.namespace_label.iter().map(|(key, value)| ("namespace-label", Some(format!("{key}={value}"))));
    let kinds =
        args.clusters.kinds.kind_file.iter().map(|file| ("kind-file", Some(file.display().to_string())));
    let workers = args.clusters.worker_context.iter().map(|name| ("worker-context", Some(name.clone())));
    let given = options
        .into_iter()
        .chain(workers)
        .chain(kinds)
        .chain(labels)
        .filter_map(|(name, value)| Some((name, value?)));
    let mut words: Vec<_> = given.map(|(name, value)| format!(" --{name} {}", shell_word(&value))).collect();
    words.extend((args.dir.is_none() && args.clusters.kubeconfig.is_none()).then(|| " --keep".to_owned()));
    words.concat()
}

/// An argument cannot hold the NUL that alone has no quoting.
pub(super) fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

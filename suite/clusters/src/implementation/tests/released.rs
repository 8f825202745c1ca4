//! The implementation files of the first release still mean what they meant.

use super::*;

/// Loads the file beside small manifests under the names that it gives.
fn load(name: &str) -> Implementation {
    let folder = tempfile::tempdir().unwrap();
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released/implementations");
    let path = folder.path().join("implementations").join(name);
    fs::create_dir(folder.path().join("implementations")).unwrap();
    fs::copy(released.join(name), &path).unwrap();
    let omitted = "\
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: visibility}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workloads.kueue.x-k8s.io}
spec: {group: kueue.x-k8s.io, versions: [{name: v1beta1}]}
";
    for manifest in ["crds.yaml", "rbac.yaml", "webhooks.yaml", "deployment.yaml"] {
        fs::write(folder.path().join(manifest), omitted).unwrap();
    }
    let lookup = |name: &str| match name.rsplit('_').next() {
        Some("BIN") => Some("/bin/sh".to_owned()),
        Some("MANIFESTS") => Some("../crds.yaml".to_owned()),
        _ => None,
    };
    load_with(Some(&path), &[], Provider::Local, &lookup).unwrap()
}

#[rstest]
#[case::ours("batch-controllers.yaml", 0)]
#[case::upstream("upstream.yaml", 15)]
fn a_released_file_opens_whole(#[case] name: &str, #[case] known_failures: usize) {
    let implementation = load(name);

    let description = &implementation.description;
    assert_eq!((description.features.len(), description.profiles.len()), (7, 7));
    assert_eq!(description.known_failures.len(), known_failures);
    let kinds: Vec<_> = description.kinds.iter().map(|kind| kind.name.as_str()).collect();
    assert_eq!(kinds, ["job", "job_set", "mpi_job"]);
    let queueing = &implementation.controllers[implementation.queueing()];
    assert!(queueing.objects.iter().any(|object| object.name() == "mpijobs.kubeflow.org"));
    assert_eq!(
        queueing.launches[&Profile::DEFAULT].filled(&[]).config["integrations"],
        json!({"frameworks": ["batch/job", "kubeflow.org/mpijob", "jobset.x-k8s.io/jobset", "pod"]})
    );
}

//! How the claimed kinds reach the configuration and the manifests.

use super::*;

pub(super) const HOOKS: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hooks}
webhooks:
  - clientConfig: {service: {path: /mutate}}
    rules: [{apiGroups: [kubeflow.org], apiVersions: ['*'], resources: [tfjobs], operations: [CREATE]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: real}
spec: {group: kubeflow.org, names: {kind: TFJob}}
";

fn invented() -> KindFile {
    let (name, api_version, kind) = ("bake".into(), "example.com/v2".into(), "Bakery".into());
    let sample = json!({"text": "$(CERT_DIR) $(FRAMEWORKS)"});
    KindFile { name, api_version, kind, framework: None, sample, ..kind_file::shipped()[3].clone() }
}

fn load(kinds: &str, given: &[KindFile]) -> Implementation {
    let lists = "{own: [], a: [pod, $(FRAMEWORKS)], b: [$(EXTERNAL_FRAMEWORKS)], c: [$(KIND_FILES)]}";
    let text = FILE
        .replace("{multiKueue: {origin: home, gcInterval: 1s}}", lists)
        .replace("[manifests.yaml]", "[hooks.yaml]\n    kindWebhooks: [/mutate]");
    load_with_kinds(&format!("{text}{kinds}\n"), given, Provider::Local).unwrap()
}

fn objects<'a>(implementation: &'a Implementation, kind: &str) -> Vec<&'a Object> {
    implementation.controllers[0].objects.iter().filter(|object| object.kind() == kind).collect()
}

#[rstest]
#[case::from_the_features("", &[], &["job"])]
#[case::in_the_shipped_order("kinds: [ray_job, job, tf_job]", &[], &["job", "tf_job", "ray_job"])]
#[case::given("", &[invented()], &["job", "bake"])]
#[case::replaced("", &[invented(), kind_file::shipped()[4].clone()], &["job", "tf_job", "bake"])]
fn kinds_are_claimed(#[case] kinds: &str, #[case] given: &[KindFile], #[case] expected: &[&str]) {
    let claimed = load(kinds, given).description.kinds;

    assert_eq!(claimed.iter().map(|kind| kind.name.as_str()).collect::<Vec<_>>(), expected);
}

#[rstest]
#[case::none_given(&[], json!({"own": [], "a": ["pod", "batch/job"]}))]
#[case::shipped_framework(
    &[kind_file::shipped()[4].clone()],
    json!({"own": [], "a": ["pod", "batch/job", "kubeflow.org/tfjob"]})
)]
#[case::given(
    &[invented()],
    json!({"own": [], "a": ["pod", "batch/job"], "b": ["Bakery.v2.example.com"], "c": [invented()]})
)]
fn kinds_are_spliced_into_the_lists_of_the_configuration(
    #[case] given: &[KindFile],
    #[case] expected: Value,
) {
    let implementation = load("", given);
    let launch = &implementation.controllers[0].launches[&Profile::DEFAULT];

    let mut config = launch.filled(&[(Placeholder::CertDir, "/certs".into())]).config;

    config.as_object_mut().unwrap().remove("webhook");
    assert_eq!(config, expected);
}

#[test]
fn a_crd_is_added_only_where_the_manifests_have_none() {
    let further = "minimalCrds: [{group: example.com, version: v1, kind: Oven, scope: Cluster}]";
    let implementation = load(&format!("kinds: [job, tf_job, train_job]\n{further}"), &[invented()]);

    let crds = objects(&implementation, "CustomResourceDefinition");

    let (jobs, runtimes) = ("trainjobs.trainer.kubeflow.org", "trainingruntimes.trainer.kubeflow.org");
    let names: Vec<_> = crds.iter().map(|crd| crd.name()).collect();
    assert_eq!(names, ["real", jobs, "bakeries.example.com", runtimes, "ovens.example.com"]);
    assert_eq!(crds[4].0["spec"]["scope"], "Cluster");
}

#[test]
fn only_a_kind_that_no_webhook_covers_gets_a_rule_and_rights() {
    let implementation = load("kinds: [job, tf_job]", &[invented()]);

    let rules = &objects(&implementation, "MutatingWebhookConfiguration")[0].0["webhooks"][0]["rules"];
    let rights = objects(&implementation, "ClusterRole")[0].0["rules"].as_array().unwrap();

    let added = json!({"apiGroups": ["example.com"], "apiVersions": ["v2"], "resources": ["bakeries"], "operations": ["CREATE"]});
    assert_eq!(rules.as_array().unwrap()[1..], [added]);
    let resources: Vec<_> = rights.iter().map(|rule| rule["resources"][0].as_str().unwrap()).collect();
    assert_eq!(resources, ["bakeries", "bakeries/status", "bakeries/finalizers"]);
}

use std::fs;
use std::path::Path;

use kind_file::KindFile;
use rstest::rstest;
use serde_json::{Value, json};

use super::resolve::{Choice, Resolver};
use super::variables::Lookup;
use super::*;
use crate::Provider;
use crate::error::Result;

mod kinds;
mod released;

const FILE: &str = "\
formatVersion: 1
name: mine
features: [Queueing]
controllers:
  - name: queueing
    serviceAccount: system/queueing
    manifests: [manifests.yaml]
    binary: ${BIN}
    args: [--config=$(CONFIG_FILE)]
    config: {multiKueue: {origin: home, gcInterval: 1s}}
    local:
      config: {webhook: {port: $(WEBHOOK_PORT), certDir: $(CERT_DIR)}}
profiles:
  CustomOrigin: {args: [-v], config: {multiKueue: {origin: east}}}
";

const MANIFESTS: &str = "\
{apiVersion: apps/v1, kind: Deployment, metadata: {name: queueing}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: hooks}}
  - {apiVersion: v1, kind: Service, metadata: {name: metrics}}
";

fn load_with(
    choice: Choice,
    given: &[KindFile],
    provider: Provider,
    lookup: Lookup,
) -> Result<Implementation> {
    Resolver::open(choice, given, provider, lookup)?.resolve()
}

fn load_text(text: &str, provider: Provider) -> Result<Implementation> {
    load_with_kinds(text, &[], provider)
}

fn load_with_kinds(text: &str, given: &[KindFile], provider: Provider) -> Result<Implementation> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mine.yaml"), text).unwrap();
    fs::write(folder.path().join("manifests.yaml"), MANIFESTS).unwrap();
    fs::write(folder.path().join("hooks.yaml"), kinds::HOOKS).unwrap();
    fs::write(folder.path().join("values.yaml"), "# for Helm\nreplicas: 2\n").unwrap();
    load_with(Some(&folder.path().join("mine.yaml")), given, provider, &|name| {
        (name == "BIN").then(|| "/bin/sh".into())
    })
}

#[test]
fn a_profile_is_laid_over_the_provider_and_the_common_part() {
    let implementation = load_text(FILE, Provider::Local).unwrap();
    let values =
        [(Placeholder::ConfigFile, "/c"), (Placeholder::WebhookPort, "9443"), (Placeholder::CertDir, "/a b")];

    let launch = &implementation.controllers[0].launches[&"CustomOrigin".parse().unwrap()];
    let launch = launch.filled(&values.map(|(name, value)| (name, value.to_owned())));

    assert_eq!(launch.args, ["--config=/c", "-v"]);
    assert_eq!(
        launch.config,
        json!({"multiKueue": {"origin": "east", "gcInterval": "1s"}, "webhook": {"port": 9443, "certDir": "/a b"}})
    );
    assert_eq!(implementation.description.settings.controller_user, "system:serviceaccount:system:queueing");
}

#[rstest]
#[case::nothing("[]", &["queueing", "hooks", "metrics"])]
#[case::a_kind("[Service]", &["queueing"])]
#[case::one_object("[Service/metrics]", &["queueing", "hooks"])]
fn objects_can_be_omitted(#[case] omit: &str, #[case] kept: &[&str]) {
    let text = FILE.replace("    binary:", &format!("    omit: {omit}\n    binary:"));

    let implementation = load_text(&text, Provider::Local).unwrap();

    assert_eq!(implementation.controllers[0].objects.iter().map(Object::name).collect::<Vec<_>>(), kept);
}

#[rstest]
#[case::unknown_key(
    "    binary:",
    "    binery:",
    "mine.yaml:8:5: controllers[0].binery: unknown field `binery`"
)]
#[case::wrong_type(
    "[manifests.yaml]",
    "manifests.yaml",
    "mine.yaml:7:5: controllers[0].manifests: invalid type"
)]
#[case::missing_key(
    "    serviceAccount: system/queueing\n",
    "",
    "mine.yaml:5:5: controllers[0]: missing field"
)]
#[case::unknown_feature("[Queueing]", "[Queuing]", "mine.yaml:3:12: features[0]: unknown feature `Queuing`")]
#[case::feature_without_its_base(
    "[Queueing]",
    "[MultiKueue]",
    "mine.yaml:3:1: features: MultiKueue needs Queueing"
)]
#[case::unknown_profile("CustomOrigin", "East", "mine.yaml:14:3: profiles.East: unknown profile `East`")]
#[case::newer_format(
    "Version: 1",
    "Version: 2\nnewKey: x",
    "mine.yaml:1:1: formatVersion: this suite reads version 1"
)]
#[case::unset_variable(
    "${BIN}",
    "${OTHER}",
    "mine.yaml:8:5: controllers[0].binary: the variable OTHER is not set"
)]
#[case::missing_binary("${BIN}", "/no/such", "mine.yaml:8:5: controllers[0].binary: /no/such does not exist")]
#[case::not_executable("${BIN}", "./values.yaml", "values.yaml is not an executable file")]
#[case::missing_manifest("[manifests.yaml]", "[other.yaml]", "mine.yaml:7:17 names this file")]
#[case::not_a_manifest("[manifests.yaml]", "[values.yaml]", "values.yaml:2:1: not a Kubernetes object")]
#[case::omits_nothing(
    "    binary:",
    "    omit: [Servise]\n    binary:",
    "mine.yaml:8:12: controllers[0].omit[0]"
)]
#[case::missing_required_file(
    "profiles:",
    "requiredFiles: [/no/such]\nprofiles:",
    "mine.yaml:13:17: requiredFiles[0]"
)]
#[case::config_not_passed_on("--config=$(CONFIG_FILE)", "-q", "nothing passes its `config` on")]
#[case::bad_duration(
    "profiles:",
    "settings: {gcInterval: soon}\nprofiles:",
    "mine.yaml:13:12: settings.gcInterval"
)]
#[case::excuses_all(
    "profiles:",
    "knownFailures: [{matches: '', reason: x}]\nprofiles:",
    "excuse every failure"
)]
#[case::hides_all(
    "profiles:",
    "knownRaces: [{kind: Pod, field: '', reason: x}]\nprofiles:",
    "knownRaces[0].field: is empty"
)]
#[case::unknown_kind(
    "profiles:",
    "kinds: [job, torch]\nprofiles:",
    "mine.yaml:13:14: kinds[1]: unknown kind `torch`"
)]
#[case::feature_without_its_kind("profiles:", "kinds: [tf_job]\nprofiles:", "Queueing needs the kind `job`")]
#[case::kind_without_its_feature("profiles:", "kinds: [job, job_set]\nprofiles:", "needs the feature JobSet")]
#[case::no_such_webhook("    binary:", "    kindWebhooks: [/x]\n    binary:", "no webhook has the path /x")]
#[case::list_in_a_string("home", "$(FRAMEWORKS)", "$(FRAMEWORKS) stands for several values")]
#[case::two_documents("profiles:", "---\nprofiles:", "mine.yaml:14:1: a second document")]
fn a_mistake_is_named_with_its_line(#[case] good: &str, #[case] bad: &str, #[case] expected: &str) {
    let error = load_text(&FILE.replace(good, bad), Provider::Local).unwrap_err().in_one_line();

    assert!(error.contains(expected), "{error}");
}

#[rstest]
#[case::local(Provider::Local, false)]
#[case::kind_with_an_image(Provider::Kind, true)]
#[case::existing(Provider::Existing, true)]
fn a_variable_is_needed_only_by_a_provider_that_uses_it(#[case] provider: Provider, #[case] loads: bool) {
    let text = FILE.replace("${BIN}", "${UNSET}\n    image: mine:1");

    assert_eq!(load_text(&text, provider).is_ok(), loads);
}

#[rstest]
#[case::ours("batch-controllers.yaml")]
#[case::upstream("upstream.yaml")]
fn the_shipped_files_are_valid(#[case] name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../manifests/implementations").join(name);

    let implementation = load_with(Some(&path), &[], Provider::Existing, &|_| None).unwrap();

    assert_eq!(implementation.description.settings.namespace, "kueue-system");
}

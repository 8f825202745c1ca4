use std::path::{Path, PathBuf};

use rstest::rstest;
use yaml::{File, MIB};

use super::*;

fn shipped_path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../manifests/kinds").join(file)
}

#[test]
fn every_file_in_the_folder_is_shipped_under_its_name() {
    let files = std::fs::read_dir(shipped_path("")).unwrap().map(|it| it.unwrap().path());
    let count = files.filter(|it| it.extension().is_some_and(|it| it == "yaml")).count();
    let paths: Vec<_> = shipped().iter().map(|it| shipped_path(&format!("{}.yaml", it.name))).collect();

    assert_eq!(read_all(&paths).unwrap(), shipped());
    assert_eq!(count, shipped().len());
}

#[test]
fn a_kind_file_survives_being_written_as_json() {
    for kind in shipped() {
        assert_eq!(KindFile::from_value(&serde_json::to_value(kind).unwrap()).as_ref(), Ok(kind));
    }
}

#[test]
fn the_committed_schema_is_current() {
    let path = shipped_path("kind-file.schema.json");
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let schema = serde_json::to_string_pretty(&generator.into_root_schema_for::<KindFile>()).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }

    assert!(std::fs::read_to_string(path).unwrap() == schema, "run this test with UPDATE_SCHEMA=1");
}

#[rstest]
#[case::usual(None, "pytorchjobs")]
#[case::given(Some("torches"), "torches")]
fn the_resource_has_its_plural(#[case] plural: Option<&str>, #[case] expected: &str) {
    let kind = KindFile { plural: plural.map(Into::into), ..shipped()[3].clone() };

    assert_eq!(kind.resource().plural, expected);
}

/// Each case spoils a shipped file with one replacement. `line` is part of the line that the error must point at.
#[rstest]
#[case::unknown_key("pytorch_job", "managedBy:", "managedby:", "managedby:", "unknown field `managedby`")]
#[case::unknown_inner_key("ray_job", "nameFrom:", "nameField:", "nameField:", "unknown field `nameField`")]
#[case::later_format(
    "job",
    "formatVersion: 1",
    "formatVersion: 2\nnew: 1",
    "formatVersion",
    "version 1, not 2"
)]
#[case::bad_name("job", "name: job", "name: My-Job", "My-Job", "cannot be part of a scenario's id")]
#[case::reserved_name("job", "name: job", "name: pod", "name: pod", "a case of the suite's own")]
#[case::bad_group("job", "batch/v1", "batch/v1/x", "apiVersion", "not a group and a version")]
#[case::bad_plural("job", "kind: Job", "kind: Job\nplural: Jobs", "plural", "not the name of a resource")]
#[case::dotted_pointer("job", "/spec/suspend", "spec.suspend", "spec.suspend", "not a JSON Pointer")]
#[case::bad_pointer_in_a_list("ray_job", "/numOfHosts]", "numOfHosts]", "numOfHosts]", "not a JSON Pointer")]
#[case::no_parent(
    "job",
    "/spec/suspend",
    "/spec/policy/suspend",
    "/spec/policy",
    "sample.spec has no `policy`"
)]
#[case::suspend_is_no_boolean("job", "/spec/suspend", "/spec/template", "suspend:", "is not a boolean")]
#[case::no_template("pytorch_job", "Worker/template", "Wroker/template", "Wroker", "only `Master`, `Worker`")]
#[case::no_count("job", "/spec/parallelism", "/spec/replicas", "/spec/replicas", "leads nowhere")]
#[case::not_a_template(
    "job",
    "template: /spec/template",
    "template: /spec",
    "template: /spec",
    "not a pod template"
)]
#[case::ill_typed_template(
    "job",
    "restartPolicy: Never",
    "restartPolicy: [1]",
    "restartPolicy",
    "invalid type"
)]
#[case::two_pods("job", "parallelism: 1", "parallelism: 2", "parallelism: 2", "one Pod in each pod set")]
#[case::same_name("pytorch_job", "name: worker", "name: 'master'", "'master'", "two pod sets are called")]
#[case::same_name_in_a_list(
    "ray_job",
    "groupName: workers",
    "groupName: Head",
    "Head",
    "two pod sets are called"
)]
#[case::same_template("pytorch_job", "Worker/template", "Master/template #2", "#2", "an earlier pod set")]
#[case::upper_case_name("pytorch_job", "name: worker", "name: Worker", "name: Worker", "cannot be the name")]
#[case::name_and_list("job_set", "nameFrom: /name", "name: x", "forEach", "what this pod set is called")]
#[case::no_companion(
    "train_job",
    "companion: TrainingRuntime",
    "companion: X",
    "companion: X",
    "no companion is"
)]
#[case::shared_companion(
    "train_job",
    "metadata: { name: $job }",
    "metadata: { name: x }",
    "name: x",
    "`$job`"
)]
#[case::two_tests_in_one(
    "job",
    "condition: Failed",
    "condition: Failed, in: [x]",
    "in: [x]",
    "a test is one of"
)]
#[case::test_outside_status("job", "/status/active", "/active", "/active", "not in the job's status")]
#[case::active_from_birth(
    "ray_job",
    "notIn: [\"\", Suspended]",
    "notIn: [Suspended]",
    "when",
    "no status yet"
)]
#[case::own_test_unmet(
    "ray_cluster",
    "in: [ready]",
    "in: [Ready]",
    "state: ready",
    "does not meet `running.when`"
)]
#[case::other_test_met(
    "ray_cluster",
    "in: [ready]",
    "in: [ready, suspended]",
    "state: suspended",
    "meets `running"
)]
#[case::left_over(
    "ray_cluster",
    "state: suspended",
    "reason: x",
    "reason: x",
    "after `running`, this status meets"
)]
#[case::nothing_to_write("job", "batch/v1", "example.com/v1", "status:", "suspended.write: it is missing")]
#[case::no_message("ray_job", "/status/message", "/status/text", "/status/text", "leads to no string")]
fn a_wrong_file_is_refused_at_its_line_with_a_remedy(
    #[case] name: &str,
    #[case] from: &str,
    #[case] to: &str,
    #[case] line: &str,
    #[case] message: &str,
) {
    let text = std::fs::read_to_string(shipped_path(&format!("{name}.yaml"))).unwrap().replacen(from, to, 1);
    let document = File::new("kind.yaml", text.as_bytes(), MIB).unwrap().document().unwrap();

    let error = KindFile::from_document(&document).unwrap_err();

    let number = usize::try_from(error.position.clone().unwrap().line_and_column.unwrap().0).unwrap();
    assert!(error.message.contains(message), "{error}");
    assert!(text.lines().nth(number - 1).unwrap().contains(line), "{error}");
    assert!(error.help.is_some(), "{error}");
}

#[rstest]
#[case::name(KindFile { name: "job".into(), ..shipped()[1].clone() }, "[1].name")]
#[case::kind(KindFile { name: "other".into(), api_version: "batch/v2".into(), ..shipped()[0].clone() }, "[1].kind")]
#[case::framework(KindFile { framework: Some("batch/job".into()), ..shipped()[1].clone() }, "[1].framework")]
fn two_files_may_not_share(#[case] second: KindFile, #[case] path: &str) {
    let invalid = check_distinct(&[shipped()[0].clone(), second]).unwrap_err();

    assert_eq!(invalid.path.to_string(), path);
}

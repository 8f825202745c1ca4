//! Each field of the APIs that queueing reads is varied by a scenario, or has a reason why not.
#![expect(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::batch::v1::JobSpec;
use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::schemars::JsonSchema;
use k8s_openapi::schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    varied: BTreeMap<String, String>,
    #[serde(default)]
    unvaried: BTreeMap<String, Vec<String>>,
}

fn classified() -> BTreeMap<String, Fields> {
    serde_yaml::from_str(include_str!("fields.yaml")).unwrap()
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schemas of the pod spec, the Job's spec, and the spec of each Kueue kind that has one.
fn schemas() -> BTreeMap<String, Value> {
    let crds = serde_yaml::Deserializer::from_str(include_str!("../../manifests/crds.yaml"));
    let crds = crds.map(|document| Value::deserialize(document).unwrap()["spec"].take());
    let of_kueue = crds.filter(|crd| crd["group"] == "kueue.x-k8s.io").filter_map(|crd| {
        let spec = crd.pointer("/versions/0/schema/openAPIV3Schema/properties/spec")?;
        Some((crd["names"]["kind"].as_str()?.to_owned(), spec.clone()))
    });
    let built_in = [("PodSpec", schema_of::<PodSpec>()), ("JobSpec", schema_of::<JobSpec>())];
    of_kueue.chain(built_in.map(|(name, schema)| (name.to_owned(), schema))).collect()
}

/// The paths at which a walk of the schema ends: at one that is listed, or where nothing below is.
fn ends(schema: &Value, path: &str, listed: &BTreeSet<String>) -> Vec<String> {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}.") };
    let properties = schema.get("items").unwrap_or(schema)["properties"].as_object();
    match properties.filter(|_| listed.iter().any(|it| it.starts_with(&prefix))) {
        Some(all) => all.iter().flat_map(|(name, it)| ends(it, &format!("{prefix}{name}"), listed)).collect(),
        None => vec![path.to_owned()],
    }
}

#[test]
fn every_field_is_classified_and_exists() {
    let (classified, schemas) = (classified(), schemas());
    assert_eq!(classified.keys().collect::<Vec<_>>(), schemas.keys().collect::<Vec<_>>());
    for (kind, Fields { varied, unvaried }) in classified {
        let listed: BTreeSet<_> = varied.into_keys().chain(unvaried.into_values().flatten()).collect();
        let real = BTreeSet::from_iter(ends(&schemas[&kind], "", &listed));
        let odd: Vec<_> = real.symmetric_difference(&listed).collect();
        assert!(odd.is_empty(), "fields.yaml lacks these fields of {kind}, or the schema does: {odd:?}");
    }
}

#[test]
fn what_varies_a_field_is_part_of_every_run() {
    std::hint::black_box(&suite::SUITE);
    let cases = harness::driver::cases().unwrap();
    let is_run = |by: &String| {
        let chooses =
            |case: &harness::driver::Case| case.input().is_some_and(|it| it.choices().contains(&by.as_str()));
        cases.iter().any(|case| case.info.requirements.contains(by) || chooses(case))
    };
    let varied = classified().into_values().flat_map(|fields| fields.varied);
    assert_eq!(varied.filter(|(_, by)| !is_run(by)).collect::<Vec<_>>(), []);
}

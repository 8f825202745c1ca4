//! Reading and writing a cluster without the suite's help.

use std::collections::BTreeSet;
use std::fmt::Debug;

use kube::api::{DynamicObject, ListParams, PostParams};
use kube::discovery::verbs;
use kube::{Api, Client, Discovery, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// `yaml` needs no `apiVersion` or `kind`.
pub async fn create<K>(api: &Api<K>, yaml: &str) -> K
where
    K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
{
    let mut object: Value = serde_yaml::from_str(yaml).unwrap();
    (object["apiVersion"], object["kind"]) = (K::api_version(&()).into(), K::kind(&()).into());
    api.create(&PostParams::default(), &serde_json::from_value(object).unwrap()).await.unwrap()
}

/// Every object of every kind, but for events and leases.
pub async fn inventory(client: &Client) -> BTreeSet<String> {
    let discovery = Discovery::new(client.clone()).run().await.unwrap();
    let mut objects = BTreeSet::new();
    for (resource, abilities) in discovery.groups().flat_map(kube::discovery::ApiGroup::recommended_resources)
    {
        if !abilities.supports_operation(verbs::WATCH) || ["Event", "Lease"].contains(&&*resource.kind) {
            continue;
        }
        let list = Api::<DynamicObject>::all_with(client.clone(), &resource);
        for object in list.list_metadata(&ListParams::default()).await.unwrap() {
            let (name, uid) = (object.name_any(), object.uid().unwrap_or_default());
            objects.insert(format!("{} {name} {uid}", resource.kind));
        }
    }
    objects
}

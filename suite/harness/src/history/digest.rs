//! Turns a scenario's history into the digest that `compare --behaviour` reads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use clusters::OWNED_LABEL;
use report::ObjectDigest;
use serde_json::Value;

use super::Version;
use crate::api::Resource;
use crate::names::without_scope;
use crate::snapshot::{is_time, is_uid};

/// Of what `generateName` adds to a name, and of the hash of its job's uid that ends a Workload's.
const RANDOM_LENGTH: usize = 5;
/// The API server cuts a longer `generateName` to this.
const LONGEST_PREFIX: usize = 58;

/// Bookkeeping.
const LEFT_OUT: [&str; 6] =
    ["apiVersion", "resourceVersion", "generation", "observedGeneration", "creationTimestamp", OWNED_LABEL];

const LIST_KEYS: [&str; 3] = ["name", "type", "key"];

pub fn digest(versions: &[Arc<Version>]) -> Vec<ObjectDigest> {
    let mut histories = HashMap::<_, Vec<&Version>>::new();
    for version in versions {
        histories.entry(version.uid()).or_default().push(version);
    }
    let firsts = || histories.values().map(|history| history[0]);
    let names = Names {
        random: firsts().flat_map(|it| [random_part(it), template_hash(it)]).flatten().collect(),
        by_uid: firsts().map(|first| (first.uid(), first)).collect(),
    };
    let mut objects: Vec<_> = histories.values().map(|history| names.object(history)).collect();
    objects.sort();
    objects
}

fn random_part(first: &Version) -> Option<&str> {
    let name = first.name();
    let (start, end) = name.split_at_checked(name.len().checked_sub(RANDOM_LENGTH)?)?;
    let is_hash = first.resource == Resource::Workload
        && !first.owners().is_empty()
        && start.ends_with('-')
        && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    // A StatefulSet's Pods have a `generateName` too, and end in their ordinal.
    let is_generated = first.meta.generate_name.as_deref().is_some_and(|prefix| {
        prefix == start || (start.len() == LONGEST_PREFIX && prefix.starts_with(start))
    });
    (is_hash || is_generated).then_some(end)
}

/// A Deployment's template can name an object of its scenario, and so has another hash in each run.
fn template_hash(pod: &Version) -> Option<&str> {
    pod.meta.labels.as_ref()?.get("pod-template-hash").map(String::as_str).filter(|it| !it.is_empty())
}

/// What is needed to make a text read the same in every run.
struct Names<'a> {
    random: BTreeSet<&'a str>,
    by_uid: HashMap<&'a str, &'a Version>,
}

impl Names<'_> {
    fn object(&self, history: &[&Version]) -> ObjectDigest {
        let last = history[history.len() - 1];
        let mut fields = BTreeMap::new();
        if !last.deleted {
            self.collect(&last.json, "", &mut fields);
        }
        for said_already in ["kind", "metadata.name", "metadata.uid"] {
            fields.remove(said_already);
        }
        ObjectDigest {
            cluster: last.cluster.to_string(),
            kind: last.resource.to_string(),
            name: self.plain(last.name()),
            fields,
            transitions: transitions(history),
        }
    }

    fn collect(&self, value: &Value, path: &str, fields: &mut BTreeMap<String, String>) {
        match value {
            Value::Null => {}
            Value::Object(members) => {
                let dot = if path.is_empty() { "" } else { "." };
                for (key, member) in members.iter().filter(|(key, _)| !LEFT_OUT.contains(&key.as_str())) {
                    self.collect(member, &format!("{path}{dot}{}", without_scope(key)), fields);
                }
            }
            Value::Array(items) => {
                let mut taken = HashMap::<_, usize>::new();
                for (position, item) in items.iter().enumerate() {
                    // The order of a list with keys says nothing, and the key need not be said twice.
                    let key = LIST_KEYS.into_iter().find_map(|it| Some((it, item[it].as_str()?)));
                    let label = key.map_or_else(|| position.to_string(), |(_, key)| self.plain(key));
                    let label = match *taken.entry(label.clone()).and_modify(|it| *it += 1).or_insert(1) {
                        1 => label,
                        number => format!("{label}#{number}"),
                    };
                    let (path, before) = (format!("{path}[{label}]"), fields.len());
                    self.collect(item, &path, fields);
                    if let Some((field, _)) = key.filter(|_| fields.len() > before + 1) {
                        fields.remove(&format!("{path}.{field}"));
                    }
                }
            }
            Value::String(text) => drop(fields.insert(path.to_owned(), self.plain(text))),
            scalar => drop(fields.insert(path.to_owned(), scalar.to_string())),
        }
    }

    fn plain(&self, text: &str) -> String {
        let is_punctuation = |c: char| !c.is_ascii_alphanumeric();
        let words = text.split(' ').map(|word| {
            let bare = word.trim_matches(is_punctuation);
            self.placeholder(bare).map_or_else(|| word.to_owned(), |it| word.replace(bare, &it))
        });
        let text = without_scope(&words.collect::<Vec<_>>().join(" "));
        self.random.iter().fold(text, |text, random| text.replace(random, "*"))
    }

    fn placeholder(&self, word: &str) -> Option<String> {
        if is_uid(word) {
            let of = |it: &&Version| format!("[uid of {} {}]", it.resource, self.plain(it.name()));
            return Some(self.by_uid.get(word).map_or_else(|| "[uid]".to_owned(), of));
        }
        is_time(word).then(|| "[time]".to_owned())
    }
}

fn transitions(history: &[&Version]) -> BTreeMap<String, Vec<String>> {
    let mut transitions = BTreeMap::<String, Vec<_>>::new();
    for (type_, state) in history.iter().flat_map(|it| it.conditions()) {
        let seen = transitions.entry(type_.to_owned()).or_default();
        if seen.last() != Some(&state) {
            seen.push(state);
        }
    }
    transitions
}

#[cfg(test)]
mod tests {
    use clusters::ClusterName;
    use serde_json::json;

    use super::*;

    /// A Job with a generated name, whose Workload waits twice over and is then admitted.
    fn history(scope: &str, suffix: &str, hash: &str, digit: &str) -> Vec<Arc<Version>> {
        let uid = format!("0f8fad5b-d9cb-469f-a165-7086772895{digit}0");
        let job = json!({"name": format!("train-{suffix}"), "generateName": "train-", "uid": uid});
        let workload = |status: &str| {
            let owners = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": job["name"], "uid": uid}]);
            let at = format!("2026-01-02T03:04:0{digit}Z");
            let message = format!("Since {at}, for {scope}/train-{suffix} (UID: {uid}).");
            json!({
                "metadata": {"name": format!("job-train-{suffix}-{hash}"), "uid": digit, "ownerReferences": owners},
                "spec": {"queueName": format!("{scope}-main")},
                "status": {"conditions": [{"type": "Admitted", "status": status, "lastTransitionTime": at, "message": message}]},
            })
        };
        let version = |resource, json| Arc::new(Version::new(ClusterName::Manager, resource, json, false));
        let workloads =
            ["False", "False", "True"].map(|status| version(Resource::Workload, workload(status)));
        [version(Resource::Job, json!({"metadata": job}))].into_iter().chain(workloads).collect()
    }

    #[test]
    fn it_reads_the_same_in_every_run() {
        let first = digest(&history("bc-x1y2z-7", "q7x2k", "0a1b2", "1"));
        assert_eq!(first, digest(&history("bc-a9b8c-12", "zzzzz", "ffff0", "2")));

        let workload = &first[1];
        assert_eq!(workload.name, "job-train-*-*");
        assert_eq!(workload.transitions["Admitted"], ["False/", "True/"]);
        let fields: Vec<_> = workload.fields.iter().map(|(path, value)| format!("{path}: {value}")).collect();
        assert_eq!(
            fields,
            [
                "metadata.ownerReferences[train-*].kind: Job",
                "metadata.ownerReferences[train-*].uid: [uid of Job train-*]",
                "spec.queueName: main",
                "status.conditions[Admitted].lastTransitionTime: [time]",
                "status.conditions[Admitted].message: Since [time], for [namespace]/train-* (UID: [uid of Job train-*]).",
                "status.conditions[Admitted].status: True",
            ]
        );
    }

    #[test]
    fn only_the_random_end_of_a_name_is_hidden() {
        let of = |prefix: &str, name: &str| {
            let pod = json!({"metadata": {"name": name, "generateName": prefix, "uid": "1"}});
            digest(&[Arc::new(Version::new(ClusterName::Manager, Resource::Pod, pod, false))]).remove(0).name
        };
        assert_eq!(of("server-", "server-0"), "server-0");
        let (long, cut) = ("a".repeat(63), "a".repeat(58));
        assert_eq!(of(&long, &format!("{cut}q7x2k")), format!("{cut}*"));
    }

    #[test]
    fn the_order_of_tolerations_says_nothing_but_a_repeated_one_does() {
        let of = |keys: &[&str]| {
            let tolerations: Vec<_> =
                keys.iter().map(|key| json!({"key": key, "operator": "Exists"})).collect();
            let pod = json!({"metadata": {"name": "a", "uid": "1"}, "spec": {"tolerations": tolerations}});
            digest(&[Arc::new(Version::new(ClusterName::Manager, Resource::Pod, pod, false))])
        };
        assert_eq!(of(&["own", "spot"]), of(&["spot", "own"]));
        assert_ne!(of(&["own", "spot"]), of(&["own", "spot", "spot"]));
    }
}

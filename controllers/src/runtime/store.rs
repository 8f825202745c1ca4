//! The contents of a cache: what its watch has shown, merged with the replies to our own writes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{Selector, SelectorExt};
use parking_lot::{Mutex, RwLock};

use super::{AnyObject, Key, controller_of};

/// One change to one object. Without `old` it appeared, and without `new` it is gone. An object that is
/// replaced by another of the same name goes first, so `old` and `new` always have the same uid.
pub struct Change<'a, K> {
    pub old: Option<&'a Arc<K>>,
    pub new: Option<&'a Arc<K>>,
}

type Subscriber<K> = Box<dyn Fn(&Change<'_, K>) + Send + Sync>;
type Terms<K> = Box<dyn Fn(&K) -> Vec<String> + Send + Sync>;

/// The position of the index that every store has.
pub(super) const BY_CONTROLLER_UID: usize = 0;

pub(super) struct Store<K> {
    selector: Selector,
    /// Held through a change and its notifications, so subscribers see changes in order and can read.
    feed: Mutex<Feed<K>>,
    contents: RwLock<Contents<K>>,
}

struct Feed<K> {
    subscribers: Vec<Subscriber<K>>,
    /// The highest resource version that the watch has shown.
    watched: u64,
    /// Rises when a list begins or ends.
    epoch: u64,
    /// While a list is under way, the objects that it has not shown yet.
    unlisted: Option<HashSet<Key>>,
}

struct Contents<K> {
    objects: BTreeMap<Key, Arc<K>>,
    indexes: Vec<IndexData<K>>,
}

struct IndexData<K> {
    terms: Terms<K>,
    keys: HashMap<String, BTreeSet<Key>>,
}

impl<K: AnyObject> Store<K> {
    pub fn new(selector: Selector) -> Self {
        let store = Self {
            selector,
            feed: Mutex::new(Feed { subscribers: Vec::new(), watched: 0, epoch: 0, unlisted: None }),
            contents: RwLock::new(Contents { objects: BTreeMap::new(), indexes: Vec::new() }),
        };
        store.add_index(Box::new(|object| {
            controller_of(object.meta()).map(|owner| owner.uid.clone()).into_iter().collect()
        }));
        store
    }

    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.contents.read().objects.get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.contents.read().objects.values().cloned().collect()
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Arc<K>> {
        let contents = self.contents.read();
        let from_first = contents.objects.range(Key::new(namespace, "")..);
        from_first
            .take_while(|(key, _)| key.namespace == namespace)
            .map(|(_, object)| Arc::clone(object))
            .collect()
    }

    pub fn indexed(&self, index: usize, term: &str) -> Vec<Arc<K>> {
        let contents = self.contents.read();
        let keys = contents.indexes[index].keys.get(term);
        keys.into_iter().flatten().filter_map(|key| contents.objects.get(key).cloned()).collect()
    }

    pub fn add_index(&self, terms: Terms<K>) -> usize {
        let mut contents = self.contents.write();
        let mut index = IndexData { terms, keys: HashMap::new() };
        for (key, object) in &contents.objects {
            index.update(key, None, Some(object));
        }
        contents.indexes.push(index);
        contents.indexes.len() - 1
    }

    pub fn subscribe(&self, subscriber: Subscriber<K>) {
        let mut feed = self.feed.lock();
        for object in self.all() {
            subscriber(&Change { old: None, new: Some(&object) });
        }
        feed.subscribers.push(subscriber);
    }

    /// Taken before a write, and handed to [`Store::written`] with its reply.
    pub fn epoch(&self) -> u64 {
        self.feed.lock().epoch
    }

    /// Takes in the reply to our own write, unless the watch is past it.
    pub fn written(&self, object: &Arc<K>, epoch: u64) {
        let feed = self.feed.lock();
        let (key, written) = (Key::of(&**object), version(object.meta()));
        let is_news = match self.get(&key) {
            Some(held) => written > version(held.meta()),
            // A list skips deletions: had it missed this object's, nothing would ever remove it again.
            None => epoch == feed.epoch && feed.unlisted.is_none(),
        };
        let is_watched = self.selector.matches(object.meta().labels.as_ref().unwrap_or(&BTreeMap::new()));
        if is_news && is_watched && written > feed.watched {
            self.set(&feed, &key, Some(object));
        }
    }

    /// Takes in a version that the watch shows. `parse` is not called for one that we hold already.
    pub fn applied(&self, meta: &ObjectMeta, parse: impl FnOnce() -> Option<Arc<K>>) {
        let key = Key::from_meta(meta);
        let is_news = || self.get(&key).is_none_or(|held| version(meta) > version(held.meta()));
        let object = if is_news() { parse() } else { None };
        let mut feed = self.feed.lock();
        feed.watched = feed.watched.max(version(meta));
        if let Some(unlisted) = &mut feed.unlisted {
            unlisted.remove(&key);
        }
        if object.is_some() && is_news() {
            self.set(&feed, &key, object.as_ref());
        }
    }

    pub fn deleted(&self, meta: &ObjectMeta) {
        let key = Key::from_meta(meta);
        let mut feed = self.feed.lock();
        feed.watched = feed.watched.max(version(meta));
        if self.get(&key).is_some_and(|held| version(held.meta()) <= version(meta)) {
            self.set(&feed, &key, None);
        }
    }

    pub fn list_began(&self) {
        let mut feed = self.feed.lock();
        feed.epoch += 1;
        feed.unlisted = Some(self.contents.read().objects.keys().cloned().collect());
    }

    pub fn list_ended(&self) {
        let mut feed = self.feed.lock();
        feed.epoch += 1;
        for key in feed.unlisted.take().unwrap_or_default() {
            self.set(&feed, &key, None);
        }
    }

    fn set(&self, feed: &Feed<K>, key: &Key, new: Option<&Arc<K>>) {
        let mut contents = self.contents.write();
        let old = match new {
            Some(new) => contents.objects.insert(key.clone(), Arc::clone(new)),
            None => contents.objects.remove(key),
        };
        let old = old.as_ref();
        for index in &mut contents.indexes {
            index.update(key, old, new);
        }
        drop(contents);

        let notify =
            |old, new| feed.subscribers.iter().for_each(|subscriber| subscriber(&Change { old, new }));
        if old.zip(new).is_some_and(|(old, new)| old.meta().uid != new.meta().uid) {
            notify(old, None);
            notify(None, new);
        } else {
            notify(old, new);
        }
    }
}

impl<K> IndexData<K> {
    fn update(&mut self, key: &Key, old: Option<&Arc<K>>, new: Option<&Arc<K>>) {
        let [old, new] =
            [old, new].map(|object| object.map(|object| (self.terms)(object)).unwrap_or_default());
        if old == new {
            return;
        }
        for term in old {
            if let Some(keys) = self.keys.get_mut(&term) {
                keys.remove(key);
                if keys.is_empty() {
                    self.keys.remove(&term);
                }
            }
        }
        for term in new {
            self.keys.entry(term).or_default().insert(key.clone());
        }
    }
}

/// Within one kind, resource versions are integers that only rise.
fn version(meta: &ObjectMeta) -> u64 {
    meta.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests;

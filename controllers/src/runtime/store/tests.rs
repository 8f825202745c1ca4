use k8s_openapi::api::core::v1::ConfigMap;
use rstest::rstest;

use super::*;

#[derive(Clone, Copy)]
enum Step {
    Watched(u64),
    Deleted(u64),
    Unparsable(u64),
    /// The reply to a write that was sent before the first step.
    Reply(u64),
    ListBegan,
    ListEnded,
}
use Step::{Deleted, ListBegan, ListEnded, Reply, Unparsable, Watched};

fn object(uid: &str, version: u64) -> Arc<ConfigMap> {
    let metadata = ObjectMeta {
        namespace: Some("team".into()),
        name: Some("a".into()),
        uid: Some(uid.into()),
        resource_version: Some(version.to_string()),
        ..ObjectMeta::default()
    };
    Arc::new(ConfigMap { metadata, ..ConfigMap::default() })
}

fn watch(store: &Store<ConfigMap>, object: &Arc<ConfigMap>) {
    store.applied(&object.metadata, || Some(Arc::clone(object)));
}

#[rstest]
#[case::reply_is_read_at_once(&[Watched(1), Reply(2)], Some(2))]
#[case::lagging_watch_does_not_undo_a_reply(&[Reply(3), Watched(2)], Some(3))]
#[case::late_reply_does_not_undo_the_watch(&[Watched(3), Reply(2)], Some(3))]
#[case::late_reply_does_not_resurrect(&[Watched(2), Deleted(3), Reply(2)], None)]
#[case::deletion_of_a_predecessor_spares_our_creation(&[Watched(1), Reply(3), Deleted(2)], Some(3))]
#[case::deletion_follows_its_own_reply(&[Watched(1), Reply(2), Deleted(2)], None)]
#[case::list_drops_what_it_does_not_show(&[Watched(1), ListBegan, ListEnded], None)]
#[case::list_keeps_what_it_shows(&[Watched(1), ListBegan, Watched(1), ListEnded], Some(1))]
#[case::reply_from_before_a_list_does_not_resurrect(&[ListBegan, ListEnded, Reply(2)], None)]
#[case::unparsable_version_keeps_the_last_good_one(&[Watched(1), Unparsable(2)], Some(1))]
fn the_newest_version_wins(#[case] steps: &[Step], #[case] expected: Option<u64>) {
    let store = Store::new(Selector::default());
    let epoch = store.epoch();
    for step in steps {
        match *step {
            Watched(version) => watch(&store, &object("u", version)),
            Deleted(version) => store.deleted(&object("u", version).metadata),
            Unparsable(version) => store.applied(&object("u", version).metadata, || None),
            Reply(version) => store.written(&object("u", version), epoch),
            ListBegan => store.list_began(),
            ListEnded => store.list_ended(),
        }
    }
    assert_eq!(store.get(&Key::new("team", "a")).map(|held| version(&held.metadata)), expected);
}

#[test]
fn a_reply_that_the_watch_would_never_show_is_not_kept() {
    let store = Store::new(Selector::from_iter([("managed", "true")]));
    store.written(&object("u", 1), store.epoch());
    assert!(store.all().is_empty());
}

#[test]
fn subscribers_and_indexes_see_each_version_once_and_a_successor_as_new() {
    let store = Store::new(Selector::default());
    watch(&store, &object("first", 1));
    let by_uid =
        store.add_index(Box::new(|object: &ConfigMap| object.metadata.uid.iter().cloned().collect()));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&seen);
    store.subscribe(Box::new(move |change| {
        record.lock().push([change.old, change.new].map(|side| side.map(|object| version(&object.metadata))));
    }));

    store.written(&object("first", 2), store.epoch());
    watch(&store, &object("first", 2));
    watch(&store, &object("second", 4));

    assert_eq!(*seen.lock(), [[None, Some(1)], [Some(1), Some(2)], [Some(2), None], [None, Some(4)]]);
    assert_eq!(["first", "second"].map(|uid| store.indexed(by_uid, uid).len()), [0, 1]);
    assert_eq!(["tea", "team"].map(|namespace| store.in_namespace(namespace).len()), [0, 1]);
}

use rstest::rstest;

use super::*;
use crate::pods::fixtures::member;

enum Mark {
    Label(&'static str, Option<&'static str>),
    Annotation(&'static str, Option<&'static str>),
}
use Mark::{Annotation, Label};

fn with(mut pod: Pod, mark: &Mark) -> Pod {
    let (marks, key, value) = match *mark {
        Label(key, value) => (pod.labels_mut(), key, value),
        Annotation(key, value) => (pod.annotations_mut(), key, value),
    };
    marks.remove(key);
    marks.extend(value.map(|value| (key.to_owned(), value.to_owned())));
    pod
}

#[track_caller]
fn assert_names_only(refusals: &[Refusal], mark: &Mark) {
    let path = match mark {
        Label(key, _) => label_path(key),
        Annotation(key, _) => annotation_path(key),
    };
    assert!(matches!(refusals, [only] if only.to_string().starts_with(&path)), "{refusals:?}");
}

#[test]
fn holding_gates_a_pod_and_a_second_time_changes_nothing() {
    let mut pod = Pod::default();
    gate(&mut pod);
    assert!(pod.is_gated() && pod.has_finalizer());
    assert_eq!(pod.role().len(), 8);

    let copy = with(pod, &Annotation(ROLE_HASH_ANNOTATION, Some("given")));
    let mut again = copy.clone();
    gate(&mut again);
    assert_eq!(again, copy);
}

#[test]
fn the_pod_of_a_suspending_parent_gets_no_finalizer() {
    let mut pod = member("a", "parented");
    gate(&mut pod);
    assert!(pod.is_gated() && !pod.has_finalizer());
}

#[test]
fn plain_pods_and_members_are_accepted() {
    assert_eq!(check_pod(&Pod::default()), []);
    assert_eq!(check_pod(&member("a", "gated")), []);
    assert_eq!(check_pod_change(&member("a", "gated"), &member("a", "running unretriable")), []);
}

#[rstest]
#[case::no_count(Annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, None))]
#[case::no_name(Label(POD_GROUP_NAME_LABEL, None))]
#[case::zero_count(Annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, Some("0")))]
#[case::negative_count(Annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, Some("-1")))]
#[case::count_in_words(Annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, Some("two")))]
#[case::count_past_a_pod_set(Annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, Some("2147483648")))]
#[case::illegal_name(Label(POD_GROUP_NAME_LABEL, Some("Bad_Name")))]
#[case::illegal_role(Annotation(ROLE_HASH_ANNOTATION, Some("a.b")))]
#[case::managed_is_false(Label(MANAGED_LABEL, Some("false")))]
#[case::illegal_name_as_annotation(Annotation(POD_GROUP_NAME_LABEL, Some("Bad_Name")))]
fn a_bad_mark_is_refused_by_name(#[case] mark: Mark) {
    assert_names_only(&check_pod(&with(member("a", "gated"), &mark)), &mark);
}

#[rstest]
#[case::group_renamed(Label(POD_GROUP_NAME_LABEL, Some("other")))]
#[case::group_renamed_by_annotation(Annotation(POD_GROUP_NAME_LABEL, Some("other")))]
#[case::group_left(Label(POD_GROUP_NAME_LABEL, None))]
#[case::made_retriable(Annotation(RETRIABLE_IN_GROUP_ANNOTATION, Some("true")))]
#[case::unretriable_dropped(Annotation(RETRIABLE_IN_GROUP_ANNOTATION, None))]
#[case::hidden_from_the_watch(Label(MANAGED_LABEL, None))]
fn a_bad_change_is_refused_by_name(#[case] mark: Mark) {
    let old = member("a", "gated unretriable");
    assert_names_only(&check_pod_change(&old, &with(old.clone(), &mark)), &mark);
}

//! Gates a queued Pod before it is stored, and guards the labels and annotations that place it in a group.

use batch_api::kueue::names::{
    ADMISSION_GATE, MANAGED_FINALIZER, MANAGED_LABEL, POD_GROUP_NAME_LABEL, POD_GROUP_TOTAL_COUNT_ANNOTATION,
    PREBUILT_WORKLOAD_NAME, PRIORITY_CLASS_LABEL, QUEUE_NAME_LABEL, RETRIABLE_IN_GROUP_ANNOTATION,
    ROLE_HASH_ANNOTATION,
};
use k8s_openapi::api::core::v1::{Pod, PodSchedulingGate};
use kube::ResourceExt;

use super::ext::PodExt;
use super::role::role_hash;
use crate::config::Framework;
use crate::jobs::management::{Management, apply_default_queue, has_default_queue};
use crate::jobs::metadata::{
    NAME_RULE, Update, annotation_path, is_dns_subdomain, label_path, prebuilt_workload_name,
    validate_metadata, validate_metadata_update,
};
use crate::runtime::{Context, Hook, Operation, Refusal, Review};

const GUARDED_LABELS: [&str; 5] =
    [QUEUE_NAME_LABEL, MANAGED_LABEL, POD_GROUP_NAME_LABEL, PRIORITY_CLASS_LABEL, PREBUILT_WORKLOAD_NAME];
const GUARDED_ANNOTATIONS: [&str; 4] = [
    POD_GROUP_TOTAL_COUNT_ANNOTATION,
    RETRIABLE_IN_GROUP_ANNOTATION,
    ROLE_HASH_ANNOTATION,
    PREBUILT_WORKLOAD_NAME,
];

/// These would change how a group is admitted or ends, so they are refused rather than ignored.
const UNIMPLEMENTED_ANNOTATIONS: [&str; 3] =
    ["kueue.x-k8s.io/pod-group-fast-admission", "kueue.x-k8s.io/pod-group-serving", POD_GROUP_NAME_LABEL];

pub(super) fn hooks() -> Vec<Hook> {
    vec![
        Hook::mutating("pod", &[Operation::Create], default),
        Hook::validating("pod", &[Operation::Create, Operation::Update], validate)
            .when("marks-change", guarded_metadata_changes()),
    ]
}

/// A CEL condition that spares all other Pods the call, and lets a finalizer be removed while we are down.
fn guarded_metadata_changes() -> String {
    let any_differs = |field: &str, keys: &[&str]| {
        let [new, old] = ["object", "oldObject"].map(|side| format!("{side}.metadata.?{field}[?key]"));
        format!("{keys:?}.exists(key, oldObject == null ? {new}.hasValue() : {new} != {old})")
    };
    format!(
        "{} || {}",
        any_differs("labels", &GUARDED_LABELS),
        any_differs("annotations", &GUARDED_ANNOTATIONS)
    )
}

async fn default(context: Context, review: Review<Pod>) -> Result<Pod, Refusal> {
    let mut pod = review.object;
    if context.config().integrates(Framework::Pod) {
        apply_default_queue(&context, &mut pod.metadata).await?;
        if Management::of(&context, &pod.metadata).await?.should_suspend() {
            gate(&mut pod);
        }
    }
    Ok(pod)
}

/// A Pod that has these already, like the copy on a MultiKueue worker, is left as it is.
fn gate(pod: &mut Pod) {
    pod.labels_mut().insert(MANAGED_LABEL.to_owned(), "true".to_owned());
    if !pod.has_finalizer() {
        pod.finalizers_mut().push(MANAGED_FINALIZER.to_owned());
    }
    if !pod.is_gated() {
        let gate = PodSchedulingGate { name: ADMISSION_GATE.to_owned() };
        pod.spec.get_or_insert_default().scheduling_gates.get_or_insert_default().push(gate);
    }
    let role = role_hash(pod.spec.get_or_insert_default());
    pod.annotations_mut().entry(ROLE_HASH_ANNOTATION.to_owned()).or_insert(role);
}

async fn validate(context: Context, review: Review<Pod>) -> Result<(), Refusal> {
    let Review { object: pod, old } = review;
    if !context.config().integrates(Framework::Pod) {
        return Ok(());
    }
    let mut refusals = validate_metadata(&pod.metadata);
    refusals.extend(check_pod(&pod));
    if let Some(old) = old {
        let has_default_queue = has_default_queue(&context, &pod.metadata).await;
        let update = Update { is_waiting: pod.is_gated() || pod.has_ended(), has_default_queue };
        refusals.extend(validate_metadata_update(&old.metadata, &pod.metadata, update));
        refusals.extend(check_pod_change(&old, &pod));
    }
    Refusal::all(refusals)
}

fn check_pod(pod: &Pod) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    match pod.label(MANAGED_LABEL) {
        Some("true") => {
            let is_set = |key: &&str| pod.annotation(key).is_some_and(|value| value != "false");
            let set = UNIMPLEMENTED_ANNOTATIONS.into_iter().filter(is_set);
            refusals.extend(set.map(annotation_path).map(Refusal::unimplemented));
        }
        Some(_) => refusals.push(Refusal::forbidden(label_path(MANAGED_LABEL), "can only be \"true\"")),
        None => {}
    }
    match (pod.group_name(), pod.annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION)) {
        (None, None) => {}
        (None, Some(_)) => {
            let why = format!("must accompany the annotation {POD_GROUP_TOTAL_COUNT_ANNOTATION}");
            refusals.push(Refusal::required(label_path(POD_GROUP_NAME_LABEL), why));
        }
        (Some(name), count) => refusals.extend(check_member(pod, name, count)),
    }
    refusals
}

fn check_member(pod: &Pod, group: &str, count: Option<&str>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let count_path = annotation_path(POD_GROUP_TOTAL_COUNT_ANNOTATION);
    match count {
        None => {
            let why = format!("must accompany the label {POD_GROUP_NAME_LABEL}");
            refusals.push(Refusal::required(count_path, why));
        }
        Some(count) if pod.total_count().is_none() => {
            refusals.push(Refusal::invalid(count_path, format!("{count:?}: must be a positive integer")));
        }
        Some(_) => {}
    }
    if !is_dns_subdomain(group) {
        refusals.push(Refusal::invalid(label_path(POD_GROUP_NAME_LABEL), format!("{group:?}: {NAME_RULE}")));
    }
    if prebuilt_workload_name(&pod.metadata).is_some_and(|name| name != group) {
        let why = format!("{group:?}: must equal {PREBUILT_WORKLOAD_NAME}");
        refusals.push(Refusal::invalid(label_path(POD_GROUP_NAME_LABEL), why));
    }
    let role = pod.role().to_ascii_lowercase();
    if pod.has_finalizer() && !(is_dns_subdomain(&role) && role.len() <= 63 && !role.contains('.')) {
        let why = format!("{:?}: names a pod set, so it must be a DNS label", pod.role());
        refusals.push(Refusal::invalid(annotation_path(ROLE_HASH_ANNOTATION), why));
    }
    refusals
}

fn check_pod_change(old: &Pod, new: &Pod) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if old.group_name().is_some() && old.group_name() != new.group_name() {
        refusals.push(Refusal::immutable(label_path(POD_GROUP_NAME_LABEL)));
    }
    if new.group_name().is_some() && old.is_unretriable() && !new.is_unretriable() {
        let why = "an unretriable group cannot become retriable";
        refusals.push(Refusal::forbidden(annotation_path(RETRIABLE_IN_GROUP_ANNOTATION), why));
    }
    // Only Pods with this label are watched, so without it nothing would ever remove the finalizer.
    if new.has_finalizer() && old.label(MANAGED_LABEL).is_some() && new.label(MANAGED_LABEL).is_none() {
        let why = format!("cannot be removed while the Pod has the finalizer {MANAGED_FINALIZER}");
        refusals.push(Refusal::forbidden(label_path(MANAGED_LABEL), why));
    }
    refusals
}

#[cfg(test)]
mod tests {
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
        assert!(pod.is_gated() && pod.has_finalizer() && pod.label(MANAGED_LABEL) == Some("true"));
        assert_eq!(pod.role().len(), 8);

        let copy = with(pod, &Annotation(ROLE_HASH_ANNOTATION, Some("given")));
        let mut again = copy.clone();
        gate(&mut again);
        assert_eq!(again, copy);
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
    #[case::serving(Annotation("kueue.x-k8s.io/pod-group-serving", Some("true")))]
    fn a_bad_mark_is_refused_by_name(#[case] mark: Mark) {
        assert_names_only(&check_pod(&with(member("a", "gated"), &mark)), &mark);
    }

    #[rstest]
    #[case::group_renamed(Label(POD_GROUP_NAME_LABEL, Some("other")))]
    #[case::group_left(Label(POD_GROUP_NAME_LABEL, None))]
    #[case::made_retriable(Annotation(RETRIABLE_IN_GROUP_ANNOTATION, Some("true")))]
    #[case::unretriable_dropped(Annotation(RETRIABLE_IN_GROUP_ANNOTATION, None))]
    #[case::hidden_from_the_watch(Label(MANAGED_LABEL, None))]
    fn a_bad_change_is_refused_by_name(#[case] mark: Mark) {
        let old = member("a", "gated unretriable");
        assert_names_only(&check_pod_change(&old, &with(old.clone(), &mark)), &mark);
    }
}

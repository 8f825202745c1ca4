//! The labels and annotations by which users queue a job or Pod, and what is refused of them.

use batch_api::kueue::names::{
    MAX_EXEC_TIME_LABEL, PREBUILT_WORKLOAD_NAME, PRIORITY_CLASS_LABEL, QUEUE_NAME_LABEL,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::runtime::Refusal;

/// It would change how a job runs, so it is refused rather than ignored.
const ELASTIC_ANNOTATION: &str = "kueue.x-k8s.io/elastic-job";

pub(crate) const NAME_RULE: &str = "must be a DNS subdomain: at most 253 lower-case letters, digits, '-' and '.', \
    with a letter or digit at both ends of each part";

/// A label's value, unless it is missing or empty.
pub(crate) fn label<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.labels.as_ref()?.get(key).map(String::as_str).filter(|value| !value.is_empty())
}

pub(super) fn annotation<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.annotations.as_ref()?.get(key).map(String::as_str).filter(|value| !value.is_empty())
}

pub(crate) fn queue_name(meta: &ObjectMeta) -> Option<&str> {
    label(meta, QUEUE_NAME_LABEL)
}

pub(crate) fn max_execution_seconds(meta: &ObjectMeta) -> Option<i32> {
    label(meta, MAX_EXEC_TIME_LABEL)?.parse().ok().filter(|seconds| *seconds > 0)
}

/// The Workload that the object is to adopt, in place of getting one made.
pub(crate) fn prebuilt_workload_name(meta: &ObjectMeta) -> Option<&str> {
    annotation(meta, PREBUILT_WORKLOAD_NAME).or_else(|| label(meta, PREBUILT_WORKLOAD_NAME))
}

pub(crate) fn is_dns_subdomain(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('-')
            && !part.ends_with('-')
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= 253 && name.split('.').all(is_part)
}

pub(crate) fn label_path(key: &str) -> String {
    format!("metadata.labels[{key}]")
}

pub(crate) fn annotation_path(key: &str) -> String {
    format!("metadata.annotations[{key}]")
}

fn prebuilt_path(meta: &ObjectMeta) -> String {
    let path = if label(meta, PREBUILT_WORKLOAD_NAME).is_some() { label_path } else { annotation_path };
    path(PREBUILT_WORKLOAD_NAME)
}

/// What is wrong with the queueing labels and annotations of a created or updated object.
pub(crate) fn validate_metadata(meta: &ObjectMeta) -> Vec<Refusal> {
    let queue = meta.labels.as_ref().and_then(|labels| labels.get(QUEUE_NAME_LABEL));
    let names = [
        (label_path(QUEUE_NAME_LABEL), queue.map(String::as_str)),
        (prebuilt_path(meta), prebuilt_workload_name(meta)),
    ];
    let bad_names = names.into_iter().filter_map(|(path, name)| {
        let name = name.filter(|name| !is_dns_subdomain(name))?;
        Some(Refusal::invalid(path, format_args!("{name:?}: {NAME_RULE}")))
    });
    let is_elastic = annotation(meta, ELASTIC_ANNOTATION).is_some_and(|value| value != "false");
    let has_bad_limit = label(meta, MAX_EXEC_TIME_LABEL).is_some() && max_execution_seconds(meta).is_none();
    let of_queued = [
        is_elastic.then(|| Refusal::unimplemented(annotation_path(ELASTIC_ANNOTATION))),
        has_bad_limit.then(|| {
            Refusal::invalid(label_path(MAX_EXEC_TIME_LABEL), "must be a number of seconds above 0")
        }),
    ];
    bad_names.chain(of_queued.into_iter().flatten().filter(|_| queue.is_some())).collect()
}

/// The circumstances of an update.
#[derive(Clone, Copy)]
pub(crate) struct Update {
    /// Whether the object is suspended, or gated, after it.
    pub is_waiting: bool,
    pub has_default_queue: bool,
}

/// What is wrong with a change to the queueing labels and annotations.
pub(crate) fn validate_metadata_update(old: &ObjectMeta, new: &ObjectMeta, update: Update) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let frozen = "cannot change unless the object is suspended or gated";
    let [old_queue, new_queue] = [old, new].map(queue_name);
    if !update.is_waiting && old_queue != new_queue {
        refusals.push(Refusal::invalid(label_path(QUEUE_NAME_LABEL), frozen));
    } else if update.has_default_queue && old_queue.is_some() && new_queue.is_none() {
        let why = "cannot be removed in a namespace that has a default LocalQueue";
        refusals.push(Refusal::invalid(label_path(QUEUE_NAME_LABEL), why));
    }
    if !update.is_waiting && prebuilt_workload_name(old) != prebuilt_workload_name(new) {
        refusals.push(Refusal::invalid(prebuilt_path(new), frozen));
    }
    if !update.is_waiting && label(old, MAX_EXEC_TIME_LABEL) != label(new, MAX_EXEC_TIME_LABEL) {
        refusals.push(Refusal::invalid(label_path(MAX_EXEC_TIME_LABEL), frozen));
    }
    let priority_problem = match [old, new].map(|meta| label(meta, PRIORITY_CLASS_LABEL)) {
        [Some(_), None] => Some("cannot be removed"),
        [None, Some(_)] if !update.is_waiting => {
            Some("cannot be added unless the object is suspended or gated")
        }
        _ => None,
    };
    refusals.extend(priority_problem.map(|why| Refusal::invalid(label_path(PRIORITY_CLASS_LABEL), why)));
    refusals
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    type Labels<'a> = &'a [(&'a str, &'a str)];

    const QUEUE: &str = QUEUE_NAME_LABEL;
    const PRIORITY: &str = PRIORITY_CLASS_LABEL;
    const PREBUILT: &str = PREBUILT_WORKLOAD_NAME;
    const WAITING: Update = Update { is_waiting: true, has_default_queue: false };
    const RUNNING: Update = Update { is_waiting: false, ..WAITING };
    const BESIDE_DEFAULT: Update = Update { has_default_queue: true, ..WAITING };

    fn labelled(labels: Labels) -> ObjectMeta {
        let labels = labels.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
        ObjectMeta { labels: Some(labels.collect()), ..ObjectMeta::default() }
    }

    fn refused_labels(refusals: &[Refusal]) -> Vec<String> {
        let key = |text: String| text.split(['[', ']']).nth(1).unwrap().to_owned();
        refusals.iter().map(Refusal::to_string).map(key).collect()
    }

    #[rstest]
    #[case::no_label(&[], None)]
    #[case::dotted(&[(QUEUE, "a.b-c")], None)]
    #[case::capitals_and_underscore(&[(QUEUE, "Bad_Queue")], Some(QUEUE))]
    #[case::empty(&[(QUEUE, "")], Some(QUEUE))]
    #[case::empty_part(&[(QUEUE, "a..b")], Some(QUEUE))]
    #[case::dash_at_the_edge_of_a_part(&[(QUEUE, "a-.b")], Some(QUEUE))]
    #[case::bad_prebuilt_name(&[(QUEUE, "a"), (PREBUILT, "B")], Some(PREBUILT))]
    #[case::no_time(&[(QUEUE, "a"), (MAX_EXEC_TIME_LABEL, "0")], Some(MAX_EXEC_TIME_LABEL))]
    #[case::no_time_but_not_queued(&[(MAX_EXEC_TIME_LABEL, "0")], None)]
    fn a_bad_mark_is_refused_by_name(#[case] labels: Labels, #[case] refused: Option<&str>) {
        assert_eq!(refused_labels(&validate_metadata(&labelled(labels))), Vec::from_iter(refused));
    }

    /// At creation, the webhook's match condition lets only keys with this prefix reach `validate_metadata`.
    #[test]
    fn every_checked_mark_is_one_of_kueues() {
        let keys = [QUEUE, PREBUILT, MAX_EXEC_TIME_LABEL, ELASTIC_ANNOTATION];
        assert_eq!(keys.iter().find(|key| !key.starts_with("kueue.x-k8s.io/")), None);
    }

    #[rstest]
    #[case::moved_while_waiting(&[(QUEUE, "a")], &[(QUEUE, "b")], WAITING, None)]
    #[case::moved_while_running(&[(QUEUE, "a")], &[(QUEUE, "b")], RUNNING, Some(QUEUE))]
    #[case::queued_while_running(&[], &[(QUEUE, "b")], RUNNING, Some(QUEUE))]
    #[case::withdrawn_while_waiting(&[(QUEUE, "a")], &[], WAITING, None)]
    #[case::withdrawn_beside_a_default_queue(&[(QUEUE, "a")], &[], BESIDE_DEFAULT, Some(QUEUE))]
    #[case::other_workload_while_running(&[(PREBUILT, "a")], &[(PREBUILT, "b")], RUNNING, Some(PREBUILT))]
    #[case::priority_changed_while_running(&[(PRIORITY, "a")], &[(PRIORITY, "b")], RUNNING, None)]
    #[case::priority_added_while_running(&[], &[(PRIORITY, "b")], RUNNING, Some(PRIORITY))]
    #[case::priority_removed(&[(PRIORITY, "a")], &[], WAITING, Some(PRIORITY))]
    fn a_bad_change_is_refused_by_name(
        #[case] old: Labels,
        #[case] new: Labels,
        #[case] update: Update,
        #[case] refused: Option<&str>,
    ) {
        assert_eq!(
            refused_labels(&validate_metadata_update(&labelled(old), &labelled(new), update)),
            Vec::from_iter(refused)
        );
    }
}

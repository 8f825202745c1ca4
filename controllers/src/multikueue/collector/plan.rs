//! Which of one Workload's copies on a worker are orphans.

use batch_api::kueue::Workload;

use crate::multikueue::remote::{Copies, Identity};

/// All that a plan depends on.
pub(super) struct Snapshot<'a> {
    pub copies: &'a Copies,
    /// The manager's Workload of that name.
    pub original: Option<&'a Workload>,
}

/// The copies to delete.
pub(super) fn plan(snapshot: &Snapshot) -> Vec<Identity> {
    let is_orphaned = snapshot.original.is_none_or(|workload| workload.metadata.deletion_timestamp.is_some());
    if is_orphaned { snapshot.copies.removable() } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use k8s_openapi::jiff::Timestamp;
    use rstest::rstest;

    use super::*;
    use crate::multikueue::remote::JobCopy;

    fn terminating() -> Workload {
        let mut workload = Workload::default();
        workload.metadata.deletion_timestamp = Some(Time(Timestamp::UNIX_EPOCH));
        workload
    }

    #[rstest]
    #[case::missing(None, true)]
    #[case::terminating(Some(terminating()), true)]
    #[case::without_quota_or_check(Some(Workload::default()), false)]
    fn only_a_missing_or_terminating_original_makes_orphans(
        #[case] original: Option<Workload>,
        #[case] orphaned: bool,
    ) {
        let copies = Copies { workload: None, jobs: vec![JobCopy::default()] };
        assert_eq!(
            plan(&Snapshot { copies: &copies, original: original.as_ref() }).len(),
            usize::from(orphaned)
        );
    }
}

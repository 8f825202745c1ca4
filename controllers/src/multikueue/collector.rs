//! Deletes the copies on a worker whose Workload no longer exists on the manager.

use std::convert::Infallible;
use std::time::Duration;

use batch_api::kueue::Workload;
use futures::StreamExt;

use super::worker::{Connection, Identity};
use crate::runtime::{Cache, Key, Result};

const ORPHANS_AT_ONCE: usize = 16;

/// Sweeps at once, since an outage is what leaves orphans, and then after every `interval`. Zero means never.
pub(super) async fn run(
    worker: &str,
    connection: &Connection,
    local: &Cache<Workload>,
    interval: Duration,
) -> Infallible {
    if interval.is_zero() {
        return std::future::pending().await;
    }
    loop {
        let suspects =
            connection.workloads().into_iter().filter(|key| is_orphaned(local.get(key).as_deref()));
        futures::stream::iter(suspects)
            .for_each_concurrent(ORPHANS_AT_ONCE, |key| async move {
                report(worker, &key, &collect(connection, local, &key).await);
            })
            .await;
        tokio::time::sleep(interval).await;
    }
}

/// Returns what it has removed.
async fn collect(connection: &Connection, local: &Cache<Workload>, key: &Key) -> Result<Vec<Identity>> {
    // A copy is younger than its original. So if these are read first, and the API server (the cache may lag)
    // then has no original, it has gone. Deleting by uid spares whatever is sent for a successor meanwhile.
    let copies = connection.copies(key).removable();
    if copies.is_empty() || !is_orphaned(local.fetch(key).await?.as_deref()) {
        return Ok(Vec::new());
    }
    connection.remove(&copies).await?;
    Ok(copies)
}

fn is_orphaned(original: Option<&Workload>) -> bool {
    original.is_none_or(|workload| workload.metadata.deletion_timestamp.is_some())
}

fn report(worker: &str, Key { namespace, name }: &Key, outcome: &Result<Vec<Identity>>) {
    match outcome {
        Ok(removed) if removed.is_empty() => {}
        Ok(removed) => tracing::info!(worker, namespace, name, objects = removed.len(), "orphan collected"),
        Err(error) if error.is_stale() => {
            tracing::debug!(worker, namespace, name, %error, "orphan has changed");
        }
        Err(error) => tracing::warn!(worker, namespace, name, %error, "orphan is left for the next sweep"),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use k8s_openapi::jiff::Timestamp;
    use rstest::rstest;
    use tracing_test::traced_test;

    use super::*;
    use crate::runtime::Error;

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
        assert_eq!(is_orphaned(original.as_ref()), orphaned);
    }

    #[test]
    #[traced_test]
    fn deletions_and_failures_are_logged_with_worker_and_workload() {
        report("east", &Key::new("team", "a"), &Ok(vec![Identity::default()]));
        report("east", &Key::new("team", "b"), &Err(Error::other("forbidden")));
        report("east", &Key::new("team", "in-use"), &Ok(Vec::new()));

        assert!(logs_contain(r#"orphan collected worker="east" namespace="team" name="a" objects=1"#));
        assert!(logs_contain(r#"next sweep worker="east" namespace="team" name="b" error=forbidden"#));
        assert!(!logs_contain("in-use"));
    }
}

//! Goes through the copies on one worker, and deletes those that the plan names.

use std::convert::Infallible;
use std::time::Duration;

use batch_api::kueue::Workload;
use futures::StreamExt;

use super::plan::{Snapshot, plan};
use crate::multikueue::remote::{Connection, Identity};
use crate::runtime::{Cache, Key, Result};

const ORPHANS_AT_ONCE: usize = 16;

/// Sweeps at once, since an outage is what leaves orphans, and then after every `interval`. Zero means never.
pub(in crate::multikueue) async fn run(
    worker: &str,
    connection: &Connection,
    local: &Cache<Workload>,
    interval: Duration,
) -> Infallible {
    if interval.is_zero() {
        return std::future::pending().await;
    }
    loop {
        futures::stream::iter(connection.workloads())
            .for_each_concurrent(ORPHANS_AT_ONCE, |key| async move {
                report(worker, &key, &reconcile(connection, local, &key).await);
            })
            .await;
        tokio::time::sleep(interval).await;
    }
}

/// Returns what it has removed.
async fn reconcile(connection: &Connection, local: &Cache<Workload>, key: &Key) -> Result<Vec<Identity>> {
    // A copy is younger than its original. So if these are read first, and the API server (the cache may lag)
    // then has no original, it has gone. Deleting by uid spares whatever is sent for a successor meanwhile.
    let copies = connection.copies(key);
    if plan(&Snapshot { copies: &copies, original: local.get(key).as_deref() }).is_empty() {
        return Ok(Vec::new());
    }
    let original = local.fetch(key).await?;
    let orphans = plan(&Snapshot { copies: &copies, original: original.as_deref() });
    connection.remove(&orphans).await?;
    Ok(orphans)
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
    use tracing_test::traced_test;

    use super::*;
    use crate::runtime::Error;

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

//! One scenario's part of the history.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::Version;

/// Versions in order of arrival. Only those of one kind in one cluster are in the order of their writes.
#[derive(Default)]
pub struct Journal {
    versions: watch::Sender<Vec<Arc<Version>>>,
}

impl Journal {
    pub(crate) fn push(&self, version: Arc<Version>) {
        self.versions.send_modify(|versions| versions.push(version));
    }

    pub fn versions(&self) -> Vec<Arc<Version>> {
        self.versions.borrow().clone()
    }

    /// Waits for versions beyond the first `read`, and returns only those.
    pub async fn after(&self, read: usize, deadline: Instant) -> Option<Vec<Arc<Version>>> {
        let mut changes = self.versions.subscribe();
        let grown = changes.wait_for(|versions| versions.len() > read);
        Some(tokio::time::timeout_at(deadline, grown).await.ok()?.ok()?[read..].to_vec())
    }

    /// Waits until no version has come for `quiet`, and tells whether that was before the deadline.
    pub async fn at_rest(&self, quiet: Duration, deadline: Instant) -> bool {
        let mut changes = self.versions.subscribe();
        while Instant::now() < deadline {
            if tokio::time::timeout(quiet, changes.changed()).await.is_err() {
                return true;
            }
        }
        false
    }

    /// Shows `is_enough` the history, now and after each change, until it is satisfied or time is up.
    pub(crate) async fn wait(
        &self,
        deadline: Instant,
        is_enough: &mut dyn FnMut(&[Arc<Version>]) -> bool,
    ) -> bool {
        let mut changes = self.versions.subscribe();
        loop {
            // A copy, so that a slow or panicking scenario never holds up the watches.
            let versions = changes.borrow_and_update().clone();
            if is_enough(&versions) {
                return true;
            }
            if Instant::now() >= deadline
                || tokio::time::timeout_at(deadline, changes.changed()).await.is_err()
            {
                return false;
            }
        }
    }
}

/// The last version of each object that still exists, in order of creation.
pub fn latest<'a>(versions: impl IntoIterator<Item = &'a Arc<Version>>) -> Vec<Arc<Version>> {
    let mut places = HashMap::new();
    let mut objects: Vec<&Arc<Version>> = Vec::new();
    for version in versions {
        let place = *places.entry(version.uid()).or_insert(objects.len());
        match objects.get_mut(place) {
            Some(earlier) => *earlier = version,
            None => objects.push(version),
        }
    }
    objects.into_iter().filter(|version| !version.deleted).cloned().collect()
}

//! Waits for the history of one cluster.

use std::sync::Arc;

use super::cluster::Cluster;
use crate::api::{Resource, metadata_text, revision};
use crate::error::{Step, Stop};
use crate::history::{Query, Select, Version, latest};
use crate::names::scope_of;

impl Cluster {
    /// The matching versions, once the history has caught up with what the API server holds now.
    pub(crate) async fn caught_up(&self, query: &Query) -> Step<Vec<Arc<Version>>> {
        self.require_recorded(query.resource)?;
        let kind = Query { select: Select::All, ..query.clone() };
        let listing = self.rest()?.list(query.resource, query.namespace.as_deref(), "").await?;
        let stored: Vec<_> = listing
            .items
            .iter()
            .filter(|item| {
                query.namespace.is_some() || scope_of(metadata_text(item, "name")) == Some(&self.scope.name)
            })
            .map(|item| (metadata_text(item, "uid"), revision(item)))
            .collect();
        let is_level = self
            .scope
            .journal
            .wait(self.deadline(), &mut |versions| {
                let seen = kind.among(versions);
                let has_writes =
                    stored.iter().all(|&(uid, at)| seen.iter().any(|v| v.uid() == uid && v.revision >= at));
                let is_stored = |version: &Version| stored.iter().any(|&(uid, _)| uid == version.uid());
                has_writes
                    && latest(&seen)
                        .iter()
                        .all(|version| version.revision > listing.revision || is_stored(version))
            })
            .await;
        if is_level {
            Ok(query.among(&self.scope.journal.versions()))
        } else {
            Err(self.lagging_watch(query.resource))
        }
    }

    /// Waits until `look` finds something in the matching versions. `None` means that time ran out.
    pub(crate) async fn await_matching<T>(
        &self,
        query: &Query,
        mut look: impl FnMut(&[Arc<Version>]) -> Step<Option<T>>,
    ) -> Step<Option<T>> {
        self.require_recorded(query.resource)?;
        let (mut found, mut known) = (Ok(None), None);
        self.scope
            .journal
            .wait(self.deadline(), &mut |versions| {
                let matching = query.among(versions);
                if known.replace(matching.len()) != Some(matching.len()) {
                    found = look(&matching);
                }
                !matches!(found, Ok(None))
            })
            .await;
        match found? {
            Some(found) => Ok(Some(found)),
            // Blame the implementation only if the API server answers and the watch is level with it.
            None => look(&self.caught_up(query).await?),
        }
    }

    pub(crate) fn out_of_time(&self, query: &Query) -> String {
        let timeout = humantime::format_duration(self.session.timeout());
        format!("{query} did not reach this within {timeout}")
    }

    fn require_recorded(&self, resource: Resource) -> Step {
        match (self.state()?.recorded.contains(&resource), resource.is_recorded()) {
            (true, _) => Ok(()),
            (false, true) => Err(Stop::Skipped(format!("{resource} is not installed on {}", self.name()))),
            (false, false) => Err(Stop::misuse(format!("the history does not hold {resource} objects"))),
        }
    }
}

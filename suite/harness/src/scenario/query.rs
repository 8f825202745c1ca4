//! Which objects a handle or a set stands for.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use clusters::ClusterName;

use super::{Cluster, scope_of, without_scope};
use crate::api::{Resource, metadata_text, revision};
use crate::history::{Version, latest};
use crate::{Step, Stop};

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub(crate) cluster: ClusterName,
    pub(crate) resource: Resource,
    pub(crate) namespace: Option<String>,
    pub(crate) select: Select,
}

#[derive(Clone, Debug)]
pub(crate) enum Select {
    All,
    /// Whichever object has this name, also after a recreation.
    Name(String),
    /// This very object.
    Uid {
        name: String,
        uid: String,
    },
    Label(String, String),
    /// The owner's uid is unknown only if the scenario did not create it.
    OwnedBy {
        resource: Resource,
        name: String,
        uid: Option<String>,
    },
}

impl Select {
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::Uid { name, .. } => Some(name),
            _ => None,
        }
    }

    fn matches(&self, version: &Version) -> bool {
        match self {
            Self::All => true,
            Self::Name(name) => version.name() == name,
            Self::Uid { uid, .. } => version.uid() == uid,
            Self::Label(key, value) => version.label(key) == Some(value),
            Self::OwnedBy { uid: Some(uid), .. } => version.owners().iter().any(|owner| owner.uid == *uid),
            Self::OwnedBy { resource, name, uid: None } => {
                version.owners().iter().any(|owner| owner.kind == resource.as_ref() && owner.name == *name)
            }
        }
    }
}

impl Query {
    /// The matching versions. An object that has matched once is followed to its end.
    pub(crate) fn among(&self, versions: &[Arc<Version>]) -> Vec<Arc<Version>> {
        let mut followed = HashSet::new();
        let mut matching = Vec::new();
        for version in versions.iter().filter(|version| self.covers(version)) {
            if followed.contains(version.uid()) || self.select.matches(version) {
                followed.insert(version.uid());
                matching.push(version.clone());
            }
        }
        matching
    }

    fn covers(&self, version: &Version) -> bool {
        (version.cluster, version.resource, &version.meta.namespace)
            == (self.cluster, self.resource, &self.namespace)
    }

    /// Nothing has matched in these versions.
    pub(crate) fn check_absent(&self, versions: &[Arc<Version>]) -> Step {
        match self.among(versions).first() {
            None => Ok(()),
            Some(found) => Err(Stop::mismatch(
                format!("{self} must never exist"),
                "none",
                without_scope(&found.target().to_string()),
            )),
        }
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, cluster) = (self.resource, self.cluster);
        f.write_str(&without_scope(&match &self.select {
            Select::All => format!("Any {kind} on {cluster}"),
            Select::Name(name) | Select::Uid { name, .. } => format!("{kind} {name} on {cluster}"),
            Select::Label(key, value) => format!("Any {kind} with {key}={value} on {cluster}"),
            Select::OwnedBy { resource, name, .. } => format!("{kind} of {resource} {name} on {cluster}"),
        }))
    }
}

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
        let patience = humantime::format_duration(self.session.options.patience);
        format!("{query} did not reach this within {patience}")
    }

    fn require_recorded(&self, resource: Resource) -> Step {
        match (self.site()?.recorded.contains(&resource), resource.is_recorded()) {
            (true, _) => Ok(()),
            (false, true) => Err(Stop::Skipped(format!("{resource} is not installed on {}", self.name()))),
            (false, false) => Err(Stop::misuse(format!("the history does not hold {resource} objects"))),
        }
    }
}

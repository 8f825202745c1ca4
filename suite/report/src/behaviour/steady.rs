//! Leaves out of a digest what varies by itself.

use std::collections::BTreeMap;
use std::fmt;

use super::ObjectDigest;

pub(super) type Facts = BTreeMap<String, String>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub kind: String,
    name: String,
    cluster: String,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name, self.cluster)
    }
}

pub(super) fn steady(_objects: &[ObjectDigest]) -> BTreeMap<Identity, Vec<Facts>> {
    BTreeMap::new()
}

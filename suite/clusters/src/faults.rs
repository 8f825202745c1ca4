//! The words for what the proxy sees of a controller's writes, and for what it does to them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::ClusterName;

/// In the order in which they are replayed. A restart costs least while the clusters hold little.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// The write commits, and the queueing controller is killed before it has the reply.
    Crash,
    /// The write commits, and the controller gets a 500 or a closed connection.
    LostReply,
    /// The write is answered with 409, 429 or 500, and does not reach the API server.
    Refuse,
    /// From just before the write, watches of its kind are held back for a moment.
    Lag,
}

impl Fault {
    pub const ALL: [Self; 4] = [Self::Crash, Self::LostReply, Self::Refuse, Self::Lag];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Create,
    Update,
    Patch,
    Delete,
}

/// One write of a scenario, such as `manager:patch:workloads/status:2`. Only successful writes of the same sort are
/// counted, so it names the same one however the writes to other kinds fall between them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WriteId {
    pub cluster: ClusterName,
    pub verb: Verb,
    /// As a role names it.
    pub resource: String,
    /// From 1.
    pub number: u16,
}

impl WriteId {
    pub fn plural(&self) -> &str {
        self.resource.split_once('/').map_or(&self.resource, |(plural, _)| plural)
    }
}

impl fmt::Display for WriteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}:{}", self.cluster, self.verb, self.resource, self.number)
    }
}

impl FromStr for WriteId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let [cluster, verb, resource, number] = text.split(':').collect::<Vec<_>>()[..] else {
            return Err("write it as CLUSTER:VERB:RESOURCE:NUMBER, such as manager:patch:workloads/status:2");
        };
        let cluster = ClusterName::ALL.into_iter().find(|it| it.to_string() == cluster);
        Ok(Self {
            cluster: cluster.ok_or("the cluster is manager, worker1 or worker2")?,
            verb: verb.parse().map_err(|_| "the verb is create, update, patch or delete")?,
            resource: resource.to_owned(),
            number: number.parse().ok().filter(|number| *number > 0).ok_or("the number counts from 1")?,
        })
    }
}

/// A fault, and the writes that it is to hit, each once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Injection {
    pub fault: Fault,
    pub at: BTreeSet<WriteId>,
}

/// A controller of the implementation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    /// Where it runs. The manager's also writes to the workers.
    pub cluster: ClusterName,
    pub is_queueing: bool,
}

impl Writer {
    pub(crate) const MANAGER: Self = Self { cluster: ClusterName::Manager, is_queueing: true };
}

/// A write that reached an API server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub id: WriteId,
    pub writer: Writer,
    pub namespace: Option<String>,
    /// A creation has none.
    pub name: Option<String>,
    pub has_succeeded: bool,
    pub at: SystemTime,
}

/// What the proxy has seen of one scenario.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub writes: Vec<Write>,
    /// The writes that a fault has hit.
    pub hit: BTreeSet<WriteId>,
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn a_printed_write_can_be_typed_again() {
        let text = "worker2:patch:workloads/status:12";
        let id: WriteId = text.parse().unwrap();
        assert_eq!((id.to_string().as_str(), id.plural()), (text, "workloads"));
    }

    #[rstest]
    #[case("3", "CLUSTER:VERB")]
    #[case("worker3:patch:jobs:1", "the cluster")]
    #[case("manager:get:jobs:1", "the verb")]
    #[case("manager:patch:jobs:0", "from 1")]
    fn a_wrong_one_is_explained(#[case] text: &str, #[case] cause: &str) {
        assert!(text.parse::<WriteId>().unwrap_err().contains(cause));
    }
}

//! Numbers the writes of each scenario, and decides which of them a fault hits.

use std::collections::{BTreeSet, HashMap};
use std::time::SystemTime;

use http::StatusCode;

use super::call::Target;
use crate::{ClusterName, Fault, Injection, Traffic, Verb, Write, WriteId, Writer};

#[derive(Default)]
pub(super) struct Ledger {
    accounts: HashMap<String, Account>,
    /// A controller that has come to a crash must end, even if that scenario has.
    due_to_crash: BTreeSet<ClusterName>,
}

#[derive(Default)]
struct Account {
    injection: Option<Injection>,
    traffic: Traffic,
    /// Where the queueing controller is already dead, as far as this scenario goes.
    crashed: BTreeSet<ClusterName>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub writer: Writer,
    pub cluster: ClusterName,
    pub verb: Verb,
    pub target: Target<'a>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Before {
    Forward,
    Lag,
    Refuse(StatusCode),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum After {
    Reply,
    Fail,
    Disconnect,
    Crash,
}

impl Ledger {
    pub(super) fn open(&mut self, scope: String, injection: Option<Injection>) {
        self.accounts.insert(scope, Account { injection, ..Account::default() });
    }

    pub(super) fn close(&mut self, scope: &str) -> Traffic {
        self.accounts.remove(scope).unwrap_or_default().traffic
    }

    pub(super) fn due_to_crash(&self) -> BTreeSet<ClusterName> {
        self.due_to_crash.clone()
    }

    pub(super) fn has_ended(&mut self, cluster: ClusterName) {
        self.due_to_crash.remove(&cluster);
        for account in self.accounts.values_mut() {
            account.crashed.remove(&cluster);
        }
    }

    pub(super) fn before(&mut self, attempt: Attempt) -> Before {
        let Some(account) = self.account_of(attempt.target) else { return Before::Forward };
        let id = account.next_id(attempt);
        if attempt.writer.is_queueing && account.crashed.contains(&attempt.writer.cluster) {
            // Left without an answer, it would keep one of the controller's few threads from the other scenarios.
            Before::Refuse(StatusCode::INTERNAL_SERVER_ERROR)
        } else if account.hits(Fault::Refuse, &id) {
            Before::Refuse(refusal(&id))
        } else if account.hits(Fault::Lag, &id) {
            Before::Lag
        } else {
            Before::Forward
        }
    }

    pub(super) fn after(&mut self, attempt: Attempt, has_succeeded: bool) -> After {
        let Attempt { writer, target, .. } = attempt;
        let Some(account) = self.account_of(target) else { return After::Reply };
        let id = account.next_id(attempt);
        let after = if has_succeeded && account.hits(Fault::LostReply, &id) {
            if variant(&id).is_multiple_of(2) { After::Fail } else { After::Disconnect }
        } else if has_succeeded && writer.is_queueing && account.hits(Fault::Crash, &id) {
            account.crashed.insert(writer.cluster);
            After::Crash
        } else {
            After::Reply
        };
        let [namespace, name] = [target.namespace, target.name].map(|it| it.map(str::to_owned));
        account.traffic.writes.push(Write {
            id,
            writer,
            namespace,
            name,
            has_succeeded,
            at: SystemTime::now(),
        });
        if after == After::Crash {
            self.due_to_crash.insert(writer.cluster);
        }
        after
    }

    fn account_of(&mut self, target: Target) -> Option<&mut Account> {
        let address = target.namespace.or(target.name)?;
        let is_in =
            |scope: &str| address.strip_prefix(scope).is_some_and(|it| it.is_empty() || it.starts_with('-'));
        self.accounts.iter_mut().find_map(|(scope, account)| is_in(scope).then_some(account))
    }
}

impl Account {
    fn next_id(&self, Attempt { cluster, verb, target, .. }: Attempt) -> WriteId {
        let resource = target.resource();
        let is_alike = |Write { id, has_succeeded, .. }: &&Write| {
            *has_succeeded && (id.cluster, id.verb, &id.resource) == (cluster, verb, &resource)
        };
        let earlier = self.traffic.writes.iter().rev().find(is_alike).map_or(0, |write| write.id.number);
        WriteId { cluster, verb, resource, number: earlier.saturating_add(1) }
    }

    fn hits(&mut self, fault: Fault, id: &WriteId) -> bool {
        self.injection.as_ref().is_some_and(|it| it.fault == fault && it.at.contains(id))
            && self.traffic.hit.insert(id.clone())
    }
}

/// A fault has several forms. The write alone picks one, so that a replay meets the same.
fn variant(id: &WriteId) -> usize {
    usize::from(id.number) + id.resource.len()
}

fn refusal(id: &WriteId) -> StatusCode {
    match variant(id) % 3 {
        // To a creation or a deletion, a conflict would say something untrue of what exists.
        0 if matches!(id.verb, Verb::Update | Verb::Patch) => StatusCode::CONFLICT,
        1 => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCOPE: &str = "bc-x1y2z-1";

    fn ledger(fault: Fault, at: &[&str]) -> Ledger {
        let mut ledger = Ledger::default();
        let at = at.iter().map(|id| id.parse().unwrap()).collect();
        ledger.open(SCOPE.to_owned(), Some(Injection { fault, at }));
        ledger
    }

    fn patch(namespace: &'static str, plural: &'static str) -> Attempt<'static> {
        Attempt {
            writer: Writer { cluster: ClusterName::Manager, is_queueing: true },
            cluster: ClusterName::Manager,
            verb: Verb::Patch,
            target: Target {
                path: "",
                namespace: Some(namespace),
                plural,
                name: Some("a"),
                subresource: None,
            },
        }
    }

    #[test]
    fn a_write_is_refused_once_and_only_successes_of_its_sort_count() {
        let (mut ledger, job) = (ledger(Fault::Refuse, &["manager:patch:jobs:2"]), patch(SCOPE, "jobs"));
        for (earlier, has_succeeded) in [(job, false), (patch(SCOPE, "pods"), true), (job, true)] {
            assert_eq!(ledger.before(earlier), Before::Forward);
            ledger.after(earlier, has_succeeded);
        }

        assert_eq!(ledger.before(patch("bc-x1y2z-12", "jobs")), Before::Forward, "another scenario's");
        assert_eq!(ledger.before(job), Before::Refuse(StatusCode::CONFLICT));
        assert_eq!(ledger.before(job), Before::Forward);
        assert_eq!(ledger.close(SCOPE).hit.len(), 1);
    }

    #[test]
    fn only_the_reply_to_a_success_is_lost() {
        let mut ledger = ledger(Fault::LostReply, &["manager:patch:jobs:1", "manager:patch:jobs:2"]);
        let replies = [false, true, true, true].map(|success| ledger.after(patch(SCOPE, "jobs"), success));
        assert_eq!(replies, [After::Reply, After::Disconnect, After::Fail, After::Reply]);
    }

    #[test]
    fn after_a_crash_nothing_more_is_written_until_the_controller_has_ended() {
        let mut ledger = ledger(Fault::Crash, &["manager:patch:jobs:1"]);
        assert_eq!(ledger.after(patch(SCOPE, "jobs"), true), After::Crash);
        assert_eq!(ledger.before(patch(SCOPE, "pods")), Before::Refuse(StatusCode::INTERNAL_SERVER_ERROR));
        assert_eq!(ledger.due_to_crash(), [ClusterName::Manager].into());

        ledger.has_ended(ClusterName::Manager);

        assert_eq!(ledger.before(patch(SCOPE, "pods")), Before::Forward);
        assert!(ledger.due_to_crash().is_empty());
    }
}

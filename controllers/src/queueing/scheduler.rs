//! One scheduling cycle over a tree of cohorts: who gets quota, who must make room, and why the rest wait.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashSet, btree_set},
    sync::Arc,
};

use batch_api::{
    kueue::{Admission, PreemptionPolicy, QueueingStrategy, Reason},
    quantity::Amount,
};

use super::{
    assignment::{Assigner, Flavors, NoFit, Nomination},
    cache::{EquivalenceClass, Position},
    demand::Demand,
    nodes::Nodes,
    occupancy::{Member, Occupancy},
    preemption::Preemptor,
    tree::{Share, Tree},
    usage::Usage,
};
use crate::{config::PreemptionStrategy, runtime::Key};

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Reserve {
        workload: Key,
        admission: Admission,
    },
    Preempt {
        victim: Key,
        preemptor: Key,
        reason: Reason,
    },
    /// The head of a StrictFIFO queue waits, and those behind it are not looked at.
    Block {
        workload: Key,
        explanation: String,
    },
    /// What is left of a class waits.
    MarkInadmissible {
        cluster_queue: String,
        class: Arc<str>,
        explanation: String,
    },
    /// Whether the first of a class that waits does so only for its victims.
    SetPreempting {
        workload: Key,
        is_preempting: bool,
    },
    /// It would fit, but the cycle has made as many reservations as it may.
    Postpone {
        workload: Key,
    },
}

pub(super) struct Snapshot<'a> {
    pub tree: &'a Tree<'a>,
    pub members: &'a [Member<'a>],
    pub flavors: &'a Flavors,
    pub nodes: &'a Nodes,
    /// What all Workloads, of any tree, hold of each domain.
    pub domains: &'a Usage,
    /// Empty unless fair sharing is on.
    pub strategies: &'a [PreemptionStrategy],
    pub selects_namespace: &'a dyn Fn(&Member, &str) -> bool,
    /// Whether a write to this Workload is still unconfirmed.
    pub is_busy: &'a dyn Fn(&Key) -> bool,
    /// Whether it was waiting for its victims when it was last looked at.
    pub is_preempting: &'a dyn Fn(&Key) -> bool,
    /// The most reservations to make.
    pub limit: usize,
}

/// A ClusterQueue with waiting Workloads.
struct Contender<'a> {
    member: &'a Member<'a>,
    /// The first of each class that has yet to be looked at, and those behind it.
    heads: BTreeMap<(Turn, &'a Position), (&'a EquivalenceClass, btree_set::Iter<'a, Position>)>,
    nominee: Option<Nominee<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// A preemptor that waited behind a borrower of its own queue would lose the freed quota to its victim, for ever.
    AheadOfTheQueue,
    InOrder,
}

/// The first of a contender's heads.
struct Nominee<'a> {
    position: &'a Position,
    nomination: Nomination<'a>,
    /// Under fair sharing, each node from the root down: whether it would borrow for this, and its share then.
    shares: Vec<(usize, (bool, Share))>,
    /// Under fair sharing it goes before other borrowers, or a victim with no greater share would return, for ever.
    has_preempted: bool,
    /// How many turns had been taken. A later turn can only make its rank worse.
    turns: usize,
}

struct Cycle<'a> {
    snapshot: &'a Snapshot<'a>,
    now: Occupancy<'a>,
    later: Occupancy<'a>,
    victims: HashSet<&'a Key>,
    turns: usize,
    actions: Vec<Action>,
}

impl<'a> Snapshot<'a> {
    pub fn plan(&'a self) -> Vec<Action> {
        let now = Occupancy::new(self.tree, self.members, self.nodes, self.domains);
        let mut cycle = Cycle {
            snapshot: self,
            later: now.clone(),
            now,
            victims: HashSet::new(),
            turns: 0,
            actions: Vec::new(),
        };
        let active =
            self.members.iter().filter(|member| member.is_active && !member.state.classes.is_empty());
        let mut contenders: Vec<_> = active.map(|member| Contender::new(member, self)).collect();
        let mut reserved = 0;
        while let Some(at) = (0..contenders.len()).min_by(|&a, &b| contenders[a].compare(&contenders[b])) {
            let contender = &mut contenders[at];
            match contender.nominee.take().filter(|nominee| nominee.turns == cycle.turns) {
                None => cycle.nominate(contender),
                Some(nominee) if nominee.nomination.outcome.victims.is_some() => {
                    cycle.preempt(contender, nominee)
                }
                // Nobody may overtake it. The event that ends its write starts another cycle.
                Some(nominee) if (self.is_busy)(&nominee.position.key) => break,
                Some(nominee) if reserved == self.limit => {
                    cycle.actions.push(Action::Postpone { workload: nominee.position.key.clone() });
                    break;
                }
                Some(nominee) => {
                    cycle.reserve(contender, nominee);
                    reserved += 1;
                }
            }
            contenders.retain(|contender| !contender.heads.is_empty());
        }
        cycle.actions
    }

    /// How the demand would be met if no Workload held anything.
    fn nominate_alone(&self, home: &'a Member<'a>, demand: &Demand) -> Result<Usage, NoFit> {
        let nothing = Usage::default();
        let empty = Occupancy::new(self.tree, &[], self.nodes, &nothing);
        let assigner = Assigner { home, flavors: self.flavors, now: &empty, later: &empty, preemptor: None };
        assigner.nominate(demand).map(|nomination| Usage::of(&nomination.assignments))
    }
}

impl<'a> Contender<'a> {
    fn new(member: &'a Member<'a>, snapshot: &Snapshot) -> Self {
        let keeps_order = member.spec.queueing_strategy == QueueingStrategy::StrictFifo;
        let heads = member.state.classes.values().filter_map(|class| {
            let mut members = class.members.iter();
            let first = members.next()?;
            let overtakes = !keeps_order && (snapshot.is_preempting)(&first.key);
            Some(((if overtakes { Turn::AheadOfTheQueue } else { Turn::InOrder }, first), (class, members)))
        });
        Self { member, heads: heads.collect(), nominee: None }
    }

    /// The least goes first: one that has yet to nominate, then whoever borrows less, then by place in the queue.
    fn compare(&self, other: &Self) -> Ordering {
        let (Some(ours), Some(theirs)) = (&self.nominee, &other.nominee) else {
            return self.nominee.is_some().cmp(&other.nominee.is_some());
        };
        let borrowing = match ours.shares.iter().zip(&theirs.shares).find(|(a, b)| a.0 != b.0) {
            Some(((_, a), (_, b))) => {
                a.0.cmp(&b.0).then(theirs.has_preempted.cmp(&ours.has_preempted)).then(a.1.compare(b.1))
            }
            None => ours.nomination.outcome.height.cmp(&theirs.nomination.outcome.height),
        };
        borrowing.then(ours.position.cmp(theirs.position))
    }
}

impl<'a> Cycle<'a> {
    /// Finds the first head a way in, or else has it wait.
    fn nominate(&mut self, contender: &mut Contender<'a>) {
        let (&Snapshot { members, flavors, strategies, selects_namespace, .. }, home) =
            (self.snapshot, contender.member);
        let Some((&(_, position), &(class, _))) = contender.heads.first_key_value() else { return };
        let unselected = || "The ClusterQueue's namespaceSelector does not select this namespace".to_owned();
        let obstacle = (!selects_namespace(home, &class.demand.namespace)).then(unselected);
        if let Some(explanation) = obstacle.or_else(|| class.demand.violation.clone()) {
            contender.heads.pop_first();
            return self.mark_inadmissible(home, class, explanation);
        }
        let preemptor = Some(Preemptor { position, home, members, spoken_for: &self.victims, strategies });
        let assigner = Assigner { home, flavors, now: &self.now, later: &self.later, preemptor };
        let Ok(nomination) = assigner.nominate(&class.demand) else {
            self.set_preempting(position, false);
            self.keep_for_blocked_head(home, &class.demand);
            return self.wait(contender);
        };
        let shares = self.shares(home, &Usage::of(&nomination.assignments));
        let has_preempted = (self.snapshot.is_preempting)(&position.key);
        contender.nominee = Some(Nominee { position, nomination, shares, has_preempted, turns: self.turns });
    }

    fn shares(&self, home: &Member, wanted: &Usage) -> Vec<(usize, (bool, Share))> {
        if self.snapshot.strategies.is_empty() {
            return Vec::new();
        }
        let (tree, mut ledger) = (self.snapshot.tree, self.later.ledger.clone());
        tree.charge(&mut ledger, home.node, wanted, 1);
        let borrows =
            |node| tree.columns(wanted).any(|(column, _)| tree.unused(&ledger, node, column) < Amount::ZERO);
        let mut shares: Vec<_> =
            tree.path(home.node).map(|at| (at, (borrows(at), tree.share(&ledger, at)))).collect();
        shares.reverse();
        shares
    }

    /// A StrictFIFO head that waits for its queue's own quota, and cannot simply reclaim it, lends no more of that.
    fn keep_for_blocked_head(&mut self, home: &'a Member<'a>, demand: &Demand) {
        let (tree, spec) = (self.snapshot.tree, home.spec);
        if spec.queueing_strategy == QueueingStrategy::StrictFifo
            && spec.preemption.reclaim_within_cohort != PreemptionPolicy::Any
            && !tree.is_root(home.node)
            && let Ok(wanted) = self.snapshot.nominate_alone(home, demand)
            && tree.borrowing_height(&self.later.ledger, home.node, &wanted) == 0
        {
            self.later.add_quota(home.node, &wanted);
            self.turns += 1;
        }
    }

    fn reserve(&mut self, contender: &mut Contender<'a>, Nominee { position, nomination, .. }: Nominee<'a>) {
        let member = contender.member;
        self.now.add_quota(member.node, &Usage::of(&nomination.assignments));
        self.promise(member, &nomination);
        let admission =
            Admission { cluster_queue: member.name.to_owned(), pod_set_assignments: nomination.assignments };
        self.actions.push(Action::Reserve { workload: position.key.clone(), admission });
        if let Some((_, (class, mut behind))) = contender.heads.pop_first() {
            contender.heads.extend(behind.next().map(|next| ((Turn::InOrder, next), (class, behind))));
        }
    }

    fn preempt(&mut self, contender: &mut Contender<'a>, Nominee { position, nomination, .. }: Nominee<'a>) {
        for victim in nomination.outcome.victims.iter().flatten() {
            let key = &victim.reservation.position.key;
            self.later.remove(victim.node, victim.reservation);
            self.victims.insert(key);
            if !victim.reservation.evicted {
                let (preemptor, reason) = (position.key.clone(), victim.reason);
                self.actions.push(Action::Preempt { victim: key.clone(), preemptor, reason });
            }
        }
        self.set_preempting(position, true);
        self.promise(contender.member, &nomination);
        self.wait(contender);
    }

    fn set_preempting(&mut self, Position { key, .. }: &Position, is_preempting: bool) {
        if (self.snapshot.is_preempting)(key) != is_preempting {
            self.actions.push(Action::SetPreempting { workload: key.clone(), is_preempting });
        }
    }

    fn promise(&mut self, member: &Member, nomination: &Nomination) {
        let domains = Usage::of_domains(&nomination.assignments);
        self.later.add_quota(member.node, &Usage::of(&nomination.assignments));
        self.later.add_domains(&domains);
        self.now.add_domains(&domains);
        self.turns += 1;
    }

    /// The explanation says nothing of the present usage, or every admission would rewrite every waiting Workload.
    fn wait(&mut self, contender: &mut Contender<'a>) {
        let Some(((_, head), (class, _))) = contender.heads.pop_first() else { return };
        let explanation = match self.snapshot.nominate_alone(contender.member, &class.demand) {
            Ok(_) => "Waiting for quota that other Workloads hold".to_owned(),
            Err(no_fit) => no_fit.to_string(),
        };
        if contender.member.spec.queueing_strategy == QueueingStrategy::StrictFifo {
            contender.heads.clear();
            self.actions.push(Action::Block { workload: head.key.clone(), explanation });
        } else {
            self.mark_inadmissible(contender.member, class, explanation);
        }
    }

    fn mark_inadmissible(&mut self, member: &Member, class: &EquivalenceClass, explanation: String) {
        let (cluster_queue, class) = (member.name.to_owned(), Arc::clone(&class.id));
        self.actions.push(Action::MarkInadmissible { cluster_queue, class, explanation });
    }
}

position: 22

introduction:
  title: Cohorts and fair sharing
  summary: >-
    ClusterQueues in one cohort lend each other the quota that they do not use, and take it back by preemption.
    Cohorts can be members of further cohorts.
  glossary:
    - term: borrows
      meaning: Said of a ClusterQueue or cohort that uses more than its own quota.
    - term: share
      meaning: >-
        The part of its cohort's quota that a ClusterQueue borrows, for the resource where that is greatest, divided by
        its `fairSharing.weight`.
  not_covered: Admission fair sharing, cohorts whose parents form a circle, and the status of a Cohort.

features:
  - name: Cohorts
    meaning: Borrowing and reclaiming within trees of cohorts.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Cohort, plural: cohorts }

profiles:
  - name: FairSharing
    meaning: Fair sharing is on, with the strategies `LessThanOrEqualToFinalShare` and `LessThanInitialShare`.

requirements:
  - id: COH-01
    title: Unused quota is lent.
    text: >-
      A ClusterQueue admits beyond its nominal quota while its cohort has that much unused, and no further. Its
      status says how much is `borrowed`. Quota that one member frees admits the waiting jobs of another.
    level: core
    applies_to: [any job]

  - id: COH-02
    title: Limits bound borrowing and lending.
    text: >-
      A ClusterQueue never uses more than its nominal quota and its `borrowingLimit`. The other members together
      never use more of its quota than its `lendingLimit`, and the rest is always there for its own jobs.
    level: core
    applies_to: [any job]

  - id: COH-03
    title: Quota that has left is not lent.
    text: >-
      When a member is deleted, leaves, or has its quota lowered, nothing more is admitted on what it had. What a
      member still runs counts against the cohort even after it has lost its quota for that resource.
    level: core
    applies_to: [any job]

  - id: COH-04
    title: A lender can reclaim its quota.
    text: >-
      A job that fits its queue's nominal quota preempts borrowers as `reclaimWithinCohort` allows: `Never` none,
      `LowerPriority` those of a lower priority, and `Any` all. A victim is `Preempted` with reason
      `InCohortReclamation`, is stopped, and runs again when there is room.
    level: core
    applies_to: [any job]

  - id: COH-05
    title: Only what is borrowed is reclaimed.
    text: >-
      Reclaiming spares a ClusterQueue that is within its nominal quota, stops as soon as a borrower is, and takes
      from borrowers before the preemptor's own queue.
    level: core
    applies_to: [any job]

  - id: COH-06
    title: A borrower preempts only by policy.
    text: >-
      A job that must borrow preempts other borrowers only under `borrowWithinCohort: LowerPriority`, and only those
      of a lower priority that is not above `maxPriorityThreshold`. The reason is `InCohortReclaimWhileBorrowing`.
    level: core
    applies_to: [any job]

  - id: COH-07
    title: Who need not borrow goes first.
    text: >-
      Freed quota goes to a job that fits its own queue's nominal quota before one that would borrow, whatever their
      priorities. Among borrowers the higher priority goes first.
    level: core
    applies_to: [any job]

  - id: COH-08
    title: Cohorts form trees.
    text: >-
      Quota is lent across a tree of Cohorts, and a Cohort may add quota of its own. Its limits bound what all its
      members together borrow and lend. A member may reclaim, from outside its cohort, what that cohort has the quota
      for. Such outsiders are preempted before the members of its cohort.
    level: core
    applies_to: [any job]

  - id: COH-09
    title: Fungibility decides between flavors.
    text: >-
      By default the first flavor that fits is taken, even by borrowing. With `whenCanBorrow: TryNextFlavor` a later
      one that needs no borrowing wins. `preference` decides between borrowing in one flavor and preempting in
      another, and a flavor where nobody can be preempted is passed over. Reclaiming in one flavor goes before
      preempting in the own queue in another.
    level: core
    applies_to: [any job]

  - id: COH-10
    title: Senseless limits are refused.
    text: >-
      A limit without a cohort above, a negative limit, a `lendingLimit` above a ClusterQueue's nominal quota, and
      `borrowWithinCohort` without `reclaimWithinCohort` are refused.
    level: core
    applies_to: [ClusterQueue, Cohort]

  - id: COH-11
    title: Any tree comes to a right rest.
    text: >-
      Whatever the queues, limits and jobs, no limit is exceeded, no job waits that would fit, and none waits within
      its queue's nominal quota that `reclaimWithinCohort: Any` could make room for. A job that is evicted
      need not count towards the limits while it stops.
    level: core
    applies_to: [Job]

  - id: COH-12
    title: The smallest share is served first.
    text: >-
      Under fair sharing, freed quota goes to the ClusterQueue that would then have the smallest share, whatever the
      priorities. `status.fairSharing.weightedShare` gives the share in thousandths. A job that need not borrow goes
      first, whatever the share of its queue.
    level: extended
    needs: the profile `FairSharing`
    applies_to: [Job]

  - id: COH-13
    title: Preemption evens out shares.
    text: >-
      Under fair sharing, a borrower preempts from a ClusterQueue with a greater share until their shares are even,
      with reason `InCohortFairSharing`. A ClusterQueue within its nominal quota loses nothing, even with a weight of
      0. A victim whose loss leaves its queue the greater share is taken first, and an equal share is no ground.
    level: extended
    needs: the profile `FairSharing`
    applies_to: [Job]

  - id: COH-14
    title: Reclaiming reaches a worker.
    text: >-
      A dispatched job that is preempted in a cohort on the manager is removed from its worker, and the quota goes
      to its owner.
    level: extended
    needs: MultiKueue
    applies_to: [any job]

  - id: COH-15
    title: A preemptor gets the quota that it has freed.
    text: >-
      Under `BestEffortFIFO`, a job that has preempted is admitted once its victims have stopped, even if a job ahead
      of it in its queue still waits. Else a victim would take the quota back, and be preempted again without end.
    level: core
    applies_to: [Job]

  - id: COH-16
    title: A preemptor avoids borrowing only while its queue has quota left.
    text: >-
      A job that may both reclaim and preempt in its own queue does both, so that it need not borrow, if its queue is
      below its nominal quota. Otherwise it borrows what is unused, and preempts only in its own queue for the rest.
      Under `borrowWithinCohort` it reclaims only if the victims in its own queue do not suffice.
    level: core
    applies_to: [Job]

  - id: COH-17
    title: A job beyond its queue's nominal quota preempts only by policy.
    text: >-
      A job that asks for more than its ClusterQueue's nominal quota preempts nothing, not even in its own queue,
      unless `borrowWithinCohort` lets it preempt in order to borrow.
    level: core
    applies_to: [Job]

  - id: COH-18
    title: A strict queue stops lending what its head waits for.
    text: >-
      While the head of a `StrictFIFO` queue waits for that queue's own quota and cannot reclaim it, no more of that
      quota is lent. A `BestEffortFIFO` queue goes on lending.
    level: core
    applies_to: [Job]

  - id: STR-50
    title: A cohort does not give away what a victim still holds.
    text: >-
      In any tree, a job that is preempted counts towards every limit until it has released its quota.
    level: strict
    applies_to: [Job]

  - id: STR-60
    title: A victim of fair sharing does not take its quota back.
    text: >-
      A job is preempted if its ClusterQueue is left with a share that equals the preemptor's. The preemptor then gets
      the freed quota, even if the victim is older and its return would not raise its queue's share.
    level: strict
    applies_to: [Job]

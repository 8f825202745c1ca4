position: 20

introduction:
  title: Workloads and admission
  summary: >-
    Each queued job gets a Workload, which waits in a ClusterQueue until there is quota for it. These
    requirements follow a Workload from its creation through admission and eviction to its end. Conditions are
    those of the Workload, unless another object is named.
  glossary:
    - term: LocalQueue, ClusterQueue
      meaning: >-
        A job names a LocalQueue in its namespace. That points to a ClusterQueue, which holds the quota.
    - term: waits
      meaning: The job stays suspended, and its Workload has `QuotaReserved` False with reason `Pending`.
    - term: admission check
      meaning: >-
        A further test that a ClusterQueue can demand. Another controller answers it in the Workload's
        `status.admissionChecks`.
    - term: the finalizer
      meaning: "`kueue.x-k8s.io/resource-in-use`"
  not_covered: Elastic jobs.

features:
  - name: AdmissionGates
    meaning: The annotation `kueue.x-k8s.io/admission-gated-by` keeps a job from being given quota.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Workload, plural: workloads }
  - name: PartialAdmission
    meaning: A Job may be admitted with fewer Pods than it asks for.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Cohort, plural: cohorts }
  - name: MaxExecutionTime
    meaning: The label `kueue.x-k8s.io/max-exec-time-seconds` bounds how long a job runs.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Cohort, plural: cohorts }

requirements:
  - id: ADM-01
    title: Each queued job gets exactly one Workload.
    text: >-
      A queued job gets exactly one Workload, in its own namespace. The Workload has the job as its controller owner,
      the label `kueue.x-k8s.io/job-uid`, the finalizer `kueue.x-k8s.io/resource-in-use`, the job's queue in
      `spec.queueName`, and `spec.active` true. A second Workload that names the job as its controller is deleted.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/

  - id: ADM-02
    title: The pod sets of a Workload describe the Pods of its job.
    text: >-
      For a Job, `spec.podSets` has one pod set, `main`, whose count is the lesser of `parallelism` and
      `completions`. For a JobSet it has one for each replicated job, under that job's name, whose count is
      `replicas` times that lesser number. For any other job it has those that its kind file describes, such as
      `launcher` and `worker` for an MPIJob. For a Pod it has `main`, with a count of 1.
    level: core
    applies_to: [any job, Pod]

  - id: ADM-03
    title: A job that fits is admitted, and only then starts.
    text: >-
      A Workload that fits the quota gets `QuotaReserved` True with reason `QuotaReserved`, and `Admitted`
      True with reason `Admitted`. Its `status.admission` names the `clusterQueue` and gives each pod set's
      `count`, `flavors` and `resourceUsage`. Only then does the job start. The usage is the count times the
      Pod's effective request, in which init containers count and limits stand in for missing requests.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#resource-requests

  - id: ADM-04
    title: A job that does not fit waits.
    text: >-
      A Job waits, and its Workload has no `status.admission`, when it exceeds the free quota or requests a
      resource that the ClusterQueue does not cover. Its `QuotaReserved` condition has a message. Freeing or
      raising the quota admits it. Lowering the quota evicts nothing.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/jobs/

  - id: ADM-05
    title: A queue's status shows its true totals.
    text: >-
      The fields `pendingWorkloads`, `reservingWorkloads`, `admittedWorkloads`, `flavorsReservation` and
      `flavorsUsage` settle on the true totals. A Workload that awaits its admission checks counts as
      reserving, but not as admitted. Finished and inactive Workloads count nowhere.
    level: core
    applies_to: [ClusterQueue, LocalQueue]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue.v1beta2/#kueue-x-k8s-io-v1beta2-ClusterQueueStatus

  - id: ADM-06
    title: A job in a broken queue waits until the queue is repaired.
    text: >-
      When a Job's LocalQueue, ClusterQueue or flavor is missing, its Workload has `QuotaReserved` False with
      reason `Inadmissible`. A LocalQueue without its ClusterQueue has `Active` False with reason
      `ClusterQueueDoesNotExist`, and a ClusterQueue without its flavor has `Active` False with reason
      `FlavorNotFound`. A Job also waits when the ClusterQueue's `namespaceSelector` is absent or does not
      match its namespace. In each case, repairing the fault admits the Job.
    level: core
    applies_to: [Job]

  - id: ADM-07
    title: A pod set gets the first flavor that has room.
    text: >-
      When a ClusterQueue lists several flavors, each pod set is placed whole on the first one that has room
      for it and is compatible with it, as DIR-11 defines.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#flavors-and-resources

  - id: ADM-08
    title: The queueing strategy decides whether a job may overtake.
    text: >-
      When the Job at the head of the queue does not fit and a later one does, the default strategy
      `BestEffortFIFO` admits the later Job. `StrictFIFO` admits it only once the head is gone.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#queueing-strategy

  - id: ADM-09
    title: Jobs are admitted by priority, and then by age.
    text: >-
      A Workload's `spec.priority` comes from the WorkloadPriorityClass that the label
      `kueue.x-k8s.io/priority-class` names, or else from the PriorityClass in the job's own field for one, or
      else from the pod template's, or else is 0. Its `spec.priorityClassRef` names the source. A higher
      priority is admitted first, and among equals the older Workload is.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload_priority_class/

  - id: ADM-10
    title: Preemption evicts no more than it must.
    text: >-
      When `preemption.withinClusterQueue` is `LowerPriority` and a Job of higher priority needs room, no more
      Workloads are preempted than needed. The lowest priority goes first, and among equals the most recently
      admitted. Each victim gets `Evicted` True with reason `Preempted` and `Preempted` True with reason
      `InClusterQueue`, and then `Requeued` True with reason `Preempted`. Nothing is preempted under the
      default policy `Never`, at equal priority, for a Job that could never fit, or on a flavor that the Job
      cannot use.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/preemption/

  - id: ADM-11
    title: An evicted job keeps its quota until it has stopped.
    text: >-
      An evicted job is suspended. Only once its status shows nothing active, as `status.active` does for a Job,
      does its Workload get `QuotaReserved` False and `Admitted` False and lose `status.admission`, and only
      then is the quota reused. When it is admitted again, the same Workload has `Evicted` False with reason
      `QuotaReserved`.
    level: core
    applies_to: [any job]

  - id: ADM-12
    title: A queue can be held, drained and restarted.
    text: >-
      With `stopPolicy: Hold`, a ClusterQueue has `Active` False with reason `Stopped`, admits nothing new and
      evicts nothing. With `HoldAndDrain`, its Workloads get `Evicted` True with reason `ClusterQueueStopped`.
      Only back at `None` do they get `Requeued` True, with reason `ClusterQueueRestarted`, and run again. A
      LocalQueue does the same, with the reasons `LocalQueueStopped` and `LocalQueueRestarted`.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#stoppolicy

  - id: ADM-13
    title: Admission waits for every admission check.
    text: >-
      When a ClusterQueue lists checks in `admissionChecksStrategy`, a Workload reserves its quota and each
      check is `Pending` in its `status.admissionChecks`. It is admitted only when all are `Ready`. A check
      that is missing or inactive gives the ClusterQueue `Active` False, with reason `AdmissionCheckNotFound`
      or `AdmissionCheckInactive`.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/admission_check/

  - id: ADM-14
    title: A Workload can be deactivated and reactivated.
    text: >-
      Setting `spec.active` to false gives the Workload `Evicted` True and `Requeued` False, both with reason
      `Deactivated`. Its quota is released, and none is reserved while it is inactive. Setting the field to
      true gives it `Requeued` True with reason `Reactivated`, and it is admitted again.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#active

  - id: ADM-15
    title: An admission check can send a Workload back, or reject it.
    text: >-
      When a check turns `Retry`, the Workload gets `Evicted` True with reason `AdmissionCheck`, all its
      checks return to `Pending`, and its quota is released and then reserved anew. That check's `retryCount`
      rises by one. When a check turns
      `Rejected`, `spec.active` becomes false and the Workload gets `Evicted` True with reason
      `DeactivatedDueToAdmissionCheck`.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/admission_check/#admitting-workload-with-admissionchecks

  - id: ADM-16
    title: A finished job gives its quota back for good.
    text: >-
      When a job completes or fails, its Workload gets `Finished` True with reason `Succeeded` or `Failed` and
      loses its finalizer, even if that write is refused at first, and the quota is reused. Deleting that
      Workload does not create another. A RayCluster never ends, so this does not apply to it.
    level: core
    applies_to: [any job]

  - id: ADM-17
    title: Quota that a running job no longer needs is reclaimed.
    text: >-
      When the remaining completions of a Job fall below its parallelism, or a replicated job of a JobSet
      completes, `status.reclaimablePods` gives the pod set's `name` and the `count` of spare Pods. That quota
      admits other jobs. An index that has failed for good counts as done. While a Job has no quota, the count falls
      if it needs more Pods.
    level: core
    applies_to: [Job, JobSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#dynamic-reclaim

  - id: ADM-18
    title: Deleting a job frees its quota, and deleting its Workload stops it.
    text: >-
      When a job is deleted, its Workload disappears and the quota is reused. If a Job's dependents are orphaned,
      the Workload stays, with `Finished` True and reason `OwnerNotFound`. When the Workload of a running
      job is deleted, the job is suspended until a new Workload is admitted. That is made only once the job has no
      active Pod.
    level: core
    applies_to: [any job]

  - id: ADM-19
    title: A change of size must be admitted.
    text: >-
      When the parallelism of a waiting Job changes, the count in its Workload follows. When that of a running Job
      changes, the Job is suspended until a Workload with the new count is admitted. So is a running MPIJob whose
      containers or init containers come to request more. A gated Pod that is resized is charged for its new requests.
    level: core
    applies_to: [Job, MPIJob]

  - id: ADM-20
    title: What quota was reserved for cannot be changed.
    text: >-
      While a Workload has reserved quota, an update is refused if it changes `spec.queueName`, the requests
      of a pod set or the assigned flavors, or if it raises a count. So is one that adds a pod set, a status
      that reserves quota without an admission, and one that names a pod set or more spare Pods than there are.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue.v1beta2/#kueue-x-k8s-io-v1beta2-WorkloadSpec

  - id: ADM-21
    title: A ClusterQueue, flavor or check in use outlives its deletion.
    text: >-
      A ClusterQueue or a flavor that is deleted while in use is held by the finalizer
      `kueue.x-k8s.io/resource-in-use`. The ClusterQueue has `Active` False with reason `Terminating`. Running
      jobs go on, and no other is admitted. Both objects vanish after the last job, and a Workload that is
      finished or inactive keeps no queue. An AdmissionCheck is held for as long as a ClusterQueue names it.
    level: core
    applies_to: [ClusterQueue, ResourceFlavor]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/troubleshooting/troubleshooting_delete_clusterqueue/

  - id: ADM-22
    title: A restart loses no account of quota.
    text: >-
      After the controller restarts, running Jobs stay admitted and still count against the quota. Finished
      and inactive Workloads hold none.
    level: extended
    needs: a controller that can be restarted
    applies_to: [Job]

  - id: ADM-23
    title: A policy can let an older job preempt its newer equals.
    text: >-
      When `preemption.withinClusterQueue` is `LowerOrNewerEqualPriority`, a waiting Job preempts those of lower
      priority, and those of its own priority that were created after it. It preempts no older equal.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#preemption

  - id: ADM-24
    title: An admission check can delay the next attempt.
    text: >-
      When a check turns `Retry` with `requeueAfterSeconds`, the Workload gives up its quota, and reserves
      it anew no sooner than that long after the check's `lastTransitionTime`. Deactivating the Workload
      ends the delay.
    level: core
    applies_to: [Job]

  - id: ADM-25
    title: A waiting job's priority follows its label.
    text: >-
      When the label `kueue.x-k8s.io/priority-class` is added to a waiting job, or changed, its Workload keeps
      its uid and takes the priority of that class. Adding the label to a running job is refused, and so is
      removing it from any.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload_priority_class/#mutability-of-priority-fields

  - id: ADM-26
    title: Sidecars and the number of Pods count against quota.
    text: >-
      An init container with `restartPolicy: Always` adds its request to that of each later init container, and
      to that of the main containers. When a ClusterQueue covers the resource `pods`, each Pod uses one of it.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#reserved-resource-names

  - id: ADM-27
    title: A policy chooses between preempting and the next flavor.
    text: >-
      When a Job could preempt on one flavor and would fit a later one, it gets the later flavor if
      `flavorFungibility.whenCanPreempt` is `TryNextFlavor`, and the earlier one if it is `MayStopSearch`.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#flavorfungibility

  - id: ADM-28
    title: A Workload awaits only the checks that apply to it now.
    text: >-
      A check with `onFlavors` holds only the Workloads that get one of those flavors. When a check is removed
      from the ClusterQueue, a Workload that has reserved quota no longer waits for it.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/admission_check/#usage

  - id: ADM-29
    title: Holding a queue cancels reservations that are not yet admissions.
    text: >-
      When a ClusterQueue or LocalQueue gets `stopPolicy: Hold`, a Workload that still awaits its checks gets
      `QuotaReserved` False with reason `Inadmissible`. It reserves anew once the policy is `None`. Deleting either queue
      cancels the reservation too.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/cluster_queue/#stoppolicy

  - id: ADM-30
    title: A job can run on a Workload that was built for it.
    text: >-
      A job with the label `kueue.x-k8s.io/prebuilt-workload-name` gets no Workload of its own. It becomes the owner
      of the one that it names, runs on its admission, and finishes it. If the job requests more than that Workload,
      it never starts, and the Workload gets `Finished` True with reason `OutOfSync`. The name may be an annotation. A
      second job that names the same Workload never starts. The Workload keeps its other owners. A name that is not a
      DNS subdomain is refused, and so is a change of the name while the job runs.
    level: core
    applies_to: [Job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/labels-and-annotations/

  - id: ADM-31
    title: A Workload's priority follows the value of its class.
    text: >-
      When the `value` of a WorkloadPriorityClass changes, each waiting or running Workload of that class gets it in
      `spec.priority`. No other Workload changes.
    level: core
    applies_to: [Job, Pod]

  - id: ADM-32
    title: A job that can never have a Pod holds no quota.
    text: >-
      A job waits if its requests lie outside the minimum or maximum that a LimitRange sets for a container or a Pod,
      or above the default limit. So does one whose requests are above its own limits. The quota goes to other jobs.
    level: core
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#resource-requests

  - id: ADM-33
    title: Events say why a job waits or was stopped.
    text: >-
      A Workload that does not fit has a `Warning` Event with the reason `Pending` and the message of its
      `QuotaReserved` condition. A preempted Workload has an Event `Preempted`, and its job has an Event `Stopped`,
      each with the message of the eviction.
    level: core
    applies_to: [Job, JobSet, MPIJob, Pod]

  - id: ADM-34
    title: An admitted job that is suspended by hand resumes.
    text: >-
      When a user suspends a job whose Workload is admitted, the job is unsuspended again with its flavor's labels,
      under the same admission. Deactivating the Workload is the way to stop it.
    level: core
    applies_to: [any job]

  - id: ADM-35
    title: Queues, flavors and Workloads that make no sense are refused.
    text: >-
      A ClusterQueue is refused if a quota is negative, if a group's quotas are not those of its `coveredResources`,
      if a resource or flavor is in two groups, if a resource name or its selector is illegal, or if a check's
      `onFlavors` names a flavor that it does not list. A flavor is refused for an illegal label, taint or toleration,
      or a repeated taint. Both hold for updates too. A Workload is refused if a count or request is negative, or if a
      container requests `pods`.
    level: core
    applies_to: [ClusterQueue, ResourceFlavor, Workload]

  - id: ADM-36
    title: A Job that ends early holds quota for its last Pod.
    text: >-
      When a success policy, a pod failure policy or a back-off limit decides a Job's outcome while another of its Pods
      runs, the Workload is not finished until that Pod has stopped. It then finishes with the Job's outcome.
    level: core
    applies_to: [Job]

  - id: ADM-37
    title: A gated job gets no quota until every gate is removed.
    text: >-
      While a job has the annotation `kueue.x-k8s.io/admission-gated-by`, its Workload has it too, has
      `QuotaReserved` False with reason `AdmissionGated`, and holds up no other job. The value is a list of
      distinct names, each a domain and a path. An update may remove names, and is refused if it adds one.
    level: extended
    applies_to: [Job, JobSet, MPIJob, Pod]
    needs: admission gates

  - id: ADM-38
    title: A Workload that is marked as a deactivation target is deactivated.
    text: >-
      When a Workload gets `DeactivationTarget` True, `spec.active` is set to false, its job stops and its quota is
      released. Kueue's MultiKueue manager relies on this to stop a copy.
    level: core
    applies_to: [Job]

  - id: ADM-39
    title: A Job can be admitted in part.
    text: >-
      A Job with `kueue.x-k8s.io/job-min-parallelism` starts with as many Pods as fit, if that is at least this many,
      and is charged for those alone. Its `parallelism` is lowered to match, and with
      `job-completions-equal-parallelism` its `completions` too. An eviction restores both. A minimum that is no
      number between 0 and the parallelism is refused, and so is a new parallelism while it runs. While it waits, its
      Workload follows a new parallelism.
    level: extended
    needs: the feature `PartialAdmission`
    applies_to: [Job]

  - id: ADM-40
    title: A job can be given a time limit.
    text: >-
      A job with the label `kueue.x-k8s.io/max-exec-time-seconds` is deactivated and stopped once it has been admitted
      for that long, over all its admissions. The eviction reason is `DeactivatedDueToMaximumExecutionTimeExceeded`. A
      limit that is not a positive number is refused, and so is a change while the job runs. The Workload of a waiting
      job follows a change.
    level: extended
    needs: the feature `MaxExecutionTime`
    applies_to: [any job, Pod]

  - id: ADM-41
    title: A write that is refused is made again.
    text: >-
      While an admission policy refuses the creation of a job's Workload, its reservation or its start, the jobs of other
      queues are admitted. Once the policy has gone the job starts, with no further change to it.
    level: core
    applies_to: [Job]

  - id: STR-14
    title: An admission under way does not undo the end of a Workload.
    text: >-
      When a job is deleted while its Workload is being admitted, the Workload never loses `Finished` True. It
      disappears, and its quota is reused.
    level: strict
    applies_to: [Job]

  - id: STR-27
    title: A restarted JobSet is charged in full.
    text: >-
      When a JobSet restarts after one of its Jobs has succeeded, the quota of that Job is not given to another while
      it runs again.
    level: strict
    applies_to: [JobSet]

  - id: STR-28
    title: A restarted JobSet can be stopped.
    text: >-
      When a JobSet has restarted after one of its Jobs succeeded, deactivating its Workload suspends it and frees its
      quota.
    level: strict
    applies_to: [JobSet]

  - id: STR-29
    title: A deleted job holds its quota while its Pods run.
    text: >-
      When another party's finalizer keeps a deleted Job whose Pod runs, its Workload is not finished, and its quota
      goes to no other job until the Job has gone.
    level: strict
    applies_to: [Job]

  - id: STR-32
    title: A missing priority class is named.
    text: >-
      A job that names a WorkloadPriorityClass which does not exist gets an Event with that name.
    level: strict
    applies_to: [Job, Pod]

  - id: STR-37
    title: A replicated job without replicas costs nothing.
    text: >-
      A JobSet with a replicated job of `replicas: 0` is admitted on the quota of its other replicated jobs, and runs.
    level: strict
    applies_to: [JobSet]

  - id: STR-47
    title: A job that must retry later stops now.
    text: >-
      When a check turns `Retry` with `requeueAfterSeconds`, the job is stopped and its quota is released at once,
      and not when the delay has passed.
    level: strict
    applies_to: [Job]

  - id: STR-49
    title: A job that the controller deactivated can be reactivated.
    text: >-
      A Workload that was deactivated for its time limit is admitted again when `spec.active` is set to true.
    level: strict
    applies_to: [Job]

  - id: STR-54
    title: A job that leaves its queue leaves no Workload.
    text: >-
      When the queue label is removed from a waiting job, its Workload disappears, and the job stays suspended.
      Otherwise the Workload takes quota for a job that nothing will start.
    level: strict
    applies_to: [Job]

  - id: STR-55
    title: A job that awaits its checks can move to another queue.
    text: >-
      When the queue label changes on a suspended job whose Workload has reserved quota and is not yet admitted, the
      job is admitted in the new queue.
    level: strict
    applies_to: [Job]

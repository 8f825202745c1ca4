position: 70

introduction:
  title: MultiKueue dispatch
  summary: >-
    MultiKueue lets one cluster, the manager, queue jobs that other clusters, the workers, run. Every
    requirement here needs it. Labels and annotations have the prefix `kueue.x-k8s.io/`.
  glossary:
    - term: MultiKueueCluster
      meaning: >-
        The manager's record of one worker. It names a Secret in the controller's namespace, whose key
        `kubeconfig` gives access to the worker.
    - term: MultiKueueConfig
      meaning: A list of workers. An AdmissionCheck names it in its `parameters`.
    - term: the check
      meaning: MultiKueue's entry in the `status.admissionChecks` of the manager's Workload.
    - term: remote
      meaning: On a worker. The *copies* of a job are its remote Workload and its remote job.
    - term: winner
      meaning: The worker that admitted the Workload first, and so runs the job.
    - term: requeued
      meaning: >-
        The check turns `Retry`, the Workload is evicted with reason `AdmissionCheck`, its `clusterName` is
        cleared, and it is dispatched afresh.
    - term: origin label
      meaning: >-
        `multikueue-origin`, which says which manager made a copy. Its value is the setting
        `multiKueue.origin`, by default `multikueue`.
    - term: "`workerLostTimeout`"
      meaning: >-
        The setting under `multiKueue` for how long a job stays with a worker that cannot be reached. It is 15
        minutes by default.
  not_covered: >-
    dispatchers other than the one that offers a Workload to all workers at once, and credentials that are not
    in a Secret.

features:
  - name: MultiKueue
    meaning: Dispatch of jobs to worker clusters.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: MultiKueueCluster, plural: multikueueclusters }
  - name: MultiKueuePods
    meaning: Dispatch of Pods and pod groups.
    requires: [MultiKueue, Pods]
    api: { version: kueue.x-k8s.io/v1beta2, kind: MultiKueueCluster, plural: multikueueclusters }

requirements:
  - id: MK-01
    title: A MultiKueueCluster shows whether its worker can be reached.
    text: >-
      With a working kubeconfig, a MultiKueueCluster has `Active` True with reason `Active`. When its Secret
      or the key `kubeconfig` is missing, `Active` is False with reason `BadKubeConfig`. When the port is
      closed or the token is wrong, it is False with reason `ClientConnectionFailed`.
    level: core
    applies_to: [MultiKueueCluster]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#multikueuecluster-controller

  - id: MK-02
    title: A kubeconfig that could run commands or read files is not used.
    text: >-
      A MultiKueueCluster has `Active` False with reason `InsecureKubeConfig` when its kubeconfig has `exec`,
      `auth-provider`, `tokenFile`, a password, a `certificate-authority` path or `insecure-skip-tls-verify`.
      With a kubeconfig that is empty or cannot be parsed, or whose server is missing or no legal address,
      `Active` is False too.
    level: core
    applies_to: [MultiKueueCluster]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/manage/setup_multikueue/

  - id: MK-03
    title: A change to a worker's Secret takes effect without a restart.
    text: >-
      When the Secret is created late, repaired or deleted, the `Active` condition follows without a restart.
      When its content is replaced by another working kubeconfig, the new one is used and running jobs are not
      disturbed.
    level: core
    applies_to: [MultiKueueCluster]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#multikueuecluster-controller

  - id: MK-04
    title: The AdmissionCheck is active while any worker is usable.
    text: >-
      When all its workers are active, the AdmissionCheck has `Active` True with reason `Active`. When some
      are missing or inactive, it is True with reason `SomeActiveClusters`, and jobs go to the rest. When none
      is usable, it is False with reason `NoUsableClusters`. When its MultiKueueConfig does not exist, it is
      False with reason `BadConfig`.
    level: core
    applies_to: [AdmissionCheck]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#admissioncheck-controller

  - id: MK-05
    title: A ClusterQueue takes one active MultiKueue check, for all its flavors.
    text: >-
      A ClusterQueue has `Active` False with reason `AdmissionCheckInactive` while its MultiKueue check is
      inactive. The reason is `MultipleMultiKueueAdmissionChecks` when it has two such checks, and
      `MultiKueueAdmissionCheckAppliedPerFlavor` when one covers only some of its flavors.
    level: core
    applies_to: [ClusterQueue]

  - id: MK-06
    title: Nothing is dispatched before the manager is ready to admit it.
    text: >-
      Nothing is sent to a worker before the manager has reserved quota and every other admission check is
      `Ready`. The check of a Workload that no job owns becomes `Rejected`.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-07
    title: A Workload is offered to every connected worker.
    text: >-
      Each connected worker gets a Workload with the same namespace, name and spec, with the origin label and
      without an owner. The manager's `nominatedClusterNames` lists those workers. Until one of the copies is
      `Admitted`, all of them stay, the check is `Pending` and no job is copied. `QuotaReserved` on a worker
      is not enough. A waiting copy follows a change of the Workload's priority, and one that is left of an
      earlier Workload of the same name is replaced.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-08
    title: The first worker to admit a Workload gets the job.
    text: >-
      When a worker admits its copy, `clusterName` on the manager names that worker and
      `nominatedClusterNames` is emptied. The check is `Ready`, the Workload is `Admitted` and the manager's
      job is unsuspended. The other workers lose their Workloads. If two admit at once, only one ever gets the
      job.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-09
    title: The remote job is a copy that adopts the remote Workload.
    text: >-
      The remote job has the same name, labels and annotations as the manager's, and in addition the origin
      label and `prebuilt-workload-name`, as an annotation or a label. It becomes the owner of the remote
      Workload, and no second Workload appears. A Job gets a fresh selector.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-10
    title: The manager's flavor does not follow a job to the worker.
    text: >-
      When the flavors of both clusters have `nodeLabels`, the remote job gets only those of the worker, and
      the manager's Job is still unsuspended.
    level: core
    applies_to: [Job]

  - id: MK-11
    title: The manager's job shows the status of the remote one.
    text: >-
      When the status of the remote job changes, the manager's job shows it, with no other event needed. A
      suspended Job never gains a `startTime`.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-12
    title: A job that ends on the worker ends on the manager.
    text: >-
      When the remote job ends, its final status is on the manager, and the Workload gets `Finished` True with
      reason `Succeeded` or `Failed`. The quota is freed and the copies are deleted.
    level: core
    applies_to: [any job, Pod, pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/multikueue/#job-flow

  - id: MK-13
    title: Deleting a job on the manager deletes its copies.
    text: >-
      When a dispatched job is deleted on the manager, its copies are deleted promptly, even with garbage
      collection turned off.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#proposal

  - id: MK-14
    title: An eviction on the manager stops the job on the worker.
    text: >-
      When a dispatched job is deactivated or preempted on the manager, its remote Pods stop and the job is
      suspended with nothing active. Its `clusterName` is cleared, the quota is freed and the copies are
      deleted. Once it is reactivated, it is dispatched again.
    level: core
    applies_to: [any job]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#proposal

  - id: MK-15
    title: A job that a worker evicts is dispatched again.
    text: >-
      When the worker evicts its Workload, the job is requeued on the manager. It runs on the other worker if
      only that one has room.
    level: core
    applies_to: [Job]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#proposal

  - id: MK-16
    title: A Workload that is deleted on a worker is made up for.
    text: >-
      When the winner's Workload is deleted, the job is requeued without waiting for `workerLostTimeout`. A
      copy that is deleted before any worker has admitted it is created again.
    level: extended
    needs: recovery from deletions on a worker
    applies_to: [Job]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#proposal

  - id: MK-17
    title: A short outage of a worker changes no job.
    text: >-
      When the link to a worker is cut, its MultiKueueCluster gets `Active` False with reason
      `ClientConnectionFailed`. When the link heals, `Active` turns True unaided. An outage that is shorter
      than `workerLostTimeout` changes no job, however old the job is. A completion during the outage arrives
      afterward.
    level: extended
    needs: a link that can be cut
    applies_to: [MultiKueueCluster]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: MK-18
    title: A job on a lost worker moves to another.
    text: >-
      When the winner stays unreachable, or its Secret stays deleted, for `workerLostTimeout` counted from the
      loss, the job is requeued, and not sooner. It then runs on the other worker.
    level: extended
    needs: a link that can be cut, and a short `workerLostTimeout`
    applies_to: [Job]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: MK-19
    title: Dispatched jobs outlive an outage of the manager's controller.
    text: >-
      When the manager's controller is down, even for longer than `workerLostTimeout`, running jobs keep their
      worker and their uid. Completions and deletions that happened meanwhile take effect once it is back.
    level: extended
    needs: a controller that can be restarted
    applies_to: [Job]

  - id: MK-20
    title: A faulty worker neither blocks a job nor loses its own.
    text: >-
      When one worker lacks the job's namespace, the other runs the job. When the winner has a Job of its own
      with the same name, that Job is never changed, deleted or reported as the manager's, and the check is
      not `Ready`.
    level: extended
    needs: tolerance of a faulty worker
    applies_to: [Job]

  - id: MK-21
    title: Dispatched Pods run on one worker and stay gated on the manager.
    text: >-
      Every Pod is created on the one winner and is ungated there. The manager's Pods stay gated, mirror the
      phase of the remote ones and lose their finalizer at the end. The manager's Workload is `Admitted`. A Pod
      that has yet to arrive on the worker does not count as lost there, and one that fails keeps its finalizer
      there until it is replaced.
    level: extended
    needs: the dispatch of Pods
    applies_to: [Pod, pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/multikueue/plain_pods/

  - id: MK-22
    title: A worker's lack of nodes does not show on the manager's Pod.
    text: >-
      When the remote Pod is `Unschedulable`, the manager's Pod keeps the reason `SchedulingGated` in its
      `PodScheduled` condition, because autoscalers act on that reason. `PodScheduled` True is copied.
    level: extended
    needs: the dispatch of Pods
    applies_to: [Pod]

  - id: MK-23
    title: A suspended Job says so before its template changes.
    text: >-
      The manager's Job has the condition `Suspended` True by the time that it is given its flavor's directives.
      Kubernetes 1.36.0 and 1.36.1 refuse that update otherwise, and the Job would never start.
    level: core
    applies_to: [Job]
    documented:
      - https://github.com/kubernetes/kubernetes/issues/139281

  - id: MK-24
    title: An eviction does not discard an outcome that the manager has yet to see.
    text: >-
      A job may end on its worker during a short outage, and be evicted on the manager meanwhile. Once they are
      connected, the manager's job gets that outcome. Otherwise it would run a second time.
    level: extended
    needs: a link that can be cut, and a short `workerLostTimeout`
    applies_to: [Job]

  - id: STR-04
    title: A lost worker that returns does not take its job back.
    text: >-
      When a job has moved to another worker as in MK-18 and the lost worker returns, the stale copy there is
      deleted. The job on the worker that `clusterName` names is not touched.
    level: strict
    applies_to: [Job]

  - id: STR-05
    title: A Job that is dispatched a second time can still complete.
    text: >-
      When a Job that already has a succeeded Pod is dispatched again and completes on the worker, the
      manager's Job completes too, although its counters may not go down (MBY-14).
    level: strict
    applies_to: [Job]

  - id: STR-06
    title: A job is requeued when its worker is removed.
    text: When the MultiKueueCluster of the winner is deleted, the job is requeued within `workerLostTimeout`.
    level: strict
    applies_to: [Job]

  - id: STR-07
    title: Dropping a worker from the list never runs a job twice.
    text: >-
      When the winner is dropped from the MultiKueueConfig but is still connected, the job never runs on two
      workers.
    level: strict
    applies_to: [Job]

  - id: STR-08
    title: A waiting Workload is offered to a worker that returns.
    text: >-
      When a Workload waits while a worker is cut off and that worker returns, the Workload is offered to it,
      with no other event needed.
    level: strict
    applies_to: [Workload]

  - id: STR-09
    title: A job on the only worker gives up its quota when that worker is lost.
    text: >-
      When the only worker has been lost for `workerLostTimeout`, the manager's Job is suspended and its quota
      is released.
    level: strict
    applies_to: [Job]

  - id: STR-10
    title: A frozen link is noticed, and holds up no other.
    text: >-
      When the link to one worker freezes, so that it accepts connections but carries nothing, that worker
      turns inactive within a stated time. The connection of no other worker is delayed.
    level: strict
    applies_to: [MultiKueueCluster]

  - id: STR-13
    title: A deleted job's copy is not taken for its successor's.
    text: >-
      When a job is deleted and another of the same name is submitted while the old copy is still on the
      worker, the new job never shows the outcome of that copy. It gets a copy of its own once the old one has
      gone. The same holds for a replacement Pod that takes the name of a failed one.
    level: strict
    applies_to: [any job, pod group]

  - id: STR-16
    title: A worker that can be reached does not stay inactive.
    text: >-
      When a MultiKueueCluster has `Active=False` although its worker can be reached, the condition turns true
      with no other event. This matters after an outage so short that it ends before the controller has read its
      own report of it.
    level: strict
    applies_to: [MultiKueueCluster]

  - id: STR-31
    title: A dispatched JobSet goes after its time to live.
    text: >-
      When a dispatched JobSet with `ttlSecondsAfterFinished` has completed, it is deleted on the manager after that
      time.
    level: strict
    applies_to: [JobSet]

  - id: STR-33
    title: A copy has no time to live.
    text: >-
      The copy of a Job has no `ttlSecondsAfterFinished`. Otherwise a copy that ends during an outage could be deleted
      unseen, and the Job would run twice.
    level: strict
    applies_to: [Job]

  - id: STR-34
    title: A copy that is resized on its worker is replaced.
    text: >-
      When the parallelism of a Job's copy is changed on the worker, the manager's Workload does not finish. The copy
      goes, and a fresh one runs.
    level: strict
    applies_to: [Job]

  - id: STR-35
    title: A waiting job follows its check's configuration.
    text: >-
      When an AdmissionCheck is pointed at another MultiKueueConfig, a Workload that waits is offered to the workers
      of that one.
    level: strict
    applies_to: [Job]

  - id: STR-36
    title: An orphaning deletion reaches the worker.
    text: >-
      When a dispatched Job is deleted on the manager with the propagation policy `Orphan`, its copies disappear from
      the worker.
    level: strict
    applies_to: [Job]

  - id: STR-45
    title: An eviction frees its quota however slow the worker is.
    text: >-
      A running, dispatched Job that is evicted on the manager gives up its quota, even if its worker takes a
      while to record the eviction of the copy, and its ClusterQueue has a second admission check.
    level: strict
    applies_to: [Job]

  - id: STR-46
    title: An offer that is admitted out of the manager's sight is honoured.
    text: >-
      A worker may admit an offer while the manager is not connected to it, as during an outage or just after a
      restart. Once they are connected, the Workload is admitted on the manager too, and its job starts.
    level: strict
    applies_to: [Job]

  - id: STR-52
    title: A job whose Workload is deleted on the manager is dispatched again.
    text: >-
      When the manager's Workload of a running job is deleted, the copies are removed. The job gets a new Workload, and
      is dispatched and completes as before.
    level: strict
    applies_to: [Job]

  - id: STR-53
    title: A Pod that has succeeded is not sent again.
    text: >-
      When the copy of a group's succeeded Pod disappears from the worker while the group still runs, no new copy is
      made. Otherwise its work would be done twice.
    level: strict
    applies_to: [pod group]

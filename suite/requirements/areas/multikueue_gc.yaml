position: 80

introduction:
  title: MultiKueue garbage collection
  summary: >-
    Copies can be left on a worker, as when a job is deleted while the link is down. The manager looks for
    such leftovers at intervals, and must delete its own and nobody else's. Every requirement here needs
    MultiKueue and a short interval.
  glossary:
    - term: the manager's own
      meaning: >-
        Carrying the origin label, `kueue.x-k8s.io/multikueue-origin`, with exactly this manager's origin as
        its value.
    - term: origin
      meaning: The setting `multiKueue.origin`, by default `multikueue`.
    - term: local Workload
      meaning: The Workload on the manager that has the same namespace and name as a remote one.
    - term: orphan
      meaning: >-
        A remote Workload that is the manager's own, and whose local Workload is missing or has a
        `deletionTimestamp`.
    - term: collected
      meaning: >-
        Deleted within two intervals, plus the time that the requests take. The interval is
        `multiKueue.gcInterval`, by default one minute.

profiles:
  - name: CollectionOff
    meaning: "`gcInterval` is zero, so no orphan is collected."
  - name: CustomOrigin
    meaning: The MultiKueue origin is `east`.
    origin: east
  - name: NegativeGcInterval
    meaning: "`gcInterval` is negative. The controller must refuse to start."
  - name: InvalidOrigin
    meaning: The origin is no label value. The controller must refuse to start.

requirements:
  - id: GC-01
    title: Orphaned Workloads are deleted from the workers.
    text: >-
      An orphan on a connected worker is collected, and so is each later one. It makes no difference that the
      manager never saw it, lacks its namespace, or has a Workload of that name in another namespace.
    level: core
    applies_to: [Workload]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#garbage-collector

  - id: GC-02
    title: A copy whose local Workload exists is kept.
    text: >-
      While the local Workload exists and is not terminating, the collector keeps the remote one. That holds
      even if the local one has no quota and no MultiKueue check.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: GC-03
    title: A copy whose local Workload is terminating is collected.
    text: >-
      When the local Workload is terminating but is held by a finalizer, the remote one is collected without
      waiting for it to disappear.
    level: core
    applies_to: [Workload]

  - id: GC-04
    title: Another's Workload is never collected.
    text: >-
      A remote Workload that has no local one is never deleted if its origin label is absent, is empty, names
      another manager, or merely begins with this manager's origin.
    level: core
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: GC-05
    title: An orphan's job is deleted with it.
    text: >-
      When the controller owner of an orphan is a job that has this manager's origin label, that job is
      deleted too, and its child Jobs and Pods follow. Nothing is left running without an owner.
    level: core
    applies_to: [any job, Pod]

  - id: GC-06
    title: An orphan's owner is kept unless it is the manager's own job.
    text: >-
      When the controller owner of an orphan lacks the origin label or has another origin, the Workload is
      collected and the owner is not deleted. The same holds for an owner that is not a supported kind of job,
      even if it has this manager's origin.
    level: core
    applies_to: [Workload]

  - id: GC-07
    title: A job that is deleted during an outage is cleaned up after it.
    text: >-
      When a dispatched job is deleted on the manager while its worker is cut off, the manager's job and
      Workload disappear without waiting. The copies stay during the cut. After the link heals they are
      collected, with no change to the Secret.
    level: extended
    needs: a link that can be cut
    applies_to: [any job, Pod]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/693-multikueue#garbage-collector

  - id: GC-08
    title: One obstacle does not stop the collection.
    text: >-
      When another MultiKueueCluster is unusable because its kubeconfig cannot be parsed, or one orphan is
      held by another's finalizer, the remaining orphans are still collected and the controller keeps running.
      That finalizer is left in place. A deletion that is refused is tried again.
    level: extended
    needs: tolerance of a faulty worker
    applies_to: [MultiKueueCluster]

  - id: GC-09
    title: Collection covers exactly the connected workers.
    text: >-
      Collection covers every connected MultiKueueCluster, even one that no MultiKueueConfig lists. Deleting
      the last MultiKueueCluster of a worker ends collection there, and does not itself delete anything on
      that worker.
    level: core
    applies_to: [MultiKueueCluster]

  - id: GC-10
    title: A losing copy is deleted when its worker returns.
    text: >-
      A worker that holds a losing copy may be cut off while the job finishes elsewhere, and the manager keeps
      the finished Workload. That copy is no orphan, but it is deleted after the worker reconnects, within
      `workerLostTimeout`.
    level: extended
    needs: a link that can be cut
    applies_to: [Workload]

  - id: GC-11
    title: A job that is deleted while the controller is down is cleaned up.
    text: >-
      When a dispatched job is deleted while the manager's controller is down, its remote job and Workload are
      deleted once the controller is back. The first collection after the start leaves the copies of live jobs
      untouched.
    level: extended
    needs: a controller that can be restarted
    applies_to: [Job]

  - id: GC-12
    title: An interval of zero turns collection off.
    text: >-
      With `gcInterval: 0s`, orphans are never collected, not even after a reconnection. The ordinary cleanup
      when a job finishes, is deleted or is evicted (MK-12 to MK-14) still works. A negative interval is
      refused at start.
    level: extended
    needs: >-
      the setting `gcInterval: 0s`
    applies_to: [Workload]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: GC-13
    title: A manager labels and collects by its own origin.
    text: >-
      With `origin: east`, remote Workloads and jobs are labelled `east`, and their status is copied back as
      usual. Orphans labelled `east` are collected, and those labelled `multikueue` are kept. An origin that
      is not a valid label value is refused at start.
    level: extended
    needs: the setting `origin`
    applies_to: [Workload, any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue-config.v1beta2/#config-kueue-x-k8s-io-v1beta2-MultiKueue

  - id: STR-11
    title: A remote job without any Workload is collected.
    text: >-
      A remote job that has this manager's origin label, and neither a remote nor a local Workload, is
      collected.
    level: strict
    applies_to: [any job, Pod]

  - id: STR-12
    title: The Pods of a collected group disappear.
    text: >-
      When the orphaned Workload of a pod group is collected, its Pods disappear from the worker. No finalizer
      holds them back.
    level: strict
    applies_to: [pod group]

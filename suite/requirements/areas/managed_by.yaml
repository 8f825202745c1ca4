position: 50

introduction:
  title: Who runs a job
  summary: >-
    The `managedBy` field hands a job to another controller. MultiKueue relies on it to keep a job from
    running on the manager while a worker runs it.
  glossary:
    - term: "`managedBy`"
      meaning: >-
        The field that the kind file names: `spec.managedBy` on a Job or JobSet, and `spec.runPolicy.managedBy`
        on an MPIJob. No requirement about it, or about MultiKueue, applies to a kind that lacks it.
    - term: built-in name
      meaning: >-
        The name of the kind's own controller, which is `defaultManagedBy` in its kind file:
        `kubernetes.io/job-controller` for a Job, and `jobset.sigs.k8s.io/jobset-controller` for a JobSet.
    - term: foreign
      meaning: Any other value, MultiKueue's `kueue.x-k8s.io/multikueue` included.
    - term: MultiKueue queue
      meaning: >-
        A LocalQueue whose ClusterQueue lists an AdmissionCheck that has MultiKueue's name as its
        `controllerName`.
    - term: refused
      meaning: Answered with status 422, or 403 from a webhook, and a message that names the field.

requirements:
  - id: MBY-01
    title: Nothing fills in managedBy on an ordinary job.
    text: >-
      When a job is created without `managedBy` and without a queue label, the reply has no `managedBy`.
      Nothing fills in the built-in name, or adds the old label `alpha.jobset.sigs.k8s.io/managed-by`.
    level: core
    applies_to: [any job]

  - id: MBY-02
    title: The built-in controller runs a job that names no other.
    text: >-
      A job that is not suspended runs when `managedBy` is unset or is the built-in name. A Job gets Pods. A
      JobSet gets child Jobs, its Service and a status.
    level: core
    applies_to: [Job, JobSet]
    tests: kubernetes_for_job
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: MBY-03
    title: The built-in controller leaves another controller's job alone.
    text: >-
      When `managedBy` is foreign, no Pod, child Job or Service is ever created for the job, whether or not it
      is suspended. Its status stays empty, without even a `Suspended` condition.
    level: core
    applies_to: [Job, JobSet]
    tests: kubernetes_for_job
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: MBY-04
    title: The status of another controller's JobSet stays as written.
    text: >-
      When another writer gives a JobSet with a foreign `managedBy` a status, with counts, `restarts`, a
      `Completed` condition and a `terminalState`, that status stays exactly as it was written. The JobSet is
      not deleted, even with `ttlSecondsAfterFinished: 0`.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: MBY-05
    title: The old managed-by label has no effect.
    text: >-
      Only the field counts, and not the label `alpha.jobset.sigs.k8s.io/managed-by`. A JobSet with a foreign
      name in the label and no `managedBy` runs. One with `jobset` in the label and a foreign `managedBy` is
      left alone. The label is kept as it was sent.
    level: core
    applies_to: [JobSet]

  - id: MBY-06
    title: managedBy must be a domain followed by a path.
    text: >-
      The value must be a domain, a slash and a path, in at most 63 characters. The empty string, `noslash`,
      `a.io/`, `Bad_.com/x`, `a.io/a b` and a value of 64 characters are refused. `a.io/a/b` and a value of 63
      characters are accepted.
    level: core
    applies_to: [Job, JobSet]
    tests: kubernetes_for_job
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: MBY-07
    title: managedBy cannot change.
    text: >-
      An update that sets, changes or removes `managedBy` is refused. That holds even while the job is
      suspended, and even for a change from unset to the built-in name.
    level: core
    applies_to: [Job, JobSet]
    tests: kubernetes_for_job
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: MBY-08
    title: A job for a MultiKueue queue is handed to MultiKueue.
    text: >-
      When a job is created for a MultiKueue queue with `managedBy` unset or set to its kind's built-in name,
      the reply has the value `kueue.x-k8s.io/multikueue` and is suspended. A foreign value is kept as it was
      sent.
    level: extended
    needs: MultiKueue
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/multikueue/jobsets/
      - https://kueue.sigs.k8s.io/docs/tasks/run/multikueue/mpijob/

  - id: MBY-09
    title: Other queues leave managedBy as it was sent.
    text: >-
      A job that is created for an ordinary queue, or for a LocalQueue that does not exist, is accepted and
      suspended, with `managedBy` as it was sent.
    level: core
    applies_to: [any job]

  - id: MBY-10
    title: MultiKueue rejects a job that it does not manage.
    text: >-
      When a job reserves quota in a MultiKueue queue and its `managedBy` is not MultiKueue's name, its check
      becomes `Rejected`. The value may be foreign, or unset because the job is older than the queue. The
      Workload gets `spec.active` false and `Evicted` True with reason `DeactivatedDueToAdmissionCheck`, and
      loses its quota. One that is rejected before it has quota may instead go on waiting. The job stays suspended,
      and no worker receives anything.
    level: extended
    needs: MultiKueue
    applies_to: [any job]

  - id: MBY-11
    title: Another controller's job is queued like any other.
    text: >-
      A job with a foreign `managedBy` in an ordinary queue has its Workload admitted and is unsuspended.
      Running it is left to the controller that it names, so MBY-03 still holds. An unsuspended RayJob or
      AppWrapper may lack the suspend field, where the other kinds have `false`.
    level: core
    applies_to: [any job]

  - id: MBY-12
    title: A dispatched job runs on the worker and not on the manager.
    text: >-
      The worker's copy of a dispatched job has no `managedBy` at all, not even the built-in name, and runs
      there. The manager's job keeps MultiKueue's name. Although it is unsuspended, it never has Pods, child
      Jobs or a Service.
    level: extended
    needs: MultiKueue
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/multikueue/mpijob/
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs

  - id: MBY-13
    title: A Job's status must be consistent, whoever writes it.
    text: >-
      A status is refused from any writer if it has `Complete` without `SuccessCriteriaMet` or without
      `completionTime`, `Failed` without `FailureTarget`, both `Complete` and `Failed`, or `completionTime`
      without `Complete`. It is refused if the Job is finished and has no `startTime`, or has `active` or
      `terminating` above 0. It is refused if `ready` is above `active`. One write that carries the whole
      final status is accepted.
    level: core
    applies_to: [Job]
    tests: kubernetes
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs#job-status-validation

  - id: MBY-14
    title: A Job's status cannot go backward, whoever writes it.
    text: >-
      No writer may lower `succeeded` or `failed`, withdraw `Complete`, or change or remove `startTime` unless
      the Job is suspended. On Kubernetes 1.34, the `nodeSelector` of a suspended Job cannot change while it
      has a `startTime`. That is why a running status must not be copied to a suspended Job (MK-11).
    level: core
    applies_to: [Job]
    tests: kubernetes
    documented:
      - https://github.com/kubernetes/enhancements/tree/master/keps/sig-apps/4368-support-managed-by-for-batch-jobs#job-status-validation

  - id: STR-51
    title: A job that MultiKueue rejects never goes on waiting.
    text: >-
      A job in a MultiKueue queue whose `managedBy` names another controller is always deactivated, as in MBY-10.
    level: strict
    applies_to: [any job]

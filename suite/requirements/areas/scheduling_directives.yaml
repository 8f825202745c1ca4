position: 40

introduction:
  title: Scheduling directives
  summary: >-
    Admission steers a job to the nodes of its flavor by changing where its Pods may run. These requirements
    say which such changes the API allows, what admission adds, and that eviction takes it out again.
  glossary:
    - term: directives
      meaning: >-
        The `nodeSelector`, node affinity, tolerations and scheduling gates of a Pod or a pod template, and a
        template's labels and annotations.
    - term: terms
      meaning: >-
        The `nodeSelectorTerms` of the node affinity `requiredDuringSchedulingIgnoredDuringExecution`. A node
        must match one of them.
    - term: narrow
      meaning: To change directives so that the Pod fits only nodes that it fitted before.
    - term: refused
      meaning: Answered with status 422. In DIR-10 it may also be 403.

requirements:
  - id: DIR-01
    title: A gated Pod's node selector can only grow.
    text: >-
      On a gated Pod, setting a `nodeSelector` or adding keys to it is accepted. Changing or removing a key is
      refused.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-02
    title: A gated Pod without required node affinity can be given any.
    text: >-
      On a gated Pod that has no required node affinity, setting any number of node selector terms is
      accepted.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-03
    title: A gated Pod's affinity terms can only be appended to.
    text: >-
      On a gated Pod that has node selector terms, appending to the `matchExpressions` or `matchFields` of any
      term is accepted. It is refused to change a requirement, even to fewer values, to remove one, to insert
      another before it, or to fill an empty term.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-04
    title: A gated Pod's list of affinity terms is fixed.
    text: >-
      On a gated Pod that has node selector terms, adding, removing or reordering terms is refused. So is
      removing the affinity.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-05
    title: A gated Pod's preferred node affinity can change, but no other placement.
    text: >-
      On a gated Pod, adding, changing or removing the node affinity
      `preferredDuringSchedulingIgnoredDuringExecution` is accepted. Setting `podAffinity`, `podAntiAffinity`,
      `topologySpreadConstraints`, `schedulerName` or `nodeName` is refused.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-06
    title: Narrowing ends with the last gate.
    text: >-
      One update may both narrow a Pod and remove its last gate. Once the Pod has no gate, any change to its
      `nodeSelector` or its node affinity, the preferred kind included, is refused.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/#mutable-pod-scheduling-directives

  - id: DIR-07
    title: Gates can only be removed, and tolerations only added.
    text: >-
      Whether or not a Pod is gated, adding a gate or removing a toleration is refused, and adding a
      toleration is accepted. While it is gated, the Pod has `PodScheduled` False with reason
      `SchedulingGated`, and binding it to a node fails.
    level: core
    applies_to: [Pod]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/scheduling-eviction/pod-scheduling-readiness/

  - id: DIR-08
    title: A suspended Job's directives can change freely before it starts.
    text: >-
      While a Job is suspended, has the condition `Suspended` True and has no `status.startTime`,
      every directive may be added, changed or
      removed, also in the update that unsuspends it. Changing its pod affinity or its image is refused.
    level: core
    applies_to: [Job]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/workloads/controllers/job/#mutable-scheduling-directives

  - id: DIR-09
    title: A started Job's directives are fixed.
    text: >-
      Changing a directive of a Job that is not suspended is refused, also in the update that suspends it. On
      a suspended Job that has a `status.startTime`, it is refused until that time is cleared. The feature
      gate `MutableSchedulingDirectivesForSuspendedJobs` of later Kubernetes versions relaxes this last rule.
    level: core
    applies_to: [Job]
    tests: kubernetes
    documented:
      - https://kubernetes.io/docs/concepts/workloads/controllers/job/#mutable-scheduling-directives

  - id: DIR-10
    title: A JobSet's directives can change only around a suspension.
    text: >-
      Changing the directives of a pod template is accepted if the JobSet is suspended before or after the
      update, and refused if it is running in both. Node affinity is the exception: unlike on a Job, changing
      it is always refused.
    level: core
    applies_to: [JobSet]

  - id: DIR-11
    title: A flavor that the job cannot run on is skipped.
    text: >-
      A flavor is skipped if its `nodeLabels` contradict the Job's `nodeSelector` or its required node affinity,
      or if neither the Job nor the flavor itself tolerates its `NoSchedule` `nodeTaints`. Keys that no flavor
      sets are ignored. When no flavor is left, the Workload has `QuotaReserved` False with reason `Pending`.
      Adding the missing toleration to the suspended job admits it. A TrainJob's templates are in its runtime,
      so it cannot be given one.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/resource_flavor/

  - id: DIR-12
    title: Admission adds the flavor's node labels to the job.
    text: >-
      No later than the write that unsuspends an admitted job, the `nodeSelector` of each pod template has the
      flavor's `nodeLabels`. The template's own keys, affinity, labels and annotations survive. Child Jobs and
      Pods carry the result. The Workload's `spec.podSets` keep the original. An AppWrapper gets the labels in
      its `podSetInfos` and a TrainJob in its `runtimePatches`, and their templates stay as they are.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/resource_flavor/

  - id: DIR-13
    title: Admission adds the flavor's tolerations.
    text: >-
      On admission, the flavor's `tolerations` are added to those of the job or the Pod. One that is already
      there appears only once. For an AppWrapper or a TrainJob, avoiding such a repeat is left to its operator.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/resource_flavor/

  - id: DIR-14
    title: Each pod set gets the labels of its own flavors.
    text: >-
      When pod sets or roles get different flavors, each has only the node labels of its own flavor, and a
      replacement Pod has those of its role. When one pod set gets a flavor from each of two resource groups, it
      has the node labels of both.
    level: core
    applies_to: [any job, pod group]

  - id: DIR-15
    title: Admission narrows a Pod before it ungates it.
    text: >-
      No later than the write that removes the gate `kueue.x-k8s.io/admission`, the Pod's `nodeSelector` has
      the flavor's `nodeLabels`. Its own keys and node selector terms survive. A gate of another owner stays,
      and the Pod can still be narrowed. The Workload keeps the selector that was submitted.
    level: core
    applies_to: [Pod]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#tracking-admitted-and-finished-pods

  - id: DIR-16
    title: A user may narrow a Pod while it waits.
    text: >-
      A user may narrow a queued, gated Pod in a way that is compatible with its flavor. The Pod keeps its
      Workload and its role, and starts with both the user's keys and the flavor's.
    level: core
    applies_to: [Pod, pod group]

  - id: DIR-17
    title: Admission labels the Pods with their pod set and queues.
    text: >-
      On admission, each pod template, or the Pod itself, gets three labels under `kueue.x-k8s.io/`: `podset`
      with the name of its pod set, `local-queue-name` and `cluster-queue-name`.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/labels-and-annotations/

  - id: DIR-18
    title: An admission check can add directives to a pod set.
    text: >-
      When checks turn `Ready` with `podSetUpdates`, their `labels`, `annotations`, `nodeSelector` and
      `tolerations` reach the named pod set and no other, alongside those of the flavor. Equal values from two
      checks merge. A write is denied if it names an unknown pod set, or changes the updates of a check that
      is `Ready`.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue.v1beta2/#kueue-x-k8s-io-v1beta2-PodSetUpdate

  - id: DIR-19
    title: Directives that conflict keep the job from starting.
    text: >-
      When a check gives a selector key, a label or an annotation a different value than the job, the flavor or
      another check does, the Workload gets `Finished` True with reason `FailedToStart`. A Job stays suspended and
      unchanged, and a Pod stays gated. A Job whose size is then changed gets a new Workload.
    level: core
    applies_to: [Job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/reference/kueue.v1beta2/#kueue-x-k8s-io-v1beta2-PodSetUpdate

  - id: DIR-20
    title: Eviction restores the job as it was submitted.
    text: >-
      An evicted job is suspended, and each of its pod templates is again as it was submitted. Nothing remains
      from flavors, from checks or of the labels of DIR-17. A Job also loses its `status.startTime`, and keeps
      the labels that the API server gave its template. An AppWrapper's `podSetInfos` and the patch of a
      TrainJob are emptied.
    level: core
    applies_to: [any job]

  - id: DIR-21
    title: A job that moves to another flavor keeps nothing of the old one.
    text: >-
      When a job is evicted and then admitted on another flavor, its pod templates have the node labels and
      tolerations of the new flavor, and none of the old one's.
    level: core
    applies_to: [any job]

  - id: DIR-22
    title: Changing a flavor does not disturb a running Job.
    text: >-
      When the flavor of a running Job gets other `nodeLabels`, the Job is not touched. If its Workload is
      then deleted, the pod template is restored, and the next admission adds the new labels.
    level: core
    applies_to: [Job]

  - id: STR-02
    title: An edit to a waiting Job's node selector counts.
    text: >-
      When the `nodeSelector` of a waiting Job is edited, the flavor is chosen by the new value, and the edit survives
      an eviction. A Pod that is narrowed while it waits also gets its flavor by the new value. The same holds for a
      Job's required node affinity.
    level: strict
    applies_to: [Job, Pod]

  - id: STR-15
    title: A replacement that cannot start does not end its group.
    text: >-
      When a replacement Pod contradicts the `podSetUpdates` of a check while other Pods of its group run, it
      stays gated, and the Workload does not finish, so the running Pods keep their quota. The replacement
      starts once it is corrected.
    level: strict
    applies_to: [pod group]

  - id: STR-56
    title: A Job that has run without a queue can join one.
    text: >-
      When a Job that has started is suspended and given a queue label, it starts again with its flavor's labels,
      although it has a `status.startTime`.
    level: strict
    applies_to: [Job]

position: 30

introduction:
  title: Pods and their replacements
  summary: >-
    Plain Pods can be queued too, alone or as a group that is admitted together. Nothing recreates the Pods of
    a group, so the group keeps its place while its owner sends replacements. Labels, annotations, the gate
    and the finalizer have the prefix `kueue.x-k8s.io/`.
  glossary:
    - term: pod group
      meaning: >-
        Pods that share the label `pod-group-name`. The annotation `pod-group-total-count` says how many there
        are.
    - term: role
      meaning: The Pods of a group that have the same shape, and so the same annotation `role-hash`.
    - term: the gate
      meaning: The scheduling gate `admission`.
    - term: released
      meaning: No longer held by the Pod finalizer `managed`.
    - term: lost
      meaning: Said of a Pod that is Failed, or that was deleted while not bound to a node.
  not_covered: >-
    `pod-group-fast-admission`, `pod-group-serving`, and a group name that is given as an annotation, which are in
    SRV-16 to SRV-18.

features:
  - name: Pods
    meaning: Queueing of plain Pods and pod groups.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Workload, plural: workloads }
    framework: pod

requirements:
  - id: RPL-01
    title: A queued Pod is gated until it is admitted.
    text: >-
      When a queued Pod is created, the reply has the gate `kueue.x-k8s.io/admission`, the finalizer
      `kueue.x-k8s.io/managed`, the label `kueue.x-k8s.io/managed` with the value `true`, and a `role-hash`
      annotation. The gate is removed only after the Workload has `Admitted` True.
    level: core
    applies_to: [Pod, pod group]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#gating-pod-scheduling

  - id: RPL-02
    title: A single Pod's Workload ends with the Pod.
    text: >-
      When a single Pod succeeds or fails, its Workload gets `Finished` True with reason `Succeeded` or
      `Failed`, and the Pod loses its finalizer. When the Pod is deleted before admission, both it and its
      Workload disappear. Its Workload never has the condition `WaitingForReplacementPods`.
    level: core
    applies_to: [Pod]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#tracking-admitted-and-finished-pods

  - id: RPL-03
    title: A Pod that loses its admission is told why, and deleted.
    text: >-
      When a Pod's Workload is evicted or deleted, the Pod gets the condition `TerminationTarget` True, is
      deleted and loses its finalizer. The reason is `WorkloadEvictedDueTo` followed by the reason of the
      eviction, or `WorkloadDeleted`. A Pod that is ungated by hand without admission is deleted with the
      reason `NotAdmitted`.
    level: core
    applies_to: [Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#e-limitations

  - id: RPL-04
    title: A Pod with invalid group settings is refused.
    text: >-
      A Pod is refused if it has a group name without a total count, a total count without a group name, a
      count that is not a positive integer, or a name that is not a DNS subdomain. It is also refused if its
      prebuilt Workload has another name than its group, or if the label `kueue.x-k8s.io/managed` is not `true`. An update is refused if it
      changes the group name, or if it changes or removes the annotation `retriable-in-group: "false"`.
    level: core
    applies_to: [pod group]

  - id: RPL-05
    title: An incomplete group has no Workload.
    text: >-
      While a group has fewer Pods than its total count, or its Pods disagree about the count or the queue, it
      gets no Workload and all its Pods stay gated. A Pod that is deleted from an incomplete group disappears.
    level: core
    applies_to: [pod group]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#groups-of-pods-created-beforehand

  - id: RPL-06
    title: A complete group is admitted as one Workload.
    text: >-
      When the last Pod of a group arrives, the group gets one Workload with the group's name. It has the
      annotation `is-group-workload: "true"` and every Pod as an owner, none of them as controller. On
      admission all the Pods are ungated. The condition `WaitingForReplacementPods` is absent until a Pod is
      lost.
    level: core
    applies_to: [pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#running-a-group-of-pods-to-be-admitted-together

  - id: RPL-07
    title: Pods of the same shape share one pod set.
    text: >-
      The Workload has one pod set for each role, which is named by the role's `role-hash` and counts its
      Pods. Labels, images, arguments and environment variables do not change the hash. Requests, the
      `nodeSelector` and tolerations do. A group with more than 18 roles gets no Workload, and never runs.
    level: core
    applies_to: [pod group]

  - id: RPL-08
    title: A Pod for which the group has no place never runs.
    text: >-
      A Pod that joins a full role loses its finalizer and is deleted, and is never ungated. Succeeded Pods
      count toward a full role. The newcomer does not fill a vacancy in another role. A Pod of a role that the
      Workload does not have is never ungated. If a group has too many Pods before it has a Workload, the
      youngest are deleted.
    level: core
    applies_to: [pod group]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#groups-of-pods-created-beforehand

  - id: RPL-09
    title: A group keeps its quota when a Pod fails.
    text: >-
      When one Pod of an admitted group fails, or all of them do, the Workload gets
      `WaitingForReplacementPods` True with reason `PodsFailed`. It stays admitted and unfinished, and keeps
      its quota. The other Pods are untouched, the failed ones keep their finalizer, and no Pod is created.
    level: core
    applies_to: [pod group]

  - id: RPL-10
    title: A replacement Pod takes the place of a lost one.
    text: >-
      When a Pod is created with the role of a lost Pod, it is ungated under the same admission and added to
      the Workload's owners. For each replacement, one lost Pod loses its finalizer. That Pod is not deleted.
    level: core
    applies_to: [pod group]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#retrying-failed-pods

  - id: RPL-11
    title: The Workload shows whether the group still waits for Pods.
    text: >-
      `WaitingForReplacementPods` stays True while any vacancy remains. It turns False with reason `PodsReady`
      as soon as the last replacement exists, even if that is still gated. On the next loss it turns True with
      reason `PodsFailed` again.
    level: core
    applies_to: [pod group]

  - id: RPL-12
    title: A waiting Workload is not rewritten for nothing.
    text: >-
      Once `WaitingForReplacementPods` is True and the Workload has settled, relabelling a Pod or the failure
      of a second Pod causes no write to the Workload. Its `resourceVersion` stays the same.
    level: core
    applies_to: [pod group]

  - id: RPL-13
    title: A deleted Pod leaves a vacancy only once it cannot run.
    text: >-
      When a Pod that is not bound to a node is deleted, before or after admission, the Workload gets
      `WaitingForReplacementPods` True with reason `PodsFailed`, and the Pod keeps its finalizer until it is
      replaced. A bound Pod that is terminating holds its place until it is Failed, so a replacement that
      comes earlier is one too many.
    level: core
    applies_to: [pod group]

  - id: RPL-14
    title: Evicting a group deletes its running Pods.
    text: >-
      When a group is evicted, its ungated and unfinished Pods are marked as in RPL-03 and deleted. Succeeded
      and Failed Pods stay. The quota is held while any Pod is Running within its grace period. Once a Pod is
      lost, `WaitingForReplacementPods` is True with the reason of the `Evicted` condition, such as
      `Preempted`, `Deactivated` or `ClusterQueueStopped`.
    level: core
    applies_to: [pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#feature-limitations

  - id: RPL-15
    title: A group that waits for replacements can still be evicted.
    text: >-
      When a Workload that has `WaitingForReplacementPods` True with reason `PodsFailed` is evicted, the
      condition stays True and takes the reason of the eviction. The surviving Pods are deleted and the quota
      is released.
    level: core
    applies_to: [pod group]

  - id: RPL-16
    title: An evicted group is admitted again only when it is complete.
    text: >-
      While an evicted Workload has `WaitingForReplacementPods` True, it reserves nothing, even if quota is
      free, and the replacements that have arrived stay gated. With the last replacement the condition turns
      False with reason `PodsReady`. Then the same Workload is admitted and the replacements are ungated.
      Succeeded Pods need neither a replacement nor quota. `Requeued` stays True from the end of the eviction's
      cause.
    level: core
    applies_to: [pod group]

  - id: RPL-17
    title: A group finishes when enough of its Pods have succeeded.
    text: >-
      A Pod that succeeds is counted under its role in `status.reclaimablePods`, and keeps its finalizer. When
      the successes, those of replacements included, reach the total count, the Workload gets `Finished` True
      with reason `Succeeded` and every Pod loses its finalizer.
    level: core
    applies_to: [pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#termination
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#dynamically-reclaiming-quota

  - id: RPL-18
    title: A group can be told not to wait for replacements.
    text: >-
      When some Pod has the annotation `retriable-in-group: "false"`, from its creation or added later, the
      Workload gets `Finished` True once every Pod is Succeeded or Failed, and not before. Every Pod then
      loses its finalizer.
    level: core
    applies_to: [pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#termination

  - id: RPL-19
    title: Deleting the Workload ends the group.
    text: >-
      When a group's Workload is deleted, every Pod, finished or not, gets `TerminationTarget` True with
      reason `WorkloadDeleted`, is deleted and loses its finalizer. The Workload disappears and is not created
      again.
    level: core
    applies_to: [pod group]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/plain_pods/#termination

  - id: RPL-20
    title: A Pod cannot outgrow its admission.
    text: >-
      When the subresource `resize` raises the request of an admitted Pod, the change is refused or the Pod is
      deleted.
    level: core
    applies_to: [Pod]

  - id: STR-03
    title: A group whose Pods all failed is reported as failed.
    text: >-
      When every Pod of a group with `retriable-in-group: "false"` has failed, its Workload gets `Finished`
      True with reason `Failed`.
    level: strict
    applies_to: [pod group]

  - id: STR-30
    title: A pod group goes with its namespace.
    text: >-
      When the namespace of an admitted group is deleted, its Pods and its Workload disappear.
    level: strict
    applies_to: [pod group]

  - id: STR-39
    title: A member of a group cannot outgrow its admission.
    text: >-
      When the subresource `resize` raises the request of a Pod of an admitted group, the change is refused or that
      Pod alone is deleted.
    level: strict
    applies_to: [pod group]

  - id: STR-58
    title: One Pod does not move its whole group.
    text: >-
      A waiting group's Workload takes another queue only once all its Pods name that queue.
    level: strict
    applies_to: [pod group]

position: 35

introduction:
  title: Deployments and StatefulSets
  summary: >-
    A Deployment or StatefulSet cannot be suspended, so it is queued through its Pods. Each Pod of a Deployment
    is admitted by itself, and those of a StatefulSet are one pod group that never finishes. Labels,
    annotations and the gate have the prefix `kueue.x-k8s.io/`.
  glossary:
    - term: server
      meaning: A Deployment or a StatefulSet.
    - term: the gate
      meaning: The scheduling gate `admission`.
    - term: on hold
      meaning: Said of a Workload that has `QuotaReserved` False with reason `OnHold`.
  not_covered: >-
    LeaderWorkerSet, dispatching a server with MultiKueue, and a server that another queued job owns.

records:
  - { version: apps/v1, kind: Deployment, plural: deployments }
  - { version: apps/v1, kind: StatefulSet, plural: statefulsets }

features:
  - name: Deployments
    meaning: Queueing of Deployments.
    requires: [Pods]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Workload, plural: workloads }
    framework: deployment
  - name: StatefulSets
    meaning: Queueing of StatefulSets, and the annotations of pod groups that this rests on.
    requires: [Pods]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Workload, plural: workloads }
    framework: statefulset

requirements:
  - id: SRV-01
    title: The template of a queued server is marked.
    text: >-
      When a server with a queue label is created or updated, its pod template has the annotation
      `pod-suspending-parent` in the reply, with the value `deployment` or `statefulset`. A Deployment's template
      also gets the labels `managed: "true"`, `queue-name` and, if the Deployment has it, `priority-class`. The
      replicas stay as they are. A server without a queue is left alone, and so is a StatefulSet whose template
      names another parent.
    level: core
    applies_to: [Deployment, StatefulSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/deployment/#a-queue-selection
      - https://kueue.sigs.k8s.io/docs/tasks/run/statefulset/#a-queue-selection

  - id: SRV-02
    title: A new server that names no queue gets the default one.
    text: >-
      When a server without a queue label is created in a namespace that has a LocalQueue named `default`, the
      reply is that of a server which names this queue, and its Pods wait there.
    level: core
    applies_to: [Deployment, StatefulSet]

  - id: SRV-03
    title: A server changes its queue only while no replica is ready.
    text: >-
      A queue name that is not a DNS subdomain is refused. While `status.readyReplicas` is zero, the label
      `queue-name` may change and the label `priority-class` may be added. Once a replica is ready, both are
      refused. Removing either label is refused.
    level: core
    applies_to: [Deployment, StatefulSet]

  - id: SRV-04
    title: A queued StatefulSet keeps its size.
    text: >-
      An update is refused if it changes the requests, `nodeSelector` or tolerations of the template, or if it
      changes `replicas` other than to zero or from zero. Scaling up from zero is refused while the StatefulSet
      still has a Pod. The image may change. A StatefulSet without a queue has none of these limits.
    level: core
    applies_to: [StatefulSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/statefulset/#c-scaling

  - id: SRV-05
    title: Each Pod of a Deployment is admitted by itself.
    text: >-
      Each Pod is created with the gate and without a finalizer. It gets a Workload that it controls, with one
      pod set `main` of one Pod, in the Deployment's queue and priority class. Each Pod whose Workload is admitted
      is ungated with its flavor's `nodeLabels`, while the others wait.
    level: core
    applies_to: [Deployment]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/deployment/

  - id: SRV-06
    title: A Deployment is charged for the Pods that it has.
    text: >-
      A Pod that scaling up or a rolling update adds waits for quota of its own, and the running Pods are not
      disturbed. When scaling down, to zero too, or an update removes a Pod, its Workload disappears and its quota
      is free.
    level: core
    applies_to: [Deployment]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/deployment/#c-scaling

  - id: SRV-07
    title: A Deployment's replacement Pod is queued anew.
    text: >-
      A Pod that is deleted disappears with its Workload. One that is evicted is first marked as in RPL-03, and
      the other Pods run on. The replacement gets a new Workload, and stays gated until that is admitted.
    level: core
    applies_to: [Deployment]

  - id: SRV-08
    title: A waiting Deployment moves with its queue label.
    text: >-
      When the queue label of a waiting Deployment changes, its new Pods are admitted in the new queue, and no
      Workload stays in the old one once they are ready.
    level: core
    applies_to: [Deployment]

  - id: SRV-09
    title: A StatefulSet is admitted as one Workload.
    text: >-
      A StatefulSet owns one Workload, not as its controller, with one pod set `main` that counts all replicas,
      in the StatefulSet's queue and priority class. Each Pod is created with the gate and without a finalizer.
      Before it is ungated, it has the annotations of a serving, fast-admitted pod group of the role `main`, with
      that Workload as `pod-group-name` and `prebuilt-workload-name`. Each Pod becomes an owner too. No Pod is
      ungated until there is quota for all, and each that comes later starts under the same admission.
    level: core
    applies_to: [StatefulSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/statefulset/

  - id: SRV-10
    title: A StatefulSet keeps its admission while its Pods are replaced.
    text: >-
      When some or all Pods are deleted, or a rolling update replaces them, each disappears and its namesake is
      ungated under the same admission. The quota is not released, none more is needed, and the Workload never has
      the condition `WaitingForReplacementPods`.
    level: core
    applies_to: [StatefulSet]

  - id: SRV-11
    title: A StatefulSet without replicas holds no quota.
    text: >-
      When an admitted StatefulSet is scaled to zero, its Workload is put on hold and its quota is free. When it is
      scaled back to its size, the same Workload waits for quota again, and the Pods stay gated until it is
      admitted. A StatefulSet that is created with zero replicas gets its Workload when it is scaled up.
    level: core
    applies_to: [StatefulSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/statefulset/#c-scaling

  - id: SRV-12
    title: An evicted StatefulSet stops, and returns with the same Workload.
    text: >-
      When its Workload is evicted, every ungated Pod is marked as in RPL-03, is deleted and disappears. The quota
      is held while one of them still runs. The replacements stay gated until the same Workload is admitted again.
    level: core
    applies_to: [StatefulSet]

  - id: SRV-13
    title: A waiting StatefulSet moves with its queue label.
    text: >-
      When the queue label of a waiting StatefulSet changes, the same Workload and the same Pods move to the new
      queue, and are admitted there.
    level: core
    applies_to: [StatefulSet]

  - id: SRV-14
    title: A deleted server leaves nothing.
    text: >-
      When a server is deleted, its Pods and Workloads disappear and their quota is free. A new StatefulSet of the
      same name gets a Workload of another name.
    level: core
    applies_to: [Deployment, StatefulSet]

  - id: SRV-15
    title: A Pod with a suspending parent is gated and has no finalizer.
    text: >-
      When a Pod with the annotation `pod-suspending-parent` is created, the reply has the gate and a `role-hash`
      annotation, and no finalizer. That holds even if the Pod names no queue.
    level: extended
    needs: StatefulSets
    applies_to: [Pod]

  - id: SRV-16
    title: A group with fast admission does not wait for its Pods.
    text: >-
      With the annotation `pod-group-fast-admission: "true"`, the first Pod of a group brings a Workload with one
      pod set that has the total count. The Pods that follow are ungated under its admission.
      `WaitingForReplacementPods` is True only while the group has lost all its Pods.
    level: extended
    needs: StatefulSets
    applies_to: [pod group]

  - id: SRV-17
    title: A serving group never finishes.
    text: >-
      With the annotation `pod-group-serving: "true"`, a Pod that succeeds is not counted in
      `status.reclaimablePods`. The Workload keeps all its quota and is not finished, even when every Pod has
      succeeded.
    level: extended
    needs: StatefulSets
    applies_to: [pod group]

  - id: SRV-18
    title: A group can be named by an annotation.
    text: >-
      The annotation `pod-group-name` names a group as the label does, may be longer than a label's value, and wins
      over the label. A name that is not a DNS subdomain is refused, and so is a change of the name.
    level: extended
    needs: StatefulSets
    applies_to: [pod group]

  - id: SRV-19
    title: A StatefulSet that shrinks runs on.
    text: >-
      When the subresource `scale` makes an admitted StatefulSet smaller, and not empty, its Workload is not evicted and
      its other Pods stay. An implementation may refuse the request instead.
    level: extended
    needs: StatefulSets
    applies_to: [StatefulSet]

  - id: STR-17
    title: The evicted Pods of a serving group make way for their namesakes.
    text: >-
      When a serving group is evicted, each of its Pods disappears once it has stopped. Pods of the same names can
      then be created, and are admitted.
    level: strict
    applies_to: [pod group]

  - id: STR-18
    title: A StatefulSet that returns from zero is charged for its new size.
    text: >-
      When a StatefulSet is scaled to zero and then to more or fewer replicas than before, its Workload is admitted
      with the new count, and all its Pods run.
    level: strict
    applies_to: [StatefulSet]

  - id: STR-19
    title: A waiting StatefulSet can be scaled to zero.
    text: >-
      When a StatefulSet that waits for quota is scaled to zero, its Workload is put on hold and reserves nothing.
      The StatefulSet can be scaled up again, and then runs.
    level: strict
    applies_to: [StatefulSet]

  - id: STR-20
    title: A new template starts no Pod of a waiting StatefulSet.
    text: >-
      When the template of a StatefulSet changes while its Workload is not admitted, its Pods stay gated.
    level: strict
    applies_to: [StatefulSet]

  - id: STR-21
    title: A default queue does not block the servers that were there before it.
    text: >-
      When a server without a queue has a ready replica, and its namespace then gets a LocalQueue named `default`,
      the server can still be updated. It gets no queue label, and its template is not marked.
    level: strict
    applies_to: [Deployment, StatefulSet]

  - id: STR-22
    title: A waiting StatefulSet's Workload follows its priority class.
    text: >-
      When the label `priority-class` of a waiting StatefulSet changes, its Workload gets the value of the new
      class.
    level: strict
    applies_to: [StatefulSet]

  - id: STR-59
    title: A StatefulSet cannot outgrow its Workload.
    text: >-
      When the subresource `scale` resizes a waiting StatefulSet, or makes an admitted one bigger, its Workload gets the
      new count. An implementation may refuse the request instead.
    level: strict
    applies_to: [StatefulSet]

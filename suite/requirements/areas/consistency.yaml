position: 90

introduction:
  title: Rules over generated inputs
  summary: >-
    Each of these rules relates two jobs, two configurations or two moments, so it needs no expected value and its
    inputs are generated. A case is named after its kind and its choices. A run has a fixed set of them, and
    `explore` draws more.
  glossary:
    - term: charge
      meaning: The `resourceUsage` of each pod set in a Workload's `status.admission`.
    - term: placement
      meaning: The `nodeSelector` and tolerations of a job's templates, and the labels that an admission check adds.
  not_covered: Claims of dynamic resources, and Pods that a mutating webhook of another party changes.

records:
  - { version: v1, kind: LimitRange, plural: limitranges }

requirements:
  - id: CON-01
    title: The charge is what the Pods request.
    text: >-
      The charge of a pod set is its count times what the Kubernetes scheduler needs for one of its Pods, as the API
      server would store that Pod. That holds for requests, limits, extended resources, init containers, sidecars,
      pod-level resources, the overhead of a RuntimeClass and the defaults of a LimitRange, alone and together.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/concepts/workload/#resource-requests

  - id: CON-02
    title: Another spelling of a job has the same outcome.
    text: >-
      A job gets the same flavors, charge and placement when its quantities have another form, a default is omitted or
      written out, or its lists have another order. Respelling the quantities of a running job does not stop it.
    level: core
    applies_to: [any job, Pod]

  - id: CON-03
    title: An edited configuration acts like a new one.
    text: >-
      When a job waits because of a flavor, queue, admission check, namespace, RuntimeClass or a
      LimitRange's default, and that object is edited, created or replaced, no other event is needed. The job gets the
      priority, flavors, charge and placement that it would have had from the start, and the queues show the same usage.
    level: core
    applies_to: [any job, Pod]

  - id: CON-04
    title: An edit to a job changes only what it names.
    text: >-
      An edit to a job that waits, has reserved quota, runs or is deactivated is refused, or else its Workload takes
      the new priority, queue, count, requests or, unless the job runs, tolerations. The rest of the Workload's spec
      stays as it was, `active` included. Only a change of size stops a running job. Afterwards the job can run to its end.
      A change of its own labels, annotations, lifetime or priority class is never refused.
    level: core
    applies_to: [any job, Pod]

  - id: CON-05
    title: A bystander with a familiar name disturbs no job.
    text: >-
      A running job and its Workload are untouched while another object comes and goes that has the job's name in
      another kind or namespace, that has the name of its Workload, or whose owner is an earlier job of that name.
      Nothing runs under the job's admission that is not the job's own.
    level: core
    applies_to: [any job, Pod]

  - id: CON-06
    title: No extreme job makes quota free.
    text: >-
      A job whose request or count overflows an integer, alone or in a sum or product, is refused or never gets quota.
      Neither such a job nor one with a negative number lets another job exceed the quota, or keeps out one that fits.
    level: core
    applies_to: [any job, Pod]

  - id: CON-07
    title: A job at the bound of what is allowed is admitted.
    text: >-
      A job is admitted, and its LocalQueue counts it, when it has the longest name, 18 pod sets, a request of zero or
      none, or a variable that is set twice. So is one that fills the quota exactly, or fits only the last of 64 flavors.
    level: core
    applies_to: [any job, Pod]

  - id: CON-08
    title: A stopped job returns as it was, whatever features it uses.
    text: >-
      A job may use flavors with directives, directives of its own, an admission check, a priority class, several Pods,
      defaulted requests and `StrictFIFO` together. After any kind of stop it has the placement that it was submitted
      with. Its next admission has the same priority, flavors, charge and placement as the first.
    level: core
    applies_to: [any job]

  - id: CON-09
    title: A harmless edit leaves a dispatched job in place.
    text: >-
      When the labels, annotations or lifetime of a dispatched job change on the manager or on the worker, or its
      priority class changes on the manager, the same copy runs on to its end.
    level: extended
    needs: MultiKueue
    applies_to: [any job]

  - id: CON-10
    title: A stopped job is dispatched again as it was, whatever features it uses.
    text: >-
      When a dispatched job with the features of CON-08 is evicted for any reason, its copies go. Its next copy has the
      same placement as the first, and runs to its end.
    level: extended
    needs: MultiKueue
    applies_to: [any job]

  - id: CON-11
    title: An edited cohort acts like a new one.
    text: >-
      A job that waits for what its cohort lacks is admitted when the members, limits, quotas or parents are
      edited into place, as it would have been had they been so from the start.
    level: extended
    needs: the feature `Cohorts`
    applies_to: [Job]

  - id: CON-12
    title: A repaired node acts like a new one.
    text: >-
      A job that waits for room on a node is admitted when the Node, its Pods or the Topology are put right, as it
      would have been had they been so from the start.
    level: extended
    needs: the feature `Topology`
    applies_to: [Job]

  - id: CON-13
    title: Borrowing, topology, partial admission and time limits go together.
    text: >-
      A Job that uses any two of these, or all, returns from an eviction with the same admission and the same
      templates.
    level: extended
    needs: the features that it uses
    applies_to: [Job]

  - id: STR-24
    title: A limit counts as Kubernetes counts it.
    text: >-
      A container with a limit and no request is charged that limit, whatever default a LimitRange has. A Pod with a
      pod-level limit and no pod-level request is charged what its containers request, if they request anything.
    level: strict
    applies_to: [any job]

  - id: STR-25
    title: Lifting a LimitRange's bound admits a job that waits for it.
    text: >-
      When a job waits because of the minimum or maximum of a LimitRange, and that is changed or deleted, the job is
      admitted with no other event.
    level: strict
    applies_to: [any job]

  - id: STR-26
    title: An edited pod-level request is charged.
    text: >-
      When the pod-level `resources` of a job's template change, its Workload follows, as it does for a container's.
    level: strict
    applies_to: [any job]

  - id: STR-40
    title: The templates in an AppWrapper are charged in full.
    text: >-
      The init containers, sidecars, pod-level resources and overhead of an AppWrapper's templates count as in CON-01.
    level: strict
    applies_to: [AppWrapper]

  - id: STR-41
    title: A deactivated job moves to another queue.
    text: >-
      When the queue label changes on a job that has run and is deactivated, its Workload takes the new queue.
    level: strict
    applies_to: [any job]

  - id: STR-42
    title: A product of counts does not wrap around.
    text: >-
      A job whose pod set multiplies two counts, as Ray's `replicas` and `numOfHosts` do, is refused or waits when the
      product does not fit 32 bits.
    level: strict
    applies_to: [RayJob, RayCluster]

  - id: STR-43
    title: A dispatched job can be deactivated whatever its queue adds to it.
    text: >-
      When a dispatched job is deactivated, and its ClusterQueue has a second admission check or a flavor with
      directives, its quota is released. Once reactivated, it is dispatched again as in CON-10.
    level: strict
    applies_to: [any job]

  - id: STR-44
    title: A raised priority class lets a waiting job preempt.
    text: >-
      When a job waits behind a running one, and its WorkloadPriorityClass is raised above that job's priority, it
      preempts and is admitted with no other event.
    level: strict
    applies_to: [any job, Pod]

position: 45

introduction:
  title: Topology-aware scheduling
  summary: >-
    A flavor with a Topology stands for Nodes in nested domains, such as blocks, racks and hosts. Admission then also
    finds room for each Pod in a domain, and each Pod is gated until it has that domain's selector. Annotations have
    the prefix `kueue.x-k8s.io/`. These scenarios make Nodes, so they run only on clusters that have no real ones.
  glossary:
    - term: the assignment
      meaning: The `topologyAssignment` of a pod set in the Workload's admission.
  not_covered: >-
    Slices, groups of pod sets, the replacement of failed nodes, and topology together with MultiKueue or provisioning
    requests.

features:
  - name: Topology
    meaning: Topology-aware scheduling.
    requires: [Queueing]
    api: { version: kueue.x-k8s.io/v1beta2, kind: Topology, plural: topologies }

requirements:
  - id: TAS-01
    title: A required level is one domain.
    text: >-
      With `podset-required-topology`, all Pods of a pod set are assigned within one domain of that level: the one
      with the least room that will do. If none has room, the job waits. Racks of one name in different blocks are
      different domains. Within it, they take as few hosts as will do.
    level: core
    applies_to: [any job, Pod]

  - id: TAS-02
    title: A preferred level widens.
    text: >-
      With `podset-preferred-topology`, the Pods go into one domain of that level if one has room, else into one of
      the next wider level, and in the end wherever there is room.
    level: core
    applies_to: [Job]

  - id: TAS-03
    title: Unconstrained Pods need only room.
    text: >-
      With `podset-unconstrained-topology`, or without a request where all flavors of the queue have a topology, the
      Pods are assigned to any nodes that have room.
    level: core
    applies_to: [Job]

  - id: TAS-04
    title: Only usable nodes count.
    text: >-
      A Node gives room if it has the flavor's labels and every level's, is ready and not cordoned, has no taint
      that neither Pod nor flavor tolerates, and matches the Pod's selector and required affinity. Its room is what
      is allocatable of each resource, `pods` too, less the requests of the other Pods on it that have not ended.
    level: core
    applies_to: [Job]

  - id: TAS-05
    title: Room is never given twice.
    text: >-
      What one pod set is assigned is not assigned to another, of the same job or of any queue's, also after a
      restart of the controller. Room that is freed admits a waiting job, and a job may preempt for it.
    level: core
    applies_to: [Job, JobSet]

  - id: TAS-06
    title: Each Pod gets its domain's selector.
    text: >-
      A job's Pods are created with the gate `topology`. It is removed in the write that adds a domain's labels to the
      `nodeSelector`, and each domain gets as many Pods as the assignment says. The Pods of an Indexed Job fill the
      domains in the order of their indexes. So do those of the Jobs of a JobSet, one Job after the other.
    level: core
    applies_to: [Job, JobSet, Pod]

  - id: TAS-07
    title: A replacement takes the vacant place.
    text: >-
      A Pod that replaces a lost one gets the domain that has a Pod too few. The Pods of another role do not count.
    level: core
    applies_to: [Job, Pod]

  - id: TAS-08
    title: An eviction takes the assignment back.
    text: >-
      An evicted job has its templates as they were submitted, without the gate. Its next admission is assigned
      afresh.
    level: core
    applies_to: [any job]

  - id: TAS-09
    title: A request needs a flavor that can meet it.
    text: >-
      A pod set with a request passes over flavors that lack a topology or the level, and one without passes over
      flavors that have a topology. A ClusterQueue is inactive with reason `TopologyNotFound` while a Topology is
      missing, and a Topology stays while a flavor names it. A pod set that would need two flavors with a topology
      waits.
    level: core
    applies_to: [Job]

  - id: TAS-10
    title: Senseless requests are refused.
    text: >-
      More than one request on a template is refused. So are a Topology with a level twice or with the host above
      another level, and a flavor that has a topology and no node label.
    level: core
    applies_to: [Job, JobSet, Pod]

  - id: STR-57
    title: Room that one queue frees admits the jobs of any other.
    text: >-
      When a Workload gives up its domains, a job that waits for that room is admitted, even if the two ClusterQueues
      share no cohort.
    level: strict
    applies_to: [Job]

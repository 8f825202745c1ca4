position: 120

introduction:
  title: Upgrades
  summary: >-
    Jobs outlive the release that they were submitted under. These requirements hold across a swap of the
    controllers and CRDs on every cluster, which `run --upgrade-from` makes while each scenario is under way.
  not_covered: Downgrades, and the migration of stored objects to another version of the API.

features:
  - name: Upgrade
    meaning: The run has `--upgrade-from`. No implementation file claims this.
    requires: [Queueing]

requirements:
  - id: UPG-01
    title: A running job runs on.
    text: >-
      A job that was admitted before the upgrade is not suspended, evicted or given another Workload, and none
      of its Pods is deleted. It holds its quota until it ends, and then a waiting job gets that quota.
    level: core
    applies_to: [any job, Pod]

  - id: UPG-02
    title: Waiting jobs keep their places.
    text: >-
      Jobs that waited before the upgrade keep their Workloads. Afterwards they are admitted by priority and
      then by age, ahead of a job of the same priority that came later.
    level: core
    applies_to: [Job]

  - id: UPG-03
    title: An evicted job stays stopped, and can return.
    text: >-
      A job that was preempted or deactivated before the upgrade does not start until it is admitted again.
      It then starts with the directives of its new flavor alone.
    level: core
    applies_to: [Job]

  - id: UPG-04
    title: A dispatched job runs once.
    text: >-
      A job that ran on a worker before the upgrade keeps its copies there, and goes to no other worker. Its
      outcome reaches the manager, and its copies are then removed. A job that was only offered is dispatched
      when a worker gets room.
    level: core
    applies_to: [any job that can be dispatched, Pod]

  - id: UPG-05
    title: A pod group goes on waiting for its replacement.
    text: >-
      A group that lacked a Pod before the upgrade keeps its quota and its other Pods. A replacement that is
      created afterwards takes the missing Pod's role, and is ungated without a new admission.
    level: core
    applies_to: [Pod]

  - id: UPG-06
    title: A reservation goes on waiting for its admission check.
    text: >-
      A Workload that had quota and a pending check before the upgrade keeps both, and is admitted when the
      check becomes Ready.
    level: core
    applies_to: [Job]

  - id: UPG-07
    title: What an earlier release made can be deleted.
    text: >-
      A job that finished before the upgrade stays finished. When it is deleted its Workload goes, and no
      finalizer of the earlier release keeps a Pod, a queue or a flavor.
    level: core
    applies_to: [Job, Pod]

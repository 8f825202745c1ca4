position: 32

introduction:
  title: Waiting for Pods to be ready
  summary: >-
    With `waitForPodsReady`, an admitted job whose Pods are not all ready in time is evicted, so that it does not hold
    quota that it cannot use. Conditions are those of the Workload.
  not_covered: "`requeuingStrategy.timestamp: Creation`, and when a kind that the suite plays counts as ready."

features:
  - name: PodsReady
    meaning: "`waitForPodsReady` is on in the default profile, with time-outs that no scenario reaches."
    requires: [Queueing]

profiles:
  - name: StartTimeout
    meaning: "`waitForPodsReady` has a `timeout` of 5s, a `backoffBaseSeconds` of 1 and a `backoffLimitCount` of 2."
    without_earlier_workloads: true
  - name: RecoveryTimeout
    meaning: "`waitForPodsReady` has a `recoveryTimeout` of 7s."
    without_earlier_workloads: true
  - name: BlockAdmission
    meaning: "`waitForPodsReady.blockAdmission` is on."
    without_earlier_workloads: true

requirements:
  - id: RDY-01
    title: PodsReady follows the Pods.
    text: >-
      An admitted job has `PodsReady` False with reason `WaitForStart` until all of its Pods are ready, and then
      True with reason `Started`. A Job's Pods that have succeeded count as ready. A pod group is not ready while a
      Pod has yet to arrive.
    level: core
    applies_to: [any job, Pod]

  - id: RDY-02
    title: A lost Pod starts a recovery.
    text: >-
      When a ready job loses a Pod, `PodsReady` is False with reason `WaitForRecovery`. Once the replacement is
      ready it is True with reason `Recovered`. After an eviction the job waits for its start again.
    level: core
    applies_to: [Job, Pod]

  - id: RDY-03
    title: A job that is not ready in time is evicted.
    text: >-
      When `timeout` has passed since its admission, and no sooner, a job that has not been ready is evicted with
      reason `PodsReadyTimeout`, is stopped, and gives back its quota. The time before admission does not count, and a
      ready job is left alone. A Workload without a job times out too.
    level: extended
    needs: the profile `StartTimeout`
    applies_to: [Job, Pod]

  - id: RDY-04
    title: It returns after a back-off.
    text: >-
      Each time-out raises `requeueState.count`, and the job is not given quota before `requeueAt`. The delay starts
      at `backoffBaseSeconds` and doubles. The job then stands in the queue by the time of its eviction.
    level: extended
    needs: the profile `StartTimeout`
    applies_to: [Job]

  - id: RDY-05
    title: Too many time-outs deactivate it.
    text: >-
      A time-out after `backoffLimitCount` requeuings deactivates the Workload, with the eviction reason
      `DeactivatedDueToRequeuingLimitExceeded`. The count is then cleared, and so is the condition
      `DeactivationTarget`.
    level: extended
    needs: the profile `StartTimeout`
    applies_to: [Job]

  - id: RDY-06
    title: Recovery has a time-out of its own.
    text: >-
      A job that has not recovered within `recoveryTimeout` of losing a Pod is evicted with reason
      `PodsReadyTimeout`, and no sooner. A replacement that is ready in time keeps it running.
    level: extended
    needs: the profile `RecoveryTimeout`
    applies_to: [Job, Pod]

  - id: RDY-07
    title: blockAdmission admits one at a time.
    text: >-
      With `blockAdmission`, no job of any queue is given quota while another that has quota is not ready. The next
      follows when that one is ready, or has been evicted.
    level: extended
    needs: the profile `BlockAdmission`
    applies_to: [Job]

  - id: RDY-08
    title: Readiness comes from the worker.
    text: >-
      A dispatched job's Workload on the manager has `PodsReady` True once its Pods on the worker are ready. If they
      are not ready in time, the manager evicts it and its copies go.
    level: extended
    needs: MultiKueue
    applies_to: [Job]

  - id: STR-48
    title: A Pod that has succeeded does not get its group evicted.
    text: >-
      A pod group whose other Pods are ready stays `PodsReady` when one of its Pods succeeds.
    level: strict
    applies_to: [Pod]

position: 60

introduction:
  title: The JobSet controller
  summary: >-
    A JobSet runs several Jobs as one unit. These requirements cover its defaults, its children, and how it is
    suspended, completed and restarted. Labels and annotations have the prefix `jobset.sigs.k8s.io/`.
  glossary:
    - term: replicated job
      meaning: >-
        An entry of `spec.replicatedJobs`: a Job template, and how many replicas of it to create.
    - term: identifying keys
      meaning: >-
        `jobset-name`, `jobset-uid`, `replicatedjob-name`, `replicatedjob-replicas`, `job-index`,
        `job-global-index`, `global-replicas`, `restart-attempt`, `group-name`, `group-replicas`,
        `job-group-index` and `job-key`, which is the SHA-1 of `NAMESPACE/JOBNAME` in hexadecimal.
    - term: directives
      meaning: >-
        Here, the labels, annotations, `nodeSelector`, tolerations and scheduling gates of a pod template.
    - term: "`Suspended`"
      meaning: True with reason `SuspendedJobs`, or False with reason `ResumeJobs`.
    - term: "`Completed`"
      meaning: True with reason `AllJobsCompleted`.
    - term: "`Failed`"
      meaning: True with reason `FailedJobs`, `ReachedMaxRestarts` or `FailJobSetFailurePolicyAction`.
    - term: "`RestartingJobSet`"
      meaning: >-
        True with reason `DefaultFailurePolicy` or `FailurePolicy_RULENAME`. False with reason `JobsReady`,
        `JobSetFailed`, `JobSetCompleted` or `JobSetSuspended`.
  not_covered: >-
    exclusive placement, `volumeClaimPolicies`, restart strategies other than `Recreate`, the `RestartJob`
    actions, `onJobFailureMessagePatterns`, and elastic scaling.

# Upstream's controller reconciles one JobSet at a time.
most_at_once: 8

records:
  - { version: v1, kind: Service, plural: services }

features:
  - name: JobSet
    meaning: The JobSet controller.
    api: { version: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets }
  - name: JobSetFailureRules
    meaning: The rules of a JobSet's failure policy.
    requires: [JobSet]
    api: { version: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets }
  - name: JobSetDependsOn
    meaning: Dependencies between the replicated jobs of a JobSet.
    requires: [JobSet]
    api: { version: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets }
  - name: JobSetInOrder
    meaning: A JobSet's startup order `InOrder`.
    requires: [JobSet]
    api: { version: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets }
  - name: JobSetCoordinator
    meaning: A JobSet's coordinator.
    requires: [JobSet]
    api: { version: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets }

requirements:
  - id: JS-01
    title: Fields that are left out get their defaults.
    text: >-
      In the reply, `successPolicy.operator` defaults to `All`, `startupPolicy.startupPolicyOrder` to
      `AnyOrder`, and `network.enableDNSHostnames` and `network.publishNotReadyAddresses` to true. In each
      replicated job, `replicas` defaults to 1, `groupName` to `default`, `completionMode` to `Indexed` and
      the Pod's `restartPolicy` to `OnFailure`. A failure rule without a name is named `failurePolicyRuleN`,
      where N is its position from 0. `suspend` and `failurePolicy` stay unset.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#jobset-defaults-for-jobs-and-pods
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/

  - id: JS-02
    title: A JobSet that could not run is refused.
    text: >-
      Creation is refused for two replicated jobs of one name, a success policy or failure rule that targets
      an unknown replicated job, an unknown value in `onJobFailureReasons`, or a `network.subdomain` with a
      dot. When a Job is Indexed and sets `completions`, it is also refused if a Pod's name would exceed 63
      characters. That name joins with hyphens the JobSet's name, the replicated job's name, the Job's index,
      the Pod's index and five random characters.
    level: core
    applies_to: [JobSet]

  - id: JS-03
    title: A JobSet creates one Job for each replica.
    text: >-
      Each replica gets one Job, with the JobSet as its controller owner. Its name joins with hyphens the
      JobSet's name, the replicated job's name and an index from 0. The Job and its pod template carry the
      identifying keys both as labels and as annotations. `job-global-index` counts across the replicated jobs
      in the order of the spec. The Job template's own labels are kept, and those of the JobSet are not passed
      down.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#replicatedjob

  - id: JS-04
    title: A headless Service gives the Pods their hostnames.
    text: >-
      When DNS hostnames are enabled, the JobSet owns a Service, even while it is suspended. The Service is
      named by `network.subdomain`, or by default after the JobSet. It has `clusterIP: None`, the
      `jobset-name` label as its selector, and `publishNotReadyAddresses` as specified. The pod templates get
      that `subdomain`. When hostnames are disabled, there is no Service and no `subdomain`.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#dns-hostnames-for-pods

  - id: JS-05
    title: The status counts the child Jobs by their state.
    text: >-
      `replicatedJobsStatus` has one entry for each replicated job, and counts Jobs, not Pods. An unfinished
      Job counts as `active` when it has an active Pod, as `ready` once its ready and succeeded Pods together
      reach the lesser of `parallelism` and `completions`, and as `suspended` when its spec says so. A
      finished Job counts only as `succeeded` or `failed`.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-ReplicatedJobStatus

  - id: JS-06
    title: Suspending a JobSet suspends its Jobs.
    text: >-
      When a JobSet is created suspended, or is suspended later, its child Jobs exist with `suspend: true` and
      have no Pods, and its condition `Suspended` is True. When it resumes, the same Jobs run and `Suspended`
      is False. A JobSet that was never suspended has no such condition.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: JS-07
    title: Only directives may change, and only around a suspension.
    text: >-
      Directives may change if the JobSet is suspended before or after the update, so one write can both
      suspend it and restore them. Otherwise the change is refused. A change to an affinity, an image or
      `replicas` in `replicatedJobs`, to `successPolicy` or to `network` is always refused.
    level: core
    applies_to: [JobSet]

  - id: JS-08
    title: Directives that were added while suspended reach the Jobs.
    text: >-
      When directives were added to a suspended JobSet and it resumes, the pod template of each child Job has
      them no later than the write that unsuspends that Job, and keeps its identifying keys. This also holds
      for a Job that ran before, whose `startTime` must be cleared first.
    level: core
    applies_to: [JobSet]

  - id: JS-09
    title: The success policy decides when a JobSet is complete.
    text: >-
      With the operator `All`, a JobSet completes when every Job of `targetReplicatedJobs` has completed, and
      with `Any` when one has. An empty list targets all, and Jobs outside the targets do not count.
      `Completed` is then True and `terminalState` is `Completed`. Unfinished Jobs are deleted. Finished Jobs
      and the Service stay.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-SuccessPolicy

  - id: JS-10
    title: Without a failure policy, one failed Job fails the JobSet.
    text: >-
      When a JobSet has no `failurePolicy` and one child Job fails, `Failed` is True with reason `FailedJobs`,
      `terminalState` is `Failed` and `restarts` stays 0. Unfinished Jobs are deleted, and the failed one
      stays. The failure also counts if that Job has been marked for deletion since.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#jobset-termination

  - id: JS-11
    title: A JobSet restarts as a whole, up to its limit.
    text: >-
      When a child Job fails and `maxRestarts` allows a restart, `restarts` and `restartsCountTowardsMax` rise
      by exactly one, and `RestartingJobSet` is True until all Jobs are ready or complete, or the JobSet is
      suspended. Every Job, even a completed
      one, is created again under its name, with `restart-attempt` equal to `restarts`. A failure after the
      last allowed restart makes `Failed` True with reason `ReachedMaxRestarts`.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#jobset-termination

  - id: JS-12
    title: The first failure rule that matches decides.
    text: >-
      The first rule whose `targetReplicatedJobs` and `onJobFailureReasons` both match a failure decides what
      happens, and an empty list matches everything. `FailJobSet` makes `Failed` True at once, with reason
      `FailJobSetFailurePolicyAction`, although restarts remain. `RestartJobSetAndIgnoreMaxRestarts` raises
      `restarts` but not `restartsCountTowardsMax`.
    level: extended
    needs: failure rules
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/tasks/failure_policy/

  - id: JS-13
    title: Deleted children come back only while the JobSet runs.
    text: >-
      When a child Job or the Service of a running JobSet is deleted, it is created again, and no restart is
      counted. No Job is created again once the JobSet has finished or has a `deletionTimestamp`. Deleting the
      JobSet removes its Jobs and its Service.
    level: core
    applies_to: [JobSet]

  - id: JS-14
    title: A queued JobSet is admitted, evicted and finished as one.
    text: >-
      A JobSet with a queue label gets one Workload, with a pod set for each replicated job that has its name
      and the count of ADM-02. Its children get no Workload. Admission starts Pods that have the flavor's
      `nodeLabels`, and eviction removes them. On completion the Workload gets `Finished` True with reason
      `Succeeded`.
    level: core
    applies_to: [JobSet]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/jobsets/

  - id: JS-15
    title: A finished JobSet is deleted after its time to live.
    text: >-
      A JobSet with `ttlSecondsAfterFinished` is deleted once that time has passed since it finished, and no
      sooner.
    level: core
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-JobSetSpec

  - id: JS-16
    title: A replicated job waits for its dependencies.
    text: >-
      The Jobs of a replicated job with `dependsOn` are created only once every dependency is met. `Complete` is
      met when all Jobs of the named replicated job have completed, and `Ready` when each is ready or has
      completed. A later replicated job without dependencies does not wait, and no condition reports the wait.
    level: extended
    needs: "`dependsOn`"
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-DependsOn

  - id: JS-17
    title: A dependency that could never be met is refused.
    text: >-
      Creation is refused if a replicated job depends on a later or an unknown one, names one twice, or has more
      than five dependencies, and if `dependsOn` is combined with the startup order `InOrder`. An update that
      changes `dependsOn` is refused.
    level: extended
    needs: "`dependsOn`"
    applies_to: [JobSet]

  - id: JS-18
    title: Under `InOrder`, each replicated job waits for the one before.
    text: >-
      With the startup order `InOrder`, the Jobs of a replicated job are created only once each Job of the earlier
      ones is ready or has completed. Until that holds of the last one too, `StartupPolicyInProgress` is True with
      reason `InOrderStartupPolicyInProgress`. It then turns False, and `StartupPolicyCompleted` is True with
      reason `InOrderStartupPolicyCompleted`. An update that changes the order is refused.
    level: extended
    needs: "`InOrder`"
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/reference/jobset.v1alpha2/#jobset-x-k8s-io-v1alpha2-StartupPolicy

  - id: JS-19
    title: The order holds each time that a JobSet resumes.
    text: >-
      A JobSet that is created suspended has all its Jobs under `InOrder`, and no condition of the start-up. Under
      `dependsOn` it has only the Jobs whose dependencies are met. Each time that it resumes, a later Job stays
      suspended or uncreated until the Jobs that it waits for are ready again. No Job is created twice.
    level: extended
    needs: "`dependsOn` or `InOrder`"
    applies_to: [JobSet]

  - id: JS-20
    title: The order holds again after a restart.
    text: >-
      After a restart, a later Job is created only once the Jobs that it waits for are ready in the new attempt.
      What they reached in the earlier attempt does not count.
    level: extended
    needs: "`dependsOn` or `InOrder`"
    applies_to: [JobSet]

  - id: JS-21
    title: A queued JobSet that starts in steps is still admitted as a whole.
    text: >-
      The Workload has a pod set for every replicated job, and is admitted only when there is quota for all. The
      Jobs then start in their order, and the Pods of the later ones have the flavor's `nodeLabels` too. After an
      eviction and a new admission, the JobSet runs to its end.
    level: extended
    needs: "`dependsOn` or `InOrder`"
    applies_to: [JobSet]

  - id: JS-22
    title: Every Job and Pod is told the coordinator's address.
    text: >-
      With `spec.coordinator`, every Job and its pod template have the label and the annotation `coordinator`. The
      value is the hostname of the coordinator's Pod, a dot and the subdomain. The hostname joins with hyphens the
      JobSet's name, `replicatedJob`, `jobIndex` and `podIndex`. An index that is left out is 0.
    level: extended
    needs: a coordinator
    applies_to: [JobSet]
    documented:
      - https://jobset.sigs.k8s.io/docs/concepts/#coordinator

  - id: JS-23
    title: A coordinator that has no address is refused.
    text: >-
      Creation is refused if the coordinator names an unknown replicated job or one that is not Indexed, if
      `jobIndex` is negative or not less than `replicas`, if `podIndex` is not less than `completions`, or if the
      address would exceed the 63 characters of a label's value.
    level: extended
    needs: a coordinator
    applies_to: [JobSet]

  - id: STR-01
    title: A JobSet's children keep nothing of an earlier flavor.
    text: >-
      When a JobSet is evicted and then admitted on a flavor with other label keys, its child Jobs and their
      new Pods have only the directives of the new flavor.
    level: strict
    applies_to: [JobSet]

  - id: STR-38
    title: Negative replicas are refused.
    text: >-
      A JobSet with a replicated job whose `replicas` is below zero is refused.
    level: strict
    applies_to: [JobSet]

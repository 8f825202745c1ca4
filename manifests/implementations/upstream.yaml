# Kueue v0.19.2 with JobSet v0.12.0, unmodified. docs/implementation-files.md describes the keys.
#
#   KUEUE_MANIFESTS, JOBSET_MANIFESTS   each project's release manifests.yaml, unedited
#   KUEUE_BIN, JOBSET_BIN               the manager binaries
#   KUEUE_IMAGE, JOBSET_IMAGE           on kind, images to use in place of the binaries
formatVersion: 1
name: upstream
version: Kueue v0.19.2, JobSet v0.12.0

features:
  [Queueing, MpiJob, JobSet, Pods, MultiKueue, MultiKueuePods, JobSetFailureRules, JobSetDependsOn, JobSetInOrder,
   JobSetCoordinator, Deployments, StatefulSets, AdmissionGates, PartialAdmission, MaxExecutionTime, Cohorts, PodsReady,
   Topology]
kinds: [job, job_set, mpi_job, pytorch_job, tf_job, ray_job, ray_cluster, app_wrapper, train_job]
# With TrainJob on, Kueue indexes this kind at start.
minimalCrds:
  - { group: trainer.kubeflow.org, version: v1alpha1, kind: ClusterTrainingRuntime, scope: Cluster }

settings:
  namespace: &namespace kueue-system
  origin: &origin multikueue
  gcInterval: &gcInterval 1s
  workerLostTimeout: &workerLostTimeout 6s

controllers:
  - name: jobset
    serviceAccount: jobset-system/jobset-controller-manager
    manifests: ["${JOBSET_MANIFESTS}"]
    binary: ${JOBSET_BIN}
    image: ${JOBSET_IMAGE:-}
    args: ["--config=$(CONFIG_FILE)", "--zap-log-level=2"]
    config:
      apiVersion: config.jobset.x-k8s.io/v1alpha1
      kind: Configuration
      leaderElection: { leaderElect: true }
      metrics: { bindAddress: "0" }
      clientConnection: { qps: 1000, burst: 2000 }
    local:
      config:
        leaderElection: { leaderElect: false }
        webhook: { host: 127.0.0.1, port: $(WEBHOOK_PORT), certDir: $(CERT_DIR) }
        health: { healthProbeBindAddress: "127.0.0.1:$(HEALTH_PORT)" }
        internalCertManagement: { enable: false }

  - name: kueue
    queueing: true
    serviceAccount: kueue-system/kueue-controller-manager
    manifests: ["${KUEUE_MANIFESTS}"]
    # They belong to the visibility server, which is off.
    omit: [APIService]
    # No scenario uses it. Serving it doubles the CRDs, and costs a call to the conversion webhook for each write.
    omitVersions: [kueue.x-k8s.io/v1beta1]
    binary: ${KUEUE_BIN}
    image: ${KUEUE_IMAGE:-}
    args: ["--config=$(CONFIG_FILE)", "--zap-log-level=2"]
    config:
      apiVersion: config.kueue.x-k8s.io/v1beta2
      kind: Configuration
      namespace: *namespace
      leaderElection: { leaderElect: true }
      metrics: { bindAddress: "0" }
      clientConnection: { qps: 1000, burst: 2000 }
      featureGates: { VisibilityOnDemand: false }
      # As in the release manifests.
      controller:
        groupKindConcurrency:
          Job.batch: 5
          Pod: 5
          Workload.kueue.x-k8s.io: 10
          LocalQueue.kueue.x-k8s.io: 5
          Cohort.kueue.x-k8s.io: 1
          ClusterQueue.kueue.x-k8s.io: 5
          ResourceFlavor.kueue.x-k8s.io: 1
      integrations:
        frameworks: [$(FRAMEWORKS), pod, deployment, statefulset]
        externalFrameworks: [$(EXTERNAL_FRAMEWORKS)]
      multiKueue: { origin: *origin, gcInterval: *gcInterval, workerLostTimeout: *workerLostTimeout }
      waitForPodsReady: { timeout: 30m, blockAdmission: false }
    # Kueue makes its own certificate even on `local`: otherwise it wants files under /etc/kueue.
    certificateSecret: kueue-webhook-server-cert
    local:
      config:
        leaderElection: { leaderElect: false }
        webhook: { host: 127.0.0.1, port: $(WEBHOOK_PORT), certDir: $(CERT_DIR) }
        health: { healthProbeBindAddress: "127.0.0.1:$(HEALTH_PORT)" }

profiles:
  ManageJobsWithoutQueueName:
    config: { manageJobsWithoutQueueName: true }
  NamespaceSelector:
    config:
      manageJobsWithoutQueueName: true
      managedJobsNamespaceSelector:
        matchExpressions:
          - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, *namespace] }
          - { key: batch-conformance/unmanaged, operator: DoesNotExist }
  FairSharing:
    config:
      fairSharing: { preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare] }
  StartTimeout:
    config:
      waitForPodsReady:
        timeout: 5s
        requeuingStrategy: { backoffBaseSeconds: 1, backoffLimitCount: 2 }
  RecoveryTimeout:
    config: { waitForPodsReady: { recoveryTimeout: 7s } }
  BlockAdmission:
    config: { waitForPodsReady: { blockAdmission: true } }
  CollectionOff:
    config: { multiKueue: { gcInterval: 0s } }
  CustomOrigin:
    config: { multiKueue: { origin: east } }
  NegativeGcInterval:
    config: { multiKueue: { gcInterval: -1s } }
  InvalidOrigin:
    config: { multiKueue: { origin: not a label value } }

knownFailures:
  - matches: STR-01
    reason: A JobSet's children keep the old flavor's directives after it moves to another flavor (jobset#1294).
  - matches: STR-02
    reason: The Workload keeps a waiting Job's old nodeSelector and affinity, and an eviction drops the edit.
  - matches: STR-03
    reason: A pod group whose Pods all failed finishes with the reason Succeeded.
  - matches: STR-04
    reason: When a lost worker returns, the job on the new worker is deleted and the stale copy kept.
  - matches: STR-05
    reason: The status of a Job that is dispatched again after partial success is refused, and freezes.
  - matches: STR-06
    reason: A job is not requeued when its worker's MultiKueueCluster is deleted.
  - matches: STR-07
    reason: A job runs on two workers after its worker is dropped from the MultiKueueConfig.
  - matches: STR-08
    reason: A waiting Workload is not offered to a worker that returns until something else touches it.
  - matches: STR-09
    reason: A Job whose only worker is lost keeps its quota until the link heals.
  - matches: STR-10
    reason: A worker behind a frozen link stays Active, and delays the connections to other workers.
  - matches: STR-11
    reason: A remote job that has no Workload on either side is never collected.
  - matches: STR-12
    reason: The Pods of a collected pod group stay Terminating, held by their finalizer.
  - matches: STR-13
    reason: A new job takes the outcome of the copy that a deleted job of the same name has left.
  - matches: STR-14
    reason: The scheduler's write removes Finished from the Workload of a job that was just deleted. It is a race.
  - matches: STR-15
    reason: A replacement that contradicts an admission check finishes the Workload of a group that still runs.
  - matches: STR-16
    reason: A worker that returns before Kueue's cache shows its outage stays inactive.
  - matches: STR-17
    reason: The evicted Pods of a serving group keep their finalizer, and so their names (kueue#13830).
  - matches: STR-18
    reason: A StatefulSet that returns from zero with another size keeps the count of its old Workload.
  - matches: STR-19
    reason: A StatefulSet that is scaled to zero while it waits stays in the queue, and cannot be scaled up.
  - matches: STR-20
    reason: A new template has the Pods of a waiting StatefulSet ungated without an admission.
  - matches: STR-21
    reason: Every update of a ready, unqueued Deployment or StatefulSet is refused once there is a default queue.
  - matches: STR-22
    reason: A StatefulSet's Workload keeps the priority that it was created with.
  - matches: STR-23
    reason: Kueue checks the queue label of a PyTorchJob, TFJob or AppWrapper only at creation.
  - matches: STR-24
    reason: A LimitRange's default request is charged in place of a limit, and a pod-level limit in place of requests.
  - matches: STR-25
    reason: A job that a LimitRange's bound keeps waiting is not tried again when the bound is lifted.
  - matches: STR-26
    reason: An edit to a template's pod-level resources does not reach the Workload.
  - matches: STR-27
    reason: The quota of a succeeded Job stays reclaimed when its JobSet restarts (kueue#14609).
  - matches: STR-28
    reason: A JobSet that has restarted after one of its Jobs succeeded cannot be stopped (kueue#14811).
  - matches: STR-29
    reason: A deleted Job's quota is freed while a finalizer keeps it and its Pods (kueue#12820).
  - matches: STR-30
    reason: The finalizers of a pod group keep its namespace Terminating (kueue#10759).
  - matches: STR-31
    reason: A dispatched JobSet outlives its time to live on the manager (jobset#1310).
  - matches: STR-32
    reason: Nothing says that a job's priority class is missing (kueue#3439).
  - matches: STR-33
    reason: The copy of a Job keeps its time to live (kueue#14734).
  - matches: STR-34
    reason: A copy that is resized on its worker can stay there, stopped (kueue#14521). It is a race.
  - matches: STR-35
    reason: A waiting Workload is not offered to the workers of its check's new configuration (kueue#10229). It is a race.
  - matches: STR-36
    reason: The copies of a Job that is deleted with the policy Orphan stay on the worker (kueue#15488).
  - matches: STR-37
    reason: A JobSet with a replicated job of no replicas is never unsuspended (kueue#2227).
  - matches: STR-38
    reason: A JobSet with negative replicas is accepted (jobset#1279).
  - matches: STR-39
    reason: A member of a pod group runs on after a resize beyond its quota.
  - matches: STR-40
    reason: Only the containers of an AppWrapper's templates are charged.
  - matches: STR-41
    reason: The Workload of a deactivated job stays in its old queue.
  - matches: STR-42
    reason: The product of a Ray group's replicas and hosts wraps around, and the job starts on no quota.
  - matches: STR-43
    reason: A deactivated job keeps its quota on the manager beside a second admission check, and at times on a flavor with directives.
  - matches: STR-44
    reason: On a busy cluster, a Workload whose priority is raised can go on waiting. It is a race.
  - matches: STR-45
    reason: A copy that is deactivated and not yet evicted is deleted, and beside a second check the quota stays held.
  - matches: STR-46
    reason: A worker that was not connected is no longer nominated, so its admission is refused and the job runs unseen.
  - matches: STR-47
    reason: A job that a check sends back with a delay runs on, with its quota, until the delay has passed.
  - matches: STR-48
    reason: A pod group is not ready once one of its Pods has succeeded, and is evicted for it (kueue#15734).
  - matches: STR-49
    reason: A Workload that Kueue itself deactivated is never queued again after its reactivation.
  - matches: STR-50
    reason: A scheduling cycle gives away the quota of a victim that has yet to stop. It is a race.
  - matches: STR-51
    reason: A job that MultiKueue rejects before it has quota is not deactivated. It is a race.
  - matches: STR-52
    reason: A running, dispatched Job whose Workload is deleted on the manager never gets another.
  - matches: STR-53
    reason: A succeeded Pod of a group is sent again if its copy is removed, and turns Pending on the manager.
  - matches: STR-54
    reason: The Workload of a waiting job whose queue label is removed stays in the queue.
  - matches: STR-55
    reason: A job that awaits its checks stays in its old queue when its label changes.
  - matches: STR-56
    reason: A Job that has run without a queue is admitted and never started, since it has a startTime.
  - matches: STR-57
    reason: Room on a node that one ClusterQueue frees does not wake the jobs of another.
  - matches: STR-58
    reason: The queue label of one Pod moves its whole group. It is a race.
  - matches: STR-59
    reason: A StatefulSet that is resized through the subresource `scale` keeps the count of its Workload.
  - matches: STR-60
    reason: A victim of fair sharing wins a tie with its preemptor, and is admitted and preempted without end.

knownRaces:
  - field: status.pendingWorkloads
    reason: A queue can be left with a wrong count of pending Workloads.
  - kind: Workload
    field: status.resourceRequests
    reason: Of two like Workloads that wait, the second does not always say what it requests.
  - kind: Workload
    field: status.conditions[QuotaReserved].reason
    scenarios: idle_workloads_keep_no_deleted_queue
    reason: An inactive Workload does not always say that its ClusterQueue has gone.
  - kind: Workload
    field: metadata.finalizers
    scenarios: stateful_set
    reason: A StatefulSet's Workload loses its finalizer if it is looked at before its first Pod.
  - kind: Workload
    field: status.conditions[PodsReady]
    scenarios: stateful_set
    reason: A StatefulSet's Workload keeps the readiness that was seen last before its Pods went.
  - kind: Workload
    field: spec.podSets[].template
    scenarios: each_role_is_one_pod_set
    reason: A role's template is that of any of its Pods.
  - kind: Pod
    field: metadata.finalizers
    scenarios: fast_group_needs_only_one_pod
    reason: A replacement releases either of two failed Pods.
  - kind: Workload
    field: status.nominatedClusterNames
    reason: A Workload can be nominated again after its eviction, and a nomination can outlast its job.
  - field: status
    scenarios: preemption_reaches_the_worker
    reason: &sentAgain An evicted job can be sent out again, and then takes the status of that copy.
  - { field: status, scenarios: deactivation_reaches_the_worker, reason: *sentAgain }
  - { kind: Job, field: status, scenarios: zero_interval_turns_only_collection_off, reason: *sentAgain }
  - kind: Workload
    field: status.conditions[QuotaReserved].message
    reason: A Workload that waits keeps the explanation of whichever attempt came last.
  - field: status
    scenarios: &rejected multikueue_rejects_a_job_that_is_not_its_own
    reason: &notDeactivated A job that MultiKueue rejects before it has quota is not deactivated.
  - { kind: Workload, field: spec.active, scenarios: *rejected, reason: *notDeactivated }
  - { kind: Workload, field: status, scenarios: &bare workload_without_a_job_is_rejected, reason: *notDeactivated }
  - { kind: Workload, field: spec.active, scenarios: *bare, reason: *notDeactivated }
  - kind: Workload
    field: status
    scenarios: group_that_is_not_ready_is_stopped
    reason: An evicted group can be admitted again before its lost Pods are reported.

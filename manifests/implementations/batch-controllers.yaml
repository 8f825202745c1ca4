# This project's controllers: the default implementation. docs/implementation-files.md describes the keys.
#
#   BATCH_CONTROLLERS_BIN   the binary; by default it is looked for beside batch-conformance, then on PATH
#   CONTROLLERS_IMAGE       on kind, an image to use in place of the binary
formatVersion: 1
name: batch-controllers

features:
  [Queueing, MpiJob, JobSet, Pods, MultiKueue, MultiKueuePods, JobSetFailureRules, JobSetDependsOn, JobSetInOrder,
   JobSetCoordinator, Deployments, StatefulSets, AdmissionGates, PartialAdmission, MaxExecutionTime, Cohorts, PodsReady,
   Topology]
kinds: [job, job_set, mpi_job, pytorch_job, tf_job, ray_job, ray_cluster, app_wrapper, train_job]

settings:
  namespace: &namespace kueue-system
  origin: &origin multikueue
  gcInterval: &gcInterval 1s
  workerLostTimeout: &workerLostTimeout 6s

controllers:
  - name: batch-controllers
    serviceAccount: kueue-system/batch-controllers
    manifests: [../crds.yaml, ../rbac.yaml, ../webhooks.yaml, ../deployment.yaml]
    kindWebhooks: [/mutate-job, /validate-job]
    binary: ${BATCH_CONTROLLERS_BIN:-batch-controllers}
    image: ${CONTROLLERS_IMAGE:-}
    args: ["--config=$(CONFIG_FILE)"]
    config:
      apiVersion: config.kueue.x-k8s.io/v1beta2
      kind: Configuration
      namespace: *namespace
      integrations:
        frameworks: [$(FRAMEWORKS), pod, deployment, statefulset]
        kindFiles: [$(KIND_FILES)]
      multiKueue: { origin: *origin, gcInterval: *gcInterval, workerLostTimeout: *workerLostTimeout }
      waitForPodsReady: { timeout: 30m, blockAdmission: false }
    local:
      config:
        leaderElection: { leaderElect: false }
        internalCertManagement: { enable: false }
        webhook: { host: 127.0.0.1, port: $(WEBHOOK_PORT), certDir: $(CERT_DIR) }
        health: { healthProbeBindAddress: "127.0.0.1:$(HEALTH_PORT)" }
        metrics: { bindAddress: "127.0.0.1:$(METRICS_PORT)" }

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

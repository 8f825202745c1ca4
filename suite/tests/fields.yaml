# Every field that could bear on queueing, and what varies it. `tests/fields.rs` fails for a field that is missing here.
# `varied` names a requirement whose scenarios set or change the field, or a choice of a generated input.
# `unvaried` says why none does. A path covers all that is below it.
PodSpec:
  varied:
    affinity: DIR-11
    containers.env: repeated_variable
    containers.image: RPL-07
    containers.resources.limits: limit
    containers.resources.requests: memory
    initContainers: early_init
    nodeSelector: directives
    priorityClassName: ADM-09
    resources.limits: pod_limit
    resources.requests: pod_request
    runtimeClassName: overhead
    schedulingGates: DIR-07
    terminationGracePeriodSeconds: RPL-14
    tolerations: tolerations
  unvaried:
    Dynamic resources are not covered.: [containers.resources.claims, resourceClaims, resources.claims]
    The API server fills it in from a class, which is varied.: [overhead, preemptionPolicy, priority]
    It decides when a Pod ends, which scenarios do by hand.:
      [activeDeadlineSeconds, containers.restartPolicy, containers.restartPolicyRules, evictionResponders, restartPolicy]
    Only the scheduler reads it, after the admission.:
      [containers.ports, nodeName, os, schedulerName, schedulingGroup, topologySpreadConstraints]
    It concerns only how the kubelet runs the containers.:
      [automountServiceAccountToken, containers.args, containers.command, containers.envFrom, containers.imagePullPolicy,
       containers.lifecycle, containers.livenessProbe, containers.name, containers.readinessProbe, containers.resizePolicy,
       containers.securityContext, containers.startupProbe, containers.stdin, containers.stdinOnce,
       containers.terminationMessagePath, containers.terminationMessagePolicy, containers.tty, containers.volumeDevices,
       containers.volumeMounts, containers.workingDir, dnsConfig, dnsPolicy, enableServiceLinks, ephemeralContainers,
       hostAliases, hostIPC, hostNetwork, hostPID, hostUsers, hostname, hostnameOverride, imagePullSecrets, readinessGates,
       securityContext, serviceAccount, serviceAccountName, setHostnameAsFQDN, shareProcessNamespace, subdomain, volumes]
JobSpec:
  varied:
    activeDeadlineSeconds: lifetime
    backoffLimit: lifetime
    completions: ADM-17
    managedBy: own_managed_by
    parallelism: count
    suspend: unsuspended
    template: requests
    ttlSecondsAfterFinished: lifetime
    completionMode: ADM-36
    backoffLimitPerIndex: ADM-36
    podReplacementPolicy: ADM-36
    podFailurePolicy: ADM-36
    successPolicy: ADM-36
    manualSelector: ADM-36
    selector: ADM-36
    maxFailedIndexes: ADM-36
  unvaried:
    It is newer than the Kubernetes that the suite starts.: [scheduling]
ClusterQueue:
  varied:
    admissionChecksStrategy.admissionChecks.name: ADM-13
    admissionChecksStrategy.admissionChecks.onFlavors: check_flavors
    flavorFungibility.whenCanPreempt: ADM-27
    namespaceSelector: namespace_selector
    preemption.withinClusterQueue: preemption
    queueingStrategy: strategy
    resourceGroups.coveredResources: covered_resources
    resourceGroups.flavors.name: listed_flavors
    resourceGroups.flavors.resources.name: covered_resources
    resourceGroups.flavors.resources.nominalQuota: quota
    stopPolicy: held_cluster_queue
    cohortName: cohort_name
    fairSharing: COH-12
    flavorFungibility.preference: COH-09
    flavorFungibility.whenCanBorrow: COH-09
    preemption.borrowWithinCohort: COH-06
    preemption.reclaimWithinCohort: COH-04
    resourceGroups.flavors.resources.borrowingLimit: borrowing_limit
    resourceGroups.flavors.resources.lendingLimit: lending_limit
  unvaried:
    Admission fair sharing is not covered.: [admissionScope]
    Concurrent admission is not covered.: [concurrentAdmissionPolicy]
Cohort:
  varied:
    fairSharing: COH-12
    parentName: parent_name
    resourceGroups.coveredResources: COH-08
    resourceGroups.flavors.name: COH-08
    resourceGroups.flavors.resources.name: COH-08
    resourceGroups.flavors.resources.nominalQuota: cohort_quota
    resourceGroups.flavors.resources.borrowingLimit: cohort_borrowing_limit
    resourceGroups.flavors.resources.lendingLimit: cohort_lending_limit

Topology:
  varied:
    levels: TAS-01

LocalQueue:
  varied:
    clusterQueue: local_queue_target
    stopPolicy: held_local_queue
ResourceFlavor:
  varied:
    nodeLabels: flavor_labels
    nodeTaints: flavor_taints
    tolerations: flavor_tolerations
    topologyName: no_topology
AdmissionCheck:
  varied:
    controllerName: MBY-08
    parameters.name: STR-35
  unvaried:
    Only one kind of parameters is covered.: [parameters.apiGroup, parameters.kind]
MultiKueueCluster:
  varied:
    clusterSource.kubeConfig.location: MK-01
  unvaried:
    Only a kubeconfig in a Secret is covered.: [clusterSource.clusterProfileRef, clusterSource.kubeConfig.locationType]
MultiKueueConfig:
  varied:
    clusters: STR-07
  unvaried:
    Automated quota is not covered.: [quotaManagement]
Workload:
  varied:
    active: deactivated
    podSets.count: count
    podSets.name: most_pod_sets
    podSets.template: requests
    priority: priority
    priorityClassRef: ADM-09
    queueName: queue_name
    maximumExecutionTimeSeconds: time_limit
    podSets.minCount: partial_admission
    podSets.topologyRequest.preferred: TAS-02
    podSets.topologyRequest.required: topology
    podSets.topologyRequest.unconstrained: TAS-03
  unvaried:
    The job's controller derives it from the kind.:
      [podSets.topologyRequest.podIndexLabel, podSets.topologyRequest.subGroupCount, podSets.topologyRequest.subGroupIndexLabel]
    It belongs to a feature that is not covered.:
      [podSets.topologyRequest.podSetGroupName, podSets.topologyRequest.podSetSliceRequiredTopology,
       podSets.topologyRequest.podSetSliceSize, podSets.topologyRequest.podsetSliceRequiredTopologyConstraints, preemptionGates]

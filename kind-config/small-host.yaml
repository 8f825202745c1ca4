# Lets three clusters share two busy cores: a component that is only slow is never restarted or given up on.
# The suite mounts patches/ at /kind/patches.
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    patches:
      directory: /kind/patches
  - |
    kind: ClusterConfiguration
    etcd:
      local:
        extraArgs:
          unsafe-no-fsync: "true"
    apiServer:
      extraArgs:
        enable-priority-and-fairness: "false"
        # Webhooks are called at their endpoints, so a restarted controller need not wait for kube-proxy.
        enable-aggregator-routing: "true"
    controllerManager:
      extraArgs:
        leader-elect: "false"
        node-monitor-grace-period: 1h
    scheduler:
      extraArgs:
        leader-elect: "false"
  - |
    kind: KubeletConfiguration
    # Each pod would otherwise cost the API server four events.
    eventRecordQPS: 1
    eventBurst: 20
    # Measuring every container's disk use is the larger part of an idle kubelet's work.
    localStorageCapacityIsolation: false
    # A controller's log is followed from its start, and rotation would drop lines.
    containerLogMaxSize: 1Gi

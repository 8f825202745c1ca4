# The cluster that jobs are submitted to. Most scenarios run here alone.
# The suite adds small-host.yaml to this file.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    # A kubelet rejects a pod whose selector its node does not match, so flavors whose pods run use only these.
    labels:
      batch-conformance/pool: a
      batch-conformance/zone: a
      batch-conformance/tier: a
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    controllerManager:
      extraArgs:
        kube-api-qps: "500"
        kube-api-burst: "1000"
  - |
    kind: KubeletConfiguration
    maxPods: 250
    kubeAPIQPS: 500
    kubeAPIBurst: 1000

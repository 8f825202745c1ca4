# A cluster that MultiKueue dispatches jobs to.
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
        kube-api-qps: "200"
        kube-api-burst: "400"
  - |
    kind: KubeletConfiguration
    maxPods: 250
    kubeAPIQPS: 200
    kubeAPIBurst: 400

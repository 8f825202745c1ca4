# Added to a cluster's configuration when it runs the offline node image.
featureGates:
  # The image's etcd is too old to serve streaming lists.
  WatchList: false
networking:
  # The node's entrypoint provides both.
  disableDefaultCNI: true
  kubeProxyMode: none
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns, addon/kube-proxy]
  - |
    kind: ClusterConfiguration
    # No name leads outside the node, so nothing is ever pulled.
    imageRepository: localhost
    etcd:
      local:
        imageTag: 3.4.16

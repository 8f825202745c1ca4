# No probe restarts a starved process, and the small request leaves the node's CPUs to the scenarios' pods.
spec:
  containers:
    - name: kube-scheduler
      livenessProbe: null
      readinessProbe: null
      startupProbe: null
      resources:
        requests:
          cpu: 10m

# No probe restarts a starved process, and the small request leaves the node's CPUs to the scenarios' pods.
spec:
  containers:
    - name: etcd
      livenessProbe: null
      readinessProbe: null
      startupProbe: null
      resources:
        requests:
          cpu: 50m
      env:
        - name: GOGC
          value: "200"

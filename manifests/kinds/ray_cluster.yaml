# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: ray_cluster
apiVersion: ray.io/v1
kind: RayCluster
framework: ray.io/raycluster
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: ray.io/kuberay-operator
podSets:
  - name: head
    template: /spec/headGroupSpec/template
  - forEach: /spec/workerGroupSpecs
    nameFrom: /groupName
    template: /template
    count: [/replicas, /numOfHosts]
sample:
  spec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers: [{ name: ray, image: registry.k8s.io/pause:3.10 }]
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        maxReplicas: 1000
        numOfHosts: 1
        rayStartParams: {}
        template:
          spec:
            containers: [{ name: ray, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write: { state: suspended }
  running:
    when: { field: /status/state, in: [ready] }
    write: { state: ready }

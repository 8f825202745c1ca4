# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: ray_job
apiVersion: ray.io/v1
kind: RayJob
framework: ray.io/rayjob
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: ray.io/kuberay-operator
podSets:
  - name: head
    template: /spec/rayClusterSpec/headGroupSpec/template
  - forEach: /spec/rayClusterSpec/workerGroupSpecs
    nameFrom: /groupName
    template: /template
    count: [/replicas, /numOfHosts]
sample:
  spec:
    entrypoint: "true"
    # The default mode adds a pod set for the submitter.
    submissionMode: HTTPMode
    # Kueue refuses a RayJob whose cluster would outlive it.
    shutdownAfterJobFinishes: true
    rayClusterSpec:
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
  message: /status/message
  suspended:
    write: { jobDeploymentStatus: Suspended, jobStatus: null }
  running:
    when: { field: /status/jobDeploymentStatus, notIn: ["", Suspended] }
    write: { jobDeploymentStatus: Running, jobStatus: RUNNING, startTime: $now }
  succeeded:
    when:
      - { field: /status/jobDeploymentStatus, in: [Complete, Failed] }
      - { field: /status/jobStatus, in: [SUCCEEDED] }
    write: { jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, message: Done, endTime: $now }
  failed:
    when:
      - { field: /status/jobDeploymentStatus, in: [Complete, Failed] }
      - { field: /status/jobStatus, notIn: [SUCCEEDED] }
    write: { jobDeploymentStatus: Failed, jobStatus: FAILED, message: The entrypoint failed, endTime: $now }

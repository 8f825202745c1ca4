# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: mpi_job
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
framework: kubeflow.org/mpijob
suspend: /spec/runPolicy/suspend
managedBy: /spec/runPolicy/managedBy
defaultManagedBy: kubeflow.org/mpi-operator
priorityClass: /spec/runPolicy/schedulingPolicy/priorityClass
podSets:
  - name: launcher
    template: /spec/mpiReplicaSpecs/Launcher/template
    count: /spec/mpiReplicaSpecs/Launcher/replicas
  - name: worker
    template: /spec/mpiReplicaSpecs/Worker/template
    count: /spec/mpiReplicaSpecs/Worker/replicas
sample:
  spec:
    runPolicy: { schedulingPolicy: {} }
    mpiReplicaSpecs:
      Launcher:
        replicas: 1
        template:
          spec:
            containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
      Worker:
        replicas: 1
        template:
          spec:
            containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write:
      conditions:
        - { type: Suspended, status: "True", reason: MPIJobSuspended, message: Suspended, lastTransitionTime: $now }
      replicaStatuses: { Launcher: { active: null }, Worker: { active: null } }
  running:
    when: { positive: /status/replicaStatuses/*/active }
    write:
      startTime: $now
      conditions:
        - { type: Running, status: "True", reason: MPIJobRunning, message: Running, lastTransitionTime: $now }
      replicaStatuses: { Launcher: { active: 1 }, Worker: { active: 1 } }
  succeeded:
    when: { condition: Succeeded }
    write:
      completionTime: $now
      conditions:
        - { type: Succeeded, status: "True", reason: MPIJobSucceeded, message: Done, lastTransitionTime: $now }
      replicaStatuses: { Launcher: { active: null, succeeded: 1 }, Worker: { active: null, succeeded: 1 } }
  failed:
    when: { condition: Failed }
    write:
      completionTime: $now
      conditions:
        - { type: Failed, status: "True", reason: MPIJobFailed, message: A Pod failed, lastTransitionTime: $now }
      replicaStatuses: { Launcher: { active: null, failed: 1 }, Worker: { active: null, failed: 1 } }

# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: pytorch_job
apiVersion: kubeflow.org/v1
kind: PyTorchJob
framework: kubeflow.org/pytorchjob
suspend: /spec/runPolicy/suspend
managedBy: /spec/runPolicy/managedBy
defaultManagedBy: kubeflow.org/training-operator
priorityClass: /spec/runPolicy/schedulingPolicy/priorityClass
podSets:
  - name: master
    template: /spec/pytorchReplicaSpecs/Master/template
    count: /spec/pytorchReplicaSpecs/Master/replicas
  - name: worker
    template: /spec/pytorchReplicaSpecs/Worker/template
    count: /spec/pytorchReplicaSpecs/Worker/replicas
sample:
  spec:
    runPolicy: { schedulingPolicy: {} }
    pytorchReplicaSpecs:
      Master:
        replicas: 1
        template:
          spec:
            containers: [{ name: pytorch, image: registry.k8s.io/pause:3.10 }]
      Worker:
        replicas: 1
        template:
          spec:
            containers: [{ name: pytorch, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write:
      conditions:
        - { type: Suspended, status: "True", reason: PyTorchJobSuspended, message: Suspended, lastTransitionTime: $now }
      replicaStatuses: { Master: { active: null }, Worker: { active: null } }
  running:
    when: { positive: /status/replicaStatuses/*/active }
    write:
      startTime: $now
      conditions:
        - { type: Running, status: "True", reason: PyTorchJobRunning, message: Running, lastTransitionTime: $now }
      replicaStatuses: { Master: { active: 1 }, Worker: { active: 1 } }
  succeeded:
    when: { condition: Succeeded }
    write:
      completionTime: $now
      conditions:
        - { type: Succeeded, status: "True", reason: PyTorchJobSucceeded, message: Done, lastTransitionTime: $now }
      replicaStatuses: { Master: { active: null, succeeded: 1 }, Worker: { active: null, succeeded: 1 } }
  failed:
    when: { condition: Failed }
    write:
      completionTime: $now
      conditions:
        - { type: Failed, status: "True", reason: PyTorchJobFailed, message: A Pod failed, lastTransitionTime: $now }
      replicaStatuses: { Master: { active: null, failed: 1 }, Worker: { active: null, failed: 1 } }

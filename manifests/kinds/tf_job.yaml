# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: tf_job
apiVersion: kubeflow.org/v1
kind: TFJob
framework: kubeflow.org/tfjob
suspend: /spec/runPolicy/suspend
managedBy: /spec/runPolicy/managedBy
defaultManagedBy: kubeflow.org/training-operator
priorityClass: /spec/runPolicy/schedulingPolicy/priorityClass
podSets:
  - name: chief
    template: /spec/tfReplicaSpecs/Chief/template
    count: /spec/tfReplicaSpecs/Chief/replicas
  - name: master
    template: /spec/tfReplicaSpecs/Master/template
    count: /spec/tfReplicaSpecs/Master/replicas
    optional: true
  - name: ps
    template: /spec/tfReplicaSpecs/PS/template
    count: /spec/tfReplicaSpecs/PS/replicas
    optional: true
  - name: worker
    template: /spec/tfReplicaSpecs/Worker/template
    count: /spec/tfReplicaSpecs/Worker/replicas
  - name: evaluator
    template: /spec/tfReplicaSpecs/Evaluator/template
    count: /spec/tfReplicaSpecs/Evaluator/replicas
    optional: true
sample:
  spec:
    runPolicy: { schedulingPolicy: {} }
    tfReplicaSpecs:
      Chief:
        replicas: 1
        template:
          spec:
            containers: [{ name: tensorflow, image: registry.k8s.io/pause:3.10 }]
      Worker:
        replicas: 1
        template:
          spec:
            containers: [{ name: tensorflow, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write:
      conditions:
        - { type: Suspended, status: "True", reason: TFJobSuspended, message: Suspended, lastTransitionTime: $now }
      replicaStatuses: { Chief: { active: null }, Worker: { active: null } }
  running:
    when: { positive: /status/replicaStatuses/*/active }
    write:
      startTime: $now
      conditions:
        - { type: Running, status: "True", reason: TFJobRunning, message: Running, lastTransitionTime: $now }
      replicaStatuses: { Chief: { active: 1 }, Worker: { active: 1 } }
  succeeded:
    when: { condition: Succeeded }
    write:
      completionTime: $now
      conditions:
        - { type: Succeeded, status: "True", reason: TFJobSucceeded, message: Done, lastTransitionTime: $now }
      replicaStatuses: { Chief: { active: null, succeeded: 1 }, Worker: { active: null, succeeded: 1 } }
  failed:
    when: { condition: Failed }
    write:
      completionTime: $now
      conditions:
        - { type: Failed, status: "True", reason: TFJobFailed, message: A Pod failed, lastTransitionTime: $now }
      replicaStatuses: { Chief: { active: null, failed: 1 }, Worker: { active: null, failed: 1 } }

# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: train_job
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
framework: trainer.kubeflow.org/trainjob
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: trainer.kubeflow.org/trainjob-controller
podSets:
  # A TrainJob has a pod set for each replicated job of its runtime. This is the one of the sample's runtime.
  - name: node
    companion: TrainingRuntime
    template: /spec/template/spec/replicatedJobs/0/template/spec/template
    count: /spec/trainer/numNodes
    # The sample has no patch of its own, so Kueue's is the first.
    injected:
      template: /spec/runtimePatches/0/trainingRuntimeSpec/template/spec/replicatedJobs/0/template/spec/template
sample:
  spec:
    runtimeRef: { apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: $job }
    trainer: { numNodes: 1 }
companions:
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainingRuntime
    metadata: { name: $job }
    spec:
      mlPolicy: { numNodes: 1 }
      template:
        spec:
          replicatedJobs:
            - name: node
              replicas: 1
              template:
                metadata:
                  labels: { trainer.kubeflow.org/trainjob-ancestor-step: trainer }
                spec:
                  template:
                    spec:
                      restartPolicy: Never
                      containers: [{ name: node, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write:
      conditions:
        - { type: Suspended, status: "True", reason: Suspended, message: Suspended, lastTransitionTime: $now }
      jobsStatus: [{ name: node, active: 0, ready: 0, succeeded: 0, failed: 0, suspended: 1 }]
  running:
    when: { positive: /status/jobsStatus/*/active }
    write:
      conditions:
        - { type: Suspended, status: "False", reason: Resumed, message: Resumed, lastTransitionTime: $now }
      jobsStatus: [{ name: node, active: 1, ready: 1, succeeded: 0, failed: 0, suspended: 0 }]
  succeeded:
    when: { condition: Complete }
    write:
      conditions:
        - { type: Complete, status: "True", reason: AllJobsCompleted, message: Done, lastTransitionTime: $now }
      jobsStatus: [{ name: node, active: 0, ready: 0, succeeded: 1, failed: 0, suspended: 0 }]
  failed:
    when: { condition: Failed }
    write:
      conditions:
        - { type: Failed, status: "True", reason: FailedJobs, message: A Job failed, lastTransitionTime: $now }
      jobsStatus: [{ name: node, active: 0, ready: 0, succeeded: 0, failed: 1, suspended: 0 }]

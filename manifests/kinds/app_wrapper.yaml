# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: app_wrapper
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
framework: workload.codeflare.dev/appwrapper
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: workload.codeflare.dev/appwrapper-controller
podSets:
  # An AppWrapper says itself where its templates are. This is where the sample has its one.
  - name: $job-0
    template: /spec/components/0/template/spec/template
    count: /spec/components/0/podSets/0/replicas
    injected: { podSetInfo: /spec/components/0/podSetInfos/0 }
sample:
  spec:
    components:
      - podSets: [{ path: template.spec.template, replicas: 1 }]
        template:
          apiVersion: batch/v1
          kind: Job
          metadata: { name: $job }
          spec:
            template:
              spec:
                restartPolicy: Never
                containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
status:
  suspended:
    write:
      phase: Suspended
      conditions:
        - { type: QuotaReserved, status: "False", reason: Suspended, message: "", lastTransitionTime: $now }
        - { type: ResourcesDeployed, status: "False", reason: Suspended, message: "", lastTransitionTime: $now }
  running:
    when: { condition: QuotaReserved }
    write:
      phase: Running
      conditions:
        - { type: QuotaReserved, status: "True", reason: Running, message: "", lastTransitionTime: $now }
        - { type: ResourcesDeployed, status: "True", reason: Running, message: "", lastTransitionTime: $now }
  succeeded:
    when: { field: /status/phase, in: [Succeeded] }
    write:
      phase: Succeeded
      conditions:
        - { type: QuotaReserved, status: "False", reason: Succeeded, message: "", lastTransitionTime: $now }
        - { type: ResourcesDeployed, status: "False", reason: Succeeded, message: "", lastTransitionTime: $now }
  failed:
    when:
      - { field: /status/phase, in: [Failed] }
      - { notCondition: ResourcesDeployed }
    write:
      phase: Failed
      conditions:
        - { type: QuotaReserved, status: "False", reason: Failed, message: "", lastTransitionTime: $now }
        - { type: ResourcesDeployed, status: "False", reason: Failed, message: "", lastTransitionTime: $now }

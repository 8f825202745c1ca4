# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: job
apiVersion: batch/v1
kind: Job
framework: batch/job
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: kubernetes.io/job-controller
podSets:
  # `completions` caps the count, which a kind file cannot say.
  - name: main
    template: /spec/template
    count: /spec/parallelism
sample:
  spec:
    parallelism: 1
    template:
      spec:
        restartPolicy: Never
        containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
status:
  running:
    when: { positive: /status/active }
  succeeded:
    when: { condition: Complete }
  failed:
    when: { condition: Failed }

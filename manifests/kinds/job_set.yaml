# yaml-language-server: $schema=kind-file.schema.json
formatVersion: 1
name: job_set
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
framework: jobset.x-k8s.io/jobset
suspend: /spec/suspend
managedBy: /spec/managedBy
defaultManagedBy: jobset.sigs.k8s.io/jobset-controller
podSets:
  # `completions` caps `parallelism`, which a kind file cannot say.
  - forEach: /spec/replicatedJobs
    nameFrom: /name
    template: /template/spec/template
    count: [/template/spec/parallelism, /replicas]
sample:
  spec:
    replicatedJobs:
      - name: main
        replicas: 1
        template:
          spec:
            parallelism: 1
            template:
              spec:
                restartPolicy: Never
                containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
status:
  running:
    when: { positive: /status/replicatedJobsStatus/*/active }
  succeeded:
    when: { condition: Completed }
  failed:
    when: { condition: Failed }

# How `--implementation kueue@VERSION` differs from upstream.yaml, which describes the newest release.
#
# A version takes the first entry whose `since` it has reached. The last entry is the first release that serves v1beta2.
# `jobSet` is the release of JobSet that it was built against. `knownFailures` come on top of those of upstream.yaml.
- since: 0.19.0
  jobSet: 0.12.0
- since: 0.18.0
  jobSet: 0.12.0
  # Its feature gate is off by default before v0.19.
  without: [AdmissionGates]
- since: 0.17.0
  jobSet: 0.11.1
  without: [AdmissionGates]
- since: 0.16.0
  jobSet: 0.10.1
  # It queues the TrainJob of Kubeflow Trainer v2.1, which has other fields than the kind file.
  without: [AdmissionGates, train_job]
- since: 0.15.0
  jobSet: 0.10.1
  without: [AdmissionGates, train_job]

position: 10

introduction:
  title: Suspend defaulting and queue names
  summary: >-
    A queued job must not start before it is admitted, so a webhook suspends it as it is created. These
    requirements say which objects are queued, and when the queue label may change.
  glossary:
    - term: default LocalQueue
      meaning: A LocalQueue named `default`. It takes the jobs of its namespace that name no queue.
    - term: controller owner
      meaning: >-
        The object that an owner reference with `controller: true` points to.
    - term: refused
      meaning: Answered with status 403 or 422, and a message that names the queue label.
    - term: "`manageJobsWithoutQueueName`"
      meaning: A setting that makes jobs wait even if they have no queue label. It is off by default.
    - term: "`managedJobsNamespaceSelector`"
      meaning: >-
        A setting that selects the namespaces whose jobs are managed. By default those are all but
        `kube-system` and the controller's own.

features:
  - name: Queueing
    meaning: Kueue's API, with Jobs.
    api: { version: kueue.x-k8s.io/v1beta2, kind: Workload, plural: workloads }
    framework: batch/job
  - name: MpiJob
    meaning: Queueing of MPIJobs.
    requires: [Queueing]
    api: { version: kubeflow.org/v2beta1, kind: MPIJob, plural: mpijobs }
    framework: kubeflow.org/mpijob

profiles:
  - name: ManageJobsWithoutQueueName
    meaning: Jobs without a queue label are managed too.
  - name: NamespaceSelector
    meaning: >-
      Jobs without a queue label are managed too, but no job in a namespace that has the label
      `batch-conformance/unmanaged`.

requirements:
  - id: SUS-01
    title: A queued job is suspended as it is created.
    text: >-
      When a queued job is created, it is already suspended in the reply. This holds whether its suspend field
      was unset, false or true, and whether it has a `name` or a `generateName`. A dry run gets the same reply
      and creates no Workload.
    level: core
    applies_to: [any job]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/run/jobs/#1-define-the-job

  - id: SUS-02
    title: An object without a queue is left alone.
    text: >-
      When an object is created without the queue label in a namespace that has no default LocalQueue, the
      reply has its suspend field as it was sent, and no queue label. A Pod gets no gate and no finalizer. The
      object gets no Workload.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/manage/enforce_job_management/opt_in_namespace_management/#how-it-works

  - id: SUS-03
    title: Queueing changes nothing else in a job.
    text: >-
      When the same job is sent with and without the queue label, the two replies differ only in that label and
      the suspend field. Quantities are compared by value, and empty objects are ignored. A field that the
      installed CRD has, but the implementation does not know, survives both the creation and the start of the
      job. The last is checked with made-up fields only for a Job, JobSet or MPIJob: upstream replaces a
      TrainJob and the lists in a Ray object whole, which loses only what their real CRDs would not have stored.
    level: core
    applies_to: [any job]

  - id: SUS-04
    title: A job may name a queue that does not exist yet.
    text: >-
      When the queue label names a LocalQueue that does not exist, the job is accepted and is suspended in the
      reply. It gets a Workload, which waits as ADM-06 describes.
    level: core
    applies_to: [any job]

  - id: SUS-05
    title: A queue label that no queue could match is refused.
    text: >-
      Creation is refused when the queue label is a legal label value but not a DNS subdomain, such as
      `Bad_Queue`. On a job the empty string is refused too. So is an update that gives such a value to a
      suspended Job, JobSet, MPIJob, RayJob, RayCluster or TrainJob. A name with a dot, such as `a.b`, is
      accepted. Upstream checks the label of other kinds only at creation: see STR-23.
    level: core
    applies_to: [any job, Pod]

  - id: SUS-06
    title: An object without a queue label joins the default LocalQueue.
    text: >-
      When the namespace has a LocalQueue named `default` and an object is created without the queue label,
      the reply has that label with the value `default` and is suspended, or gated if it is a Pod. An object
      that names another queue keeps its value.
    level: core
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/manage/enforce_job_management/setup_default_local_queue/

  - id: SUS-07
    title: The default queue applies only at creation.
    text: >-
      An unlabelled Job that is older than the default LocalQueue gets no queue label and no Workload, even
      when it is updated. Once that queue is deleted, new Jobs are left as they were sent. While it exists,
      removing the queue label from a suspended Job is refused.
    level: core
    applies_to: [Job]

  - id: SUS-08
    title: The queue of a running job cannot change.
    text: >-
      An update that changes, removes or adds the queue label and leaves the job unsuspended is refused. That
      includes one update that both changes the label and unsuspends the job.
    level: core
    applies_to: [any job]

  - id: SUS-09
    title: A waiting job can move to another queue.
    text: >-
      The queue label of a suspended job that has no reserved quota can be changed. Its Workload keeps its
      uid, takes the new `spec.queueName` and is admitted in that queue. Adding the label to a suspended job
      that had none gives the job a Workload.
    level: core
    applies_to: [any job]

  - id: SUS-10
    title: A job that is unsuspended by hand is suspended again.
    text: >-
      When a user sets the suspend field to false while the job's Workload is not admitted, the job is
      suspended again.
    level: core
    applies_to: [any job]

  - id: SUS-11
    title: The children of a queued job are not queued themselves.
    text: >-
      When a child is created unsuspended and its controller owner is a queued job, the reply leaves its
      suspend field as it was sent, and adds no gate and no `default` queue label. This holds whether or not
      the child has a queue label. The child never gets a Workload, and under an admitted owner it stays
      unsuspended.
    level: core
    applies_to: [Job, Pod]
    documented:
      - https://github.com/kubernetes-sigs/kueue/tree/v0.19.2/keps/976-plain-pods#pods-subject-to-queueing

  - id: SUS-12
    title: A child Job cannot run ahead of its owner's admission.
    text: >-
      When an unsuspended child Job exists while the Workload of its queued controller owner is not admitted,
      the child is suspended after its creation. It still gets no Workload. A finished child is left alone.
    level: core
    applies_to: [Job]

  - id: SUS-13
    title: A queued Job stands alone unless a queued job controls it.
    text: >-
      A queued Job is queued in its own right when its owner is an MPIJob without a queue, when its owner is
      of a kind that has no integration, such as a CronJob, or when the owner reference lacks `controller:
      true`. It is suspended in the reply, gets its own Workload and starts.
    level: core
    applies_to: [Job]

  - id: SUS-14
    title: Jobs without a queue can be made to wait.
    text: >-
      With `manageJobsWithoutQueueName`, an object that is created without the queue label in a selected
      namespace is suspended in the reply, or gated if it is a Pod, and no label is added. Its Workload has no
      `spec.queueName`, and has `QuotaReserved` False with reason `Inadmissible`. Giving a job the label then
      admits it. Its child Jobs and Pods get no Workload and no gate.
    level: extended
    needs: the setting `manageJobsWithoutQueueName`
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/manage/enforce_job_management/manage_jobs_without_queue_name/

  - id: SUS-15
    title: Namespaces outside the selector are not managed.
    text: >-
      In a namespace that `managedJobsNamespaceSelector` does not select, nothing gets a Workload, with or
      without the queue label. A job without the label is left as it was sent, despite
      `manageJobsWithoutQueueName` or a default LocalQueue. A Pod is never gated there, even if it has the
      label.
    level: extended
    needs: the setting `managedJobsNamespaceSelector`
    applies_to: [any job, Pod]
    documented:
      - https://kueue.sigs.k8s.io/docs/tasks/manage/enforce_job_management/opt_in_namespace_management/#how-it-works

  - id: SUS-16
    title: Nothing slips through while the implementation is down.
    text: >-
      While the implementation is down, a request to create a queued object fails. Nothing is stored that
      could run without admission.
    level: extended
    needs: a controller that can be stopped
    applies_to: [any job, Pod]

  - id: STR-23
    title: No update can give a job a queue label that no queue could match.
    text: >-
      The values that SUS-05 refuses at creation are refused in an update too, for every kind of job. Otherwise a
      typing mistake leaves the job waiting with a Workload that still names its old queue.
    level: strict
    applies_to: [any job]

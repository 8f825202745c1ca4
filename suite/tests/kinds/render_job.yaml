formatVersion: 1
name: render_job
apiVersion: films.example.com/v1
kind: RenderJob
suspend: /spec/paused
managedBy: /spec/managedBy
defaultManagedBy: films.example.com/operator
podSets:
  - name: director
    template: /spec/director/pod
  - forEach: /spec/farms
    nameFrom: /name
    template: /pod
    count: /size
sample:
  spec:
    scene: teapot
    director:
      pod: &pod
        spec:
          containers: [{ name: main, image: registry.k8s.io/pause:3.10 }]
    farms:
      - { name: tiles, size: 1, pod: *pod }
status:
  message: /status/note
  suspended:
    write: { phase: Paused, livePods: 0 }
  running:
    when: { positive: /status/livePods }
    write: { phase: Rendering, livePods: 2, startedAt: $now }
  succeeded:
    when: { field: /status/phase, in: [Done] }
    write: { phase: Done, livePods: 0, note: All frames are rendered }
  failed:
    when: { field: /status/phase, in: [Broken] }
    write: { phase: Broken, livePods: 0, note: A tile failed }

# An invented kind, for docs/check-your-own-job-kind.md and its tests.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: renderjobs.films.example.com
spec:
  group: films.example.com
  names: { kind: RenderJob, plural: renderjobs }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [scene, director]
              properties:
                scene: { type: string }
                paused: { type: boolean }
                managedBy: { type: string }
                director:
                  type: object
                  properties:
                    pod: { type: object, x-kubernetes-preserve-unknown-fields: true }
                farms:
                  type: array
                  items:
                    type: object
                    required: [name, pod]
                    properties:
                      name: { type: string }
                      size: { type: integer }
                      pod: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status:
              type: object
              properties:
                phase: { type: string, enum: [Paused, Rendering, Done, Broken] }
                livePods: { type: integer }
                note: { type: string }
                startedAt: { type: string, format: date-time }

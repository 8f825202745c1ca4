# kind always applies this file. No scenario needs a volume, so the class provisions none.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
provisioner: kubernetes.io/no-provisioner

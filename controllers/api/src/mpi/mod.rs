//! `kubeflow.org/v2beta1`.

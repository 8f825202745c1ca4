//! End-to-end conformance suite for Kubernetes batch queueing.

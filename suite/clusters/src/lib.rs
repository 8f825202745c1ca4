//! Starts, installs into and stops the clusters of a conformance run.

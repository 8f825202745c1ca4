//! The requirements, and the reports of a conformance run.

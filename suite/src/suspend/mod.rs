//! Suspend defaulting and queue names (SUS).
//!
//! A webhook is judged by its reply: moments later a reconciler may have hidden what it did.

mod configuration;
mod default_queue;
mod defaulting;
mod owners;
mod queue_label;
mod unknown_fields;

/// The name of a LocalQueue that does not exist, in which a job waits for good.
const NOWHERE: &str = "nowhere";

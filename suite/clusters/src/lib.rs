//! Starts, installs into and stops the clusters of a conformance run.
//!
//! [`Environment`] is the user's side. The processes and containers belong to a supervisor, which is this same
//! executable run again (see [`supervise_if_asked`]), so that they end however the user's process does.

mod backend;
mod client;
mod doctor;
mod download;
mod environment;
mod error;
mod faults;
mod implementation;
mod install;
mod job_kinds;
mod kind;
mod local;
mod per_cluster;
mod ports;
mod process;
mod proxy;
mod run_dir;
mod supervisor;
mod tail;
mod types;
mod worker_access;

pub use client::connect;
pub use doctor::doctor;
pub use environment::{Environment, Link, clean_machine, down, up};
pub use error::Error;
pub use faults::{Fault, Injection, Traffic, Verb, Write, WriteId, Writer};
pub use job_kinds::kinds;
pub use kind_file::KindFile;
pub use local::{cores, own_cpu};
pub use requirements::{Feature, Profile};
pub use supervisor::supervise_if_asked;
pub use types::{
    Artifact, Check, ClusterName, Contexts, Crash, Description, KnownFailure, KnownRace, LinkState, LogLine,
    Meter, OWNED_LABEL, Provider, Settings, Setup, UNMANAGED_LABEL, Usage,
};

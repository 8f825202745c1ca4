//! A worker as the manager sees it: a connection, and the copies that carry our origin.

mod cache;
mod connection;
mod copies;

pub(super) use self::connection::{Connection, ConnectionError};
pub(super) use self::copies::{Copies, Identity, JobCopy, Phase, WorkloadCopy};

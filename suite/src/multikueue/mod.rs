//! Dispatch to worker clusters (MK), and what upstream gets wrong there (STR-04 to 10).

mod changes;
mod checks;
mod connections;
mod copies;
mod eviction;
mod offers;
mod outages;
mod pods;
mod restarts;

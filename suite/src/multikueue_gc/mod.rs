//! Collection of what a manager has left on its workers (GC), and upstream's leaks (STR-11, STR-12).

mod configuration;
mod faults;
mod orphans;
mod owners;

//! Scheduling directives (DIR): who may change where a Pod runs, and what an admission adds and takes back.

mod checks;
mod directives;
mod flavor_choice;
mod injection;
mod narrowing;
mod narrowing_model;
mod restoring;
mod templates;

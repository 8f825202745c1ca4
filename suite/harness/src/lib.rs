//! What a scenario is handed. `docs/writing-a-scenario.md` is the tour.

mod api;
mod case;
mod draft;
mod error;
mod existing;
mod expect;
mod history;
mod inputs;
mod invariants;
mod kinds;
mod names;
mod nodes;
mod resources;
mod scenario;
mod session;
mod shape;
mod snapshot;

pub use api::{Creatable, Object, Resource};
pub use case::Alone;
pub use clusters::{ClusterName, Feature, Settings, UNMANAGED_LABEL};
pub use draft::{Draft, OWN_GATE, pod_template, toleration};
pub use error::{Error, Refusal, Result, SetUp, Step, Stop};
pub use expect::*;
pub use harness_macros::scenario;
pub use inputs::{Input, Inputs};
pub use invariants::Invariant;
pub use kinds::{AnyJob, Kind, Phase, PodSet};
pub use nodes::{NodeLabel, POOL, TIER, ZONE};
pub use scenario::*;
pub use shape::{Shape, with_numbered_roles};
pub use snapshot::{Contract, conditions_of, marks_of, yaml};

/// What the runner needs, and a scenario does not.
#[doc(hidden)]
pub mod driver {
    pub use harness_macros::areas;
    pub use inventory;

    pub use crate::api::{Persist, Rest, Target, untyped};
    pub use crate::case::{Case, Definition, cases, drawn_cases, generated_case};
    pub use crate::error::with_causes;
    pub use crate::history::{Version, digest, latest, millis, timeline, write_habits};
    pub use crate::invariants::check_traffic;
    pub use crate::kinds::register_kinds;
    pub use crate::names::{HOLD, scope_in, without_scope};
    pub use crate::nodes::is_on_simulated_node;
    pub use crate::resources::resources;
    pub use crate::session::{Options, Scope, Session};
}

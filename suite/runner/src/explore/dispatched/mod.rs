//! The half of a walk whose jobs MultiKueue sends to the workers.

mod walk;
mod world;

pub(super) use self::walk::plan;
pub(super) use self::world::World;

//! The half of a walk whose jobs stay on the manager: two queues in a cohort, on nodes in racks, with a Deployment.

mod walk;
mod world;

pub(super) use self::walk::plan;
pub(super) use self::world::World;

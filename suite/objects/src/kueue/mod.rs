//! `kueue.x-k8s.io/v1beta2`.

mod multikueue;
pub mod names;
mod queues;
mod reasons;
mod topology;
mod workload;

pub use self::{multikueue::*, queues::*, reasons::*, topology::*, workload::*};

mod admission;
mod cohorts;
mod faults;
mod lifecycle;
mod preemption;
mod trees;
mod world;

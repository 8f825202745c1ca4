mod admission;
mod faults;
mod lifecycle;
mod preemption;
mod world;

//! The Kueue, JobSet and MPIJob types that the suite and the controllers share.

pub mod jobset;
pub mod kueue;
pub mod mpi;
pub mod quantity;

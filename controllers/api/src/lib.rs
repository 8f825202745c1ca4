//! The Kueue and JobSet types of the controllers, from which their CRDs are generated.

pub mod jobset;
pub mod kueue;
pub mod quantity;

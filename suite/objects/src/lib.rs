//! Kueue's and JobSet's objects as the API server holds them.
//!
//! A judge must not share the defendant's mistakes, so these are not the controllers' types, and they fill in
//! no default: a field that is absent stays absent. They hold only the fields that a check reads or writes.

pub mod jobset;
pub mod kueue;
pub mod quantity;
mod view;

pub use view::{Conditioned, api_time};

//! The JobSet controller.

mod children;
mod coordinator;
mod deletion;
mod outcome;
mod queued;
mod startup;
mod support;
mod suspension;
mod webhooks;

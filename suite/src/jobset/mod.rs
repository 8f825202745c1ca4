//! The JobSet controller.

mod children;
mod deletion;
mod outcome;
mod queued;
mod support;
mod suspension;
mod webhooks;

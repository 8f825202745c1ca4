//! Batch queueing controllers and webhooks: Kueue, MultiKueue and JobSet behaviour.

mod config;
mod jobs;
mod jobset;
mod multikueue;
mod pods;
mod queueing;
mod runtime;

use runtime::Area;

/// Mutating webhooks of one kind run in this order, so a JobSet has its defaults before it is queued.
const AREAS: [Area; 5] = [
    Area { rules: jobset::rules, hooks: jobset::hooks, start: jobset::start },
    Area { rules: queueing::rules, hooks: queueing::hooks, start: queueing::start },
    Area { rules: jobs::rules, hooks: jobs::hooks, start: jobs::start },
    Area { rules: pods::rules, hooks: pods::hooks, start: pods::start },
    Area { rules: multikueue::rules, hooks: multikueue::hooks, start: multikueue::start },
];

fn main() {}

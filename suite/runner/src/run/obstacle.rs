//! What keeps a scenario from running on these clusters.

use clusters::{Environment, Feature, Profile};
use harness::Stop;
use harness::driver::Case;
use report::Claim;

/// Why the scenario cannot run here, as far as its declaration tells.
pub(crate) fn obstacle(environment: &Environment, case: &Case) -> Option<Stop> {
    let implementation = environment.implementation();
    let connects = !case.workers().is_empty();
    let mut needs = case.needs.iter().copied().chain(connects.then_some(Feature::MULTIKUEUE));
    let feature = needs.find(|feature| !implementation.features.contains(feature));
    // Kubernetes and the JobSet controller have rules of their own for a kind that is not queued.
    let kind = case.kind.filter(|kind| kind.is_played()).and_then(|kind| kind.missing_claim(implementation));
    if let Some(claim) = kind.or(feature.map(|feature| Claim::Feature(feature.to_string()))) {
        return Some(Stop::Unclaimed(claim));
    }
    let changes_the_profile = case.profile != Profile::DEFAULT;
    let reason = if connects && environment.reachable_workers().is_empty() {
        "it needs a worker, and the manager has a way to none".to_owned()
    } else if !environment.can_inject_faults() && !case.alone.is_empty() {
        "it needs a controller or a worker to itself, which existing clusters cannot give".to_owned()
    } else if !environment.can_inject_faults() && changes_the_profile {
        "it changes the configuration, which the suite never does on existing clusters".to_owned()
    } else if changes_the_profile && !implementation.profiles.contains(&case.profile) {
        format!("the implementation has no profile {}", case.profile)
    } else {
        return None;
    };
    Some(Stop::Skipped(reason))
}

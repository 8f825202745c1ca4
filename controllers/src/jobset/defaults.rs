//! The defaults that the CRD cannot express.

use batch_api::jobset::JobSet;

pub fn applied(mut job_set: JobSet) -> JobSet {
    let spec = &mut job_set.spec;
    spec.success_policy.get_or_insert_default();
    spec.startup_policy.get_or_insert_default();
    let network = spec.network.get_or_insert_default();
    network.enable_dns_hostnames.get_or_insert(true);
    network.publish_not_ready_addresses.get_or_insert(true);
    for replicated in &mut spec.replicated_jobs {
        let job = replicated.job_spec_mut();
        job.completion_mode.get_or_insert_with(|| "Indexed".into());
        job.template.spec.get_or_insert_default().restart_policy.get_or_insert_with(|| "OnFailure".into());
    }
    for (position, rule) in spec.failure_policy.iter_mut().flat_map(|policy| &mut policy.rules).enumerate() {
        if rule.name.is_empty() {
            rule.name = format!("failurePolicyRule{position}");
        }
    }
    job_set
}

//! The scenario as a user of Workloads, and as the controller of an admission check.

use batch_api::kueue::{
    AdmissionCheck, AdmissionCheckSpec, CheckState, ConditionType, Conditioned, PodSetUpdate, Reason,
    Workload,
};
use k8s_openapi::jiff::Timestamp;

use super::{Cluster, Handle, is_true, satisfies};
use crate::Step;

const CONTROLLER: &str = "batch-conformance.x-k8s.io/scenario";

impl Cluster {
    /// An active AdmissionCheck that the scenario answers with [`Handle::set_check`].
    pub async fn admission_check(&self, name: &str) -> Step<Handle<AdmissionCheck>> {
        let check = self.inactive_admission_check(name).await?;
        check.set_active(true).await?;
        Ok(check)
    }

    pub async fn inactive_admission_check(&self, name: &str) -> Step<Handle<AdmissionCheck>> {
        let spec = AdmissionCheckSpec { controller_name: CONTROLLER.to_owned(), parameters: None };
        self.create(AdmissionCheck::new(&self.unique(name), spec)).await
    }
}

impl Handle<AdmissionCheck> {
    pub async fn set_active(&self, active: bool) -> Step {
        let reason = if active { Reason::Active } else { Reason::Stopped };
        let change = |check: &mut AdmissionCheck| {
            check.set_condition(
                ConditionType::Active,
                active,
                reason,
                "set by the scenario",
                Timestamp::now(),
            );
        };
        self.edit_status(change).await.map(drop)
    }
}

impl Handle<Workload> {
    /// Sets `spec.active`. False evicts the Workload, and keeps it from being admitted.
    pub async fn set_active(&self, active: bool) -> Step {
        self.edit(|workload| workload.spec.active = active).await.map(drop)
    }

    /// Waits until the Workload has quota and an entry for the check, then answers it.
    pub async fn set_check(&self, check: &Handle<AdmissionCheck>, state: CheckState) -> Step {
        self.set_check_with(check, state, &[]).await
    }

    pub async fn set_check_with(
        &self,
        check: &Handle<AdmissionCheck>,
        state: CheckState,
        updates: &[PodSetUpdate],
    ) -> Step {
        let name = check.name().to_owned();
        let has_entry =
            satisfies("an entry for the check", move |workload: &Workload| workload.check(&name).is_some());
        self.eventually(is_true(ConditionType::QuotaReserved).and(has_entry)).await?;
        let answer = |workload: &mut Workload| {
            if let Some(entry) = workload.check_mut(check.name()) {
                entry.set(state, "set by the scenario", Timestamp::now());
                entry.pod_set_updates = updates.to_vec();
            }
        };
        self.edit_status(answer).await.map(drop)
    }
}

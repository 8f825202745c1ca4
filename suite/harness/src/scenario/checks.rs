//! The scenario as a user of Workloads, and as the controller of an admission check.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use objects::api_time;
use objects::kueue::{
    AdmissionCheck, AdmissionCheckSpec, AdmissionCheckState, CheckState, ConditionType, PodSetUpdate, Reason,
    Workload,
};

use super::cluster::Cluster;
use super::handle::Handle;
use crate::error::Step;
use crate::expect::{is_true, satisfies};

const MESSAGE: &str = "set by the scenario";
const CONTROLLER: &str = "batch-conformance.x-k8s.io/scenario";

fn condition(type_: ConditionType, status: bool, reason: &str) -> Condition {
    Condition {
        type_: type_.to_string(),
        status: if status { "True" } else { "False" }.to_owned(),
        reason: reason.to_owned(),
        message: MESSAGE.to_owned(),
        last_transition_time: api_time(Timestamp::now()),
        observed_generation: None,
    }
}

impl Cluster {
    /// An active AdmissionCheck that the scenario answers with [`Handle::set_check`].
    pub async fn admission_check(&self, name: &str) -> Step<Handle<AdmissionCheck>> {
        let check = self.inactive_admission_check(name).await?;
        check.set_active(true).await?;
        Ok(check)
    }

    pub async fn inactive_admission_check(&self, name: &str) -> Step<Handle<AdmissionCheck>> {
        let spec =
            AdmissionCheckSpec { controller_name: CONTROLLER.to_owned(), ..AdmissionCheckSpec::default() };
        self.create(AdmissionCheck::new(&self.unique(name), spec)).await
    }
}

impl Handle<AdmissionCheck> {
    pub async fn set_active(&self, active: bool) -> Step {
        let reason = if active { Reason::Active } else { Reason::Stopped };
        let condition = condition(ConditionType::Active, active, reason.as_ref());
        let change = |check: &mut AdmissionCheck| {
            check.status.get_or_insert_default().conditions = vec![condition.clone()]
        };
        self.edit_status(change).await.map(drop)
    }
}

impl Handle<Workload> {
    /// Sets `spec.active`. False evicts the Workload, and keeps it from being admitted.
    pub async fn set_active(&self, active: bool) -> Step {
        self.edit(|workload| workload.spec.active = Some(active)).await.map(drop)
    }

    /// Asks for deactivation through the condition `DeactivationTarget`, as a MultiKueue manager does.
    pub async fn mark_for_deactivation(&self) -> Step {
        let target = condition(ConditionType::DeactivationTarget, true, "EvictedOnManagerCluster");
        self.edit_status(|it| it.status.get_or_insert_default().conditions.push(target.clone()))
            .await
            .map(drop)
    }

    /// Sets `PodsReady`, as the controller of a job does. Only for a Workload that has no job.
    pub async fn report_pods_ready(&self) -> Step {
        let ready = condition(ConditionType::PodsReady, true, Reason::Started.as_ref());
        self.edit_status(|it| it.status_mut().conditions.push(ready.clone())).await.map(drop)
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
        self.answer(check, state, |entry| entry.pod_set_updates = updates.to_vec()).await
    }

    /// Like [`Self::set_check`], with further changes to the check's entry.
    pub async fn answer(
        &self,
        check: &Handle<AdmissionCheck>,
        state: CheckState,
        change: impl Fn(&mut AdmissionCheckState),
    ) -> Step {
        let name = check.name().to_owned();
        let has_entry =
            satisfies("an entry for the check", move |workload: &Workload| workload.check(&name).is_some());
        self.eventually(is_true(ConditionType::QuotaReserved).and(has_entry)).await?;
        let answer = |workload: &mut Workload| {
            if let Some(entry) = workload.check_mut(check.name()) {
                if entry.state.replace(state) != Some(state) {
                    entry.last_transition_time = Some(api_time(Timestamp::now()));
                }
                entry.message = Some(MESSAGE.to_owned());
                change(entry);
            }
        };
        self.edit_status(answer).await.map(drop)
    }
}

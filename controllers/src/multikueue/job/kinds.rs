//! Where each kind keeps the fields that dispatch reads and writes.

use std::fmt::Debug;

use batch_api::jobset::{JobSet, JobSetStatus};
use batch_api::kueue::names::{ADMISSION_GATE, MULTIKUEUE_CONTROLLER};
use batch_api::mpi::{MpiJob, MpiJobStatus};
use k8s_openapi::api::batch::v1::{Job, JobStatus};
use k8s_openapi::api::core::v1::{Pod, PodStatus};
use serde::de::DeserializeOwned;

use super::{Kind, Status};
use crate::runtime::Object;

pub(in crate::multikueue) trait Dispatchable: Object {
    const KIND: Kind;
    type Status: Clone + Debug + Default + DeserializeOwned + Into<Status> + Send + Sync + 'static;

    fn status(&self) -> Status;

    /// The status of another kind changes nothing.
    fn set_status(&mut self, status: Status);

    fn suspended(&self) -> bool;

    /// See [`Original::runs_here`](super::Original::runs_here).
    fn runs_here(&self) -> Option<String>;
}

macro_rules! status_of {
    ($kind:ident, $status:ty) => {
        const KIND: Kind = Kind::$kind;
        type Status = $status;

        fn status(&self) -> Status {
            self.status.clone().unwrap_or_default().into()
        }

        fn set_status(&mut self, status: Status) {
            if let Status::$kind(status) = status {
                self.status = Some(*status);
            }
        }
    };
}

impl Dispatchable for Job {
    status_of!(Job, JobStatus);

    fn suspended(&self) -> bool {
        self.spec.as_ref().and_then(|spec| spec.suspend) == Some(true)
    }

    fn runs_here(&self) -> Option<String> {
        foreign_manager(self.spec.as_ref().and_then(|spec| spec.managed_by.as_deref()))
    }
}

impl Dispatchable for JobSet {
    status_of!(JobSet, JobSetStatus);

    fn suspended(&self) -> bool {
        self.spec.suspend == Some(true)
    }

    fn runs_here(&self) -> Option<String> {
        foreign_manager(self.spec.managed_by.as_deref())
    }
}

impl Dispatchable for MpiJob {
    status_of!(MpiJob, MpiJobStatus);

    fn suspended(&self) -> bool {
        self.spec.run_policy.suspend == Some(true)
    }

    fn runs_here(&self) -> Option<String> {
        foreign_manager(self.spec.run_policy.managed_by.as_deref())
    }
}

impl Dispatchable for Pod {
    status_of!(Pod, PodStatus);

    fn suspended(&self) -> bool {
        false
    }

    fn runs_here(&self) -> Option<String> {
        let mut gates = self.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
        (!gates.any(|gate| gate.name == ADMISSION_GATE))
            .then(|| format!("it lacks the gate {ADMISSION_GATE}"))
    }
}

fn foreign_manager(managed_by: Option<&str>) -> Option<String> {
    (managed_by != Some(MULTIKUEUE_CONTROLLER)).then(|| {
        format!("its managedBy is {}, and must be {MULTIKUEUE_CONTROLLER}", managed_by.unwrap_or("unset"))
    })
}

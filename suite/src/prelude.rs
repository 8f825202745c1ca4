//! What every file of scenarios needs.

pub(crate) use harness::*;
pub(crate) use insta::assert_snapshot;
pub(crate) use k8s_openapi::api::batch::v1::Job;
pub(crate) use k8s_openapi::api::core::v1::Pod;
pub(crate) use objects::kueue::{ConditionType, Reason, Workload, names};
pub(crate) use rstest::rstest;

#[rstest::fixture]
pub(crate) fn cx() -> Scenario {
    Scenario::current()
}

#[rstest::fixture]
pub(crate) fn kind() -> Kind {
    Scenario::current().kind()
}

#[rstest::fixture]
pub(crate) fn input() -> Input {
    Scenario::current().input()
}

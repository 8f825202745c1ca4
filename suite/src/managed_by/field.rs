//! The values that the field may have.

use super::{FOREIGN, OLD_LABEL};
use crate::prelude::*;

/// Nothing fills in the field, or the old label, of a job that is not queued.
#[rstest]
#[test_attr(scenario(proves = ["MBY-01"], kinds = Kind::has_managed_by))]
async fn field_is_not_defaulted(cx: Scenario, kind: Kind) -> Result {
    let reply = cx.manager.dry_run(kind.build("a")).await?;
    reply.should(managed_by(None).and(lacks_label(OLD_LABEL)))?;
    assert_snapshot!(cx.manager.dry_run(kind.build("a").suspend(true)).await?.contract(), @"suspend: true");
    Ok(())
}

/// The value is a domain, a slash and a path, in at most 63 characters.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["MBY-06"]))]
async fn value_is_a_domain_and_a_path(cx: Scenario, #[case] kind: Kind) -> Result {
    let of_length = |length: usize| format!("{:x<length$}", "a.io/");

    for value in ["", "noslash", "a.io/", "Bad_.com/x", "a.io/a b", &of_length(64)] {
        cx.manager.dry_run(kind.build("a").managed_by(value)).await.refused_for("spec.managedBy")?;
    }
    for value in ["a.io/a/b", &of_length(63)] {
        cx.manager.dry_run(kind.build("a").managed_by(value)).await?.should(managed_by(Some(value)))?;
    }
    Ok(())
}

/// No update sets, changes or removes the field, even while the job is suspended.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["MBY-07"]))]
async fn field_is_immutable(cx: Scenario, #[case] kind: Kind) -> Result {
    let unset = cx.manager.create(kind.build("unset").suspend(true)).await?;
    let foreign = cx.manager.create(kind.build("foreign").managed_by(FOREIGN).suspend(true)).await?;
    let running = cx.manager.create(kind.build("running").managed_by(FOREIGN)).await?;
    let set_to = |value| move |job: &mut AnyJob| job.set_managed_by(value);

    unset.dry_edit(set_to(Some(FOREIGN))).await.refused_for("spec.managedBy")?;
    unset.dry_edit(set_to(kind.built_in_controller())).await.refused_for("spec.managedBy")?;
    foreign.dry_edit(set_to(Some("example.com/a-third"))).await.refused_for("spec.managedBy")?;
    foreign.dry_edit(set_to(None)).await.refused_for("spec.managedBy")?;
    running.dry_edit(set_to(None)).await.refused_for("spec.managedBy")?;
    Ok(())
}

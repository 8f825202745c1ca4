//! A whole run in one sentence.

use crate::Report;
use crate::text::count;
use crate::verdict::{CORE_AND_EXTENDED, Verdict};

/// The verdict over all that is claimed, and the sentence that gives it.
pub(crate) fn headline(report: &Report) -> (Verdict, String) {
    let verdicts = report.areas.iter().map(|it| Some(report.verdict(it.area, CORE_AND_EXTENDED)?.verdict));
    let verdicts: Vec<_> = verdicts.collect();
    let areas = |verdict| verdicts.iter().filter(|&&it| it == Some(verdict)).count();
    let (failed, conformant) = (areas(Verdict::NotConformant), areas(Verdict::Conformant));
    let claimed = verdicts.len() - areas(Verdict::NotClaimed);
    let all = count(claimed, if claimed == verdicts.len() { "area" } else { "claimed area" });

    if !report.crashes.is_empty() {
        (Verdict::NotConformant, "Failed: a controller crashed".into())
    } else if failed > 0 {
        (Verdict::NotConformant, format!("Not conformant in {failed} of {all}"))
    } else if conformant == 0 {
        (Verdict::Partial, "No area was judged in full".into())
    } else if conformant < claimed {
        (Verdict::Partial, format!("Conformant in {conformant} of {all}"))
    } else if claimed == 1 {
        (Verdict::Conformant, format!("Conformant in {all}"))
    } else {
        (Verdict::Conformant, format!("Conformant in all {all}"))
    }
}

#[cfg(test)]
mod tests {
    use Outcome::{KnownFailure, Passed, Skipped};
    use rstest::rstest;

    use super::*;
    use crate::samples::{feature, report, result, unclaimed};
    use crate::{Area, Outcome};

    /// One scenario in each of as many areas. Without an outcome, it is not claimed.
    fn report_with(outcomes: &[Option<Outcome>]) -> Report {
        let results = Area::all().zip(outcomes).map(|(area, outcome)| match outcome {
            Some(outcome) => result(&format!("{area}::a"), "SUS-01", *outcome),
            None => unclaimed(&format!("{area}::a"), "SUS-01", feature("Pods")),
        });
        report(results.collect())
    }

    #[rstest]
    #[case::all_passed(&[Some(Passed), Some(Passed)], "Conformant in all 2 areas")]
    #[case::all_that_is_claimed(&[Some(Passed), Some(Passed), None], "Conformant in all 2 claimed areas")]
    #[case::one_is_claimed(&[Some(Passed), None], "Conformant in 1 claimed area")]
    #[case::one_could_not_run(&[Some(Passed), Some(Skipped)], "Conformant in 1 of 2 areas")]
    #[case::nothing_is_claimed(&[None, None], "No area was judged in full")]
    #[case::nothing_ran(&[], "No area was judged in full")]
    #[case::a_known_failure(&[Some(Passed), Some(KnownFailure)], "Not conformant in 1 of 2 areas")]
    fn it_counts_the_areas(#[case] outcomes: &[Option<Outcome>], #[case] expected: &str) {
        assert_eq!(headline(&report_with(outcomes)).1, expected);
    }

    #[test]
    fn a_crash_outweighs_every_pass() {
        let report = report_with(&[Some(Passed)]).with_crashes(vec!["it ended".into()]);
        assert_eq!(headline(&report), (Verdict::NotConformant, "Failed: a controller crashed".into()));
    }
}

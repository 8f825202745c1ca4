//! The names that mark what belongs to one run of one scenario.

const PREFIX: &str = "bc-";
const RUN_ID_LENGTH: usize = 5;

/// The suite's own finalizer.
pub const HOLD: &str = "batch-conformance.x-k8s.io/hold";

/// `bc-RUN-NUMBER`: a scenario's namespace, and the start of the name of all else that it creates.
pub(crate) fn scope_name(run_id: &str, number: u32) -> String {
    format!("{PREFIX}{run_id}-{number}")
}

/// The scope's name with which `name` starts.
pub(crate) fn scope_of(name: &str) -> Option<&str> {
    let (run_id, rest) = name.strip_prefix(PREFIX)?.split_at_checked(RUN_ID_LENGTH)?;
    let digits = rest.strip_prefix('-')?.bytes().take_while(u8::is_ascii_digit).count();
    let is_ours = digits > 0 && run_id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_ours.then(|| &name[..PREFIX.len() + RUN_ID_LENGTH + 1 + digits])
}

/// The first scope that `text` names.
pub fn scope_in(text: &str) -> Option<&str> {
    text.match_indices(PREFIX).find_map(|(start, _)| scope_of(&text[start..]))
}

pub(crate) fn is_suite_name(name: &str) -> bool {
    scope_of(name).is_some()
}

/// Drops the scope from the names in `text`, which then read the same in every run.
pub fn without_scope(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(PREFIX) {
        let (before, candidate) = rest.split_at(start);
        plain.push_str(before);
        let after = scope_of(candidate).map(|scope| &candidate[scope.len()..]);
        let (kept, remainder) = match after {
            Some(after) => after.strip_prefix('-').map_or(("[namespace]", after), |name| ("", name)),
            None => candidate.split_at(PREFIX.len()),
        };
        plain.push_str(kept);
        rest = remainder;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::namespace("bc-x1y2z-17", Some("bc-x1y2z-17"))]
    #[case::cluster_scoped("bc-x1y2z-17-main", Some("bc-x1y2z-17"))]
    #[case::no_number("bc-x1y2z-node", None)]
    #[case::someone_elses("bc-prod", None)]
    #[case::not_ascii("bc-ééé-1", None)]
    fn a_name_tells_its_scope(#[case] name: &str, #[case] scope: Option<&str>) {
        assert_eq!(scope_of(name), scope);
    }

    #[test]
    fn names_read_the_same_in_every_run() {
        assert_eq!(without_scope("bc-x1y2z-17/a in bc-x1y2z-17-main, abc-d"), "[namespace]/a in main, abc-d");
    }
}

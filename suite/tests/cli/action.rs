//! The step of `action.yml` that runs the suite, as a runner calls it.

use rstest::rstest;

use crate::support::{QUICK, Running, Sandbox};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../ci/action.sh");

#[rstest]
#[case::verdict(QUICK, 0, "| `suspend` | partial |")]
#[case::filter_that_looks_like_more("--keep * $(touch made)", 2, "## No verdict")]
#[tokio::test]
async fn the_job_summary_says_what_the_run_did(
    #[case] filters: &str,
    #[case] status: i32,
    #[case] text: &str,
) {
    let sandbox = Sandbox::new();
    let programs = Sandbox::program("batch-conformance").with_file_name("");
    let mut command = sandbox.command_of(SCRIPT);
    command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap())).envs([
        ("FILTERS", filters),
        ("CONFORMANCE_PROVIDER", ""),
        ("CONFORMANCE_STRICT", ""),
        ("CONFORMANCE_REPORT_DIR", "my report"),
        ("GITHUB_STEP_SUMMARY", "summary.md"),
    ]);

    Running::start(&mut command).finish().await.exits(status);

    let summary = std::fs::read_to_string(sandbox.path("summary.md")).unwrap();
    assert!(summary.contains(text), "{summary}");
    assert!(!sandbox.path("made").exists());
    sandbox.is_clean();
}

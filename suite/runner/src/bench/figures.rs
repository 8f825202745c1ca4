//! The result of a benchmark, as a table and as JSON.

use std::collections::BTreeMap;

use clusters::Environment;
use serde::{Deserialize, Serialize};

use super::queues::Drain;

const FORMAT_VERSION: u32 = 1;

/// The names of the variants are keys of the JSON format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Figure {
    #[strum(to_string = "Time to ready (s)")]
    ReadySeconds,
    #[strum(to_string = "Dry run through the webhooks, p50 (ms)")]
    WebhookP50Ms,
    #[strum(to_string = "Dry run through the webhooks, p99 (ms)")]
    WebhookP99Ms,
    #[strum(to_string = "Create to unsuspended, p50 (ms)")]
    StartP50Ms,
    #[strum(to_string = "Create to job on the worker, p50 (ms)")]
    DispatchP50Ms,
    #[strum(to_string = "Collecting 40 orphans (s)")]
    CollectSeconds,
    #[strum(to_string = "Creating and queueing all Jobs (s)")]
    QueueSeconds,
    #[strum(to_string = "Admissions per second")]
    AdmissionsPerSecond,
    #[strum(to_string = "Release to last Job unsuspended (s)")]
    DrainSeconds,
    #[strum(to_string = "API writes per Job")]
    WritesPerJob,
    #[strum(to_string = "Controller CPU (s)")]
    ControllerCpuSeconds,
    #[strum(to_string = "Controller peak memory (MiB)")]
    ControllerPeakMib,
    #[strum(to_string = "API server CPU (s)")]
    ApiServerCpuSeconds,
    #[strum(to_string = "etcd CPU (s)")]
    EtcdCpuSeconds,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Figures {
    format_version: u32,
    implementation: String,
    provider: String,
    kubernetes_version: String,
    #[serde(default)]
    drain: Drain,
    size: usize,
    /// What could not be measured on this provider is left out.
    measured: BTreeMap<Figure, f64>,
}

impl Figures {
    pub(super) fn new(environment: &Environment, drain: Drain, size: usize) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            implementation: environment.implementation().name.clone(),
            provider: environment.provider().to_string(),
            kubernetes_version: environment.kubernetes_version().to_owned(),
            drain,
            size,
            measured: BTreeMap::new(),
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let figures: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
        if figures.format_version > FORMAT_VERSION {
            return Err(format!("its format {} is newer than this program's", figures.format_version));
        }
        Ok(figures)
    }

    pub(super) fn set(&mut self, figure: Figure, value: f64) {
        self.measured.insert(figure, value);
    }

    #[expect(clippy::cast_precision_loss, reason = "the command line bounds the size")]
    pub(super) fn per_job(&self, total: f64) -> f64 {
        total / self.size as f64
    }

    /// With a baseline, its figures and the ratio to them stand beside these.
    pub(crate) fn table(&self, baseline: Option<&Self>) -> String {
        let row = |label: &str, cells: &[String]| {
            cells.iter().fold(format!("{label:40}"), |row, cell| row + &format!("  {cell:>18}"))
        };
        let heading = |label, cell: fn(&Self) -> String, last: &str| {
            let compared = baseline.into_iter().flat_map(|baseline| [cell(baseline), last.to_owned()]);
            row(label, &std::iter::once(cell(self)).chain(compared).collect::<Vec<_>>())
        };
        let mut rows = vec![
            heading("", |it| it.implementation.escape_debug().to_string(), "ratio"),
            heading("Jobs", |it| it.size.to_string(), ""),
        ];
        if baseline.into_iter().chain([self]).any(|it| it.drain != Drain::Plain) {
            rows.push(heading("Drain", |it| it.drain.to_string(), ""));
        }
        for (figure, value) in &self.measured {
            let base = baseline.and_then(|baseline| baseline.measured.get(figure));
            let numbers =
                std::iter::once(*value).chain(base.into_iter().flat_map(|base| [*base, value / base]));
            rows.push(row(
                &figure.to_string(),
                &numbers.map(|number| format!("{number:.2}")).collect::<Vec<_>>(),
            ));
        }
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(name: &str, measured: &str) -> Figures {
        let head = r#""format_version": 1, "provider": "local", "kubernetes_version": "1.34.3", "size": 200"#;
        Figures::parse(&format!(
            "\u{feff}{{{head}, \"implementation\": \"{name}\", \"measured\": {{{measured}}}}}"
        ))
        .unwrap()
    }

    #[test]
    fn two_results_of_format_1_stand_side_by_side() {
        let new = stored("new", r#""writes_per_job": 3.0, "etcd_cpu_seconds": 1.5"#);
        insta::assert_snapshot!(new.table(Some(&stored("old", r#""writes_per_job": 12"#))), @r"
                                                                 new                 old               ratio
        Jobs                                                     200                 200
        API writes per Job                                      3.00               12.00                0.25
        etcd CPU (s)                                            1.50
        ");
    }
}

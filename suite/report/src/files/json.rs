//! `report.json`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Deserialize;

use crate::error::ErrorKind;
use crate::report::FORMAT_VERSION;
use crate::text::escape;
use crate::{Error, Report};

const LARGEST_MIB: u64 = 256;
const LARGEST_BYTES: u64 = LARGEST_MIB << 20;

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}

impl Report {
    /// Reads a `report.json`. Fields that a later release has added are ignored.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = read_bounded(path)
            .map_err(|source| ErrorKind::Read { path: path.into(), source })?
            .ok_or_else(|| ErrorKind::TooLarge { path: path.into(), limit_mib: LARGEST_MIB })?;
        Ok(parse(path, &bytes)?)
    }
}

/// The content of a file, or none if there is too much.
fn read_bounded(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > LARGEST_BYTES {
        return Ok(None);
    }
    // A pipe has no length to ask for.
    let mut bytes = Vec::new();
    let length = file.take(LARGEST_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((length as u64 <= LARGEST_BYTES).then_some(bytes))
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Report, ErrorKind> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `format_version`")]
    struct Header {
        format_version: u64,
    }

    let path = path.into();
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The version comes first: what a later format has changed is no damage.
    match serde_json::from_slice(bytes) {
        Ok(Header { format_version: FORMAT_VERSION }) => {}
        Ok(Header { format_version: found }) => return Err(ErrorKind::Version { path, found }),
        Err(source) => return Err(ErrorKind::NotAReport { path, source }),
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes)).map_err(|error| {
        ErrorKind::Damaged { path, field: escape(&error.path().to_string()), source: error.into_inner() }
    })
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use rstest::rstest;
    use serde_json::Value;

    use super::*;
    use crate::samples::{RELEASED, hostile_result, mixed_report, report};

    /// Written by the first release. Never edit it: users keep such files to compare against.
    const VERSION_1: &str = include_str!("../../testdata/report-v1.json");

    fn parsed(text: &str) -> Result<Report, ErrorKind> {
        parse(Path::new("r.json"), text.as_bytes())
    }

    #[rstest]
    #[case::as_written(VERSION_1.into())]
    #[case::with_a_byte_order_mark(format!("\u{feff}{VERSION_1}"))]
    #[case::with_crlf(VERSION_1.replace('\n', "\r\n"))]
    #[case::with_a_later_field(VERSION_1.replace("\"run\": {", "\"run\": {\"later\": [{}],"))]
    fn a_version_1_report_opens(#[case] text: String) {
        let report = parsed(&text).unwrap();
        assert_eq!(
            report.totals().to_string(),
            "4 passed, 1 failed, 1 known failure, 1 skipped, 1 inconclusive"
        );
        assert_eq!(report.exit_code(), 1);
    }

    #[rstest]
    #[case::every_outcome(VERSION_1)]
    #[case::a_real_run(RELEASED)]
    fn every_field_of_version_1_survives_a_read_and_a_write(#[case] text: &str) {
        fn assert_covers(written: &Value, original: &Value) {
            match original {
                Value::Object(fields) => {
                    for (key, value) in fields {
                        assert_covers(written.get(key).unwrap_or_else(|| panic!("`{key}` is gone")), value);
                    }
                }
                Value::Array(items) => {
                    assert_eq!(written.as_array().map(Vec::len), Some(items.len()));
                    for (index, item) in items.iter().enumerate() {
                        assert_covers(&written[index], item);
                    }
                }
                _ => assert_eq!(written, original),
            }
        }
        let written = serde_json::to_value(parsed(text).unwrap()).unwrap();
        assert_covers(&written, &serde_json::from_str(text).unwrap());
    }

    #[rstest]
    #[case::every_outcome(mixed_report())]
    #[case::a_crash(mixed_report().with_crashes(vec!["it ended".into()]))]
    #[case::markup_and_control_characters(report(vec![hostile_result()]))]
    fn what_is_written_reads_back_the_same(#[case] report: Report) {
        let mut bytes = Vec::new();
        write(&report, &mut bytes).unwrap();
        assert_eq!(parse(Path::new("r.json"), &bytes).unwrap(), report);
    }

    #[rstest]
    #[case::empty(String::new(), "is not a report", "EOF while parsing")]
    #[case::xml("<testsuites/>".into(), "is not a report", "line 1 column 1")]
    #[case::other_json(r#"{"kind": "Pod"}"#.into(), "is not a report", "missing field `format_version`")]
    #[case::cut_short(VERSION_1[..500].into(), "is not a report", "EOF while parsing")]
    #[case::endlessly_nested("[".repeat(100_000), "is not a report", "invalid type: sequence")]
    #[case::nested_in_a_field(
        format!(r#"{{"format_version": 1, "areas": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
        "is damaged at `areas[0]",
        "line 1"
    )]
    #[case::unknown_outcome(
        VERSION_1.replace(r#""outcome": "passed""#, r#""outcome": "fine""#),
        "is damaged at `scenarios[0].outcome`",
        "unknown variant `fine`"
    )]
    fn a_bad_file_is_refused_with_the_cause(
        #[case] text: String,
        #[case] message: &str,
        #[case] cause: &str,
    ) {
        let error = parsed(&text).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert!(error.source().unwrap().to_string().contains(cause), "{error:?}");
    }

    #[test]
    fn a_later_format_asks_for_a_later_program() {
        let error = Error::from(parsed(r#"{"run": "reshaped", "format_version": 2}"#).unwrap_err());
        assert_eq!(error.to_string(), "r.json has format version 2, and this program reads version 1");
        assert!(error.help().unwrap().contains("at least as new"));
    }

    #[test]
    fn a_huge_file_is_refused_unread() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(LARGEST_BYTES + 1).unwrap();
        let error = Report::read(file.path()).unwrap_err();
        assert!(error.to_string().ends_with("is larger than the 256 MiB that a report may be"), "{error}");
    }

    #[test]
    fn a_missing_file_is_named() {
        let error = Report::read(Path::new("no/such.json")).unwrap_err();
        assert_eq!(error.to_string(), "cannot read the report no/such.json");
        assert!(error.source().unwrap().to_string().contains("No such file"));
    }
}

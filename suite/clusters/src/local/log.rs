//! A process's output, kept in a file with the time of each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use tokio::io::{AsyncBufReadExt, AsyncRead};

use crate::error::{Context, Result};
use crate::tail::Tail;

pub(super) const FILE_NAME: &str = "output.log";

pub(super) struct Recorder {
    file: BufWriter<File>,
    /// In memory, so that it can still explain a crash when the disk is full.
    tail: Tail,
}

impl Recorder {
    pub(super) fn append_to(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        Ok(Self { file: BufWriter::new(file), tail: Tail::default() })
    }

    /// Records until the output ends. It reads on after a failed write, or the process would block.
    pub(super) async fn record(&mut self, output: impl AsyncRead + Unpin) {
        let mut output = tokio::io::BufReader::new(output);
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
            let now = humantime::format_rfc3339_micros(SystemTime::now());
            let text = line.trim_ascii_end();
            let _ = write!(self.file, "{now} ").and_then(|()| self.file.write_all(&[text, b"\n"].concat()));
            if output.buffer().is_empty() {
                let _ = self.file.flush();
            }
            self.tail.push(text);
            line.clear();
        }
    }

    pub(super) fn last_lines(&self) -> Vec<String> {
        self.tail.lines()
    }
}

pub(super) fn search(path: &Path, since: SystemTime, containing: &str) -> Result<Vec<(SystemTime, String)>> {
    let unreadable = || format!("cannot read {}", path.display());
    // These stamps sort as text, which spares parsing the many older lines.
    let since = humantime::format_rfc3339_micros(since).to_string();
    let mut found = Vec::new();
    for line in BufReader::new(File::open(path).context(unreadable)?).split(b'\n') {
        let line = line.context(unreadable)?;
        if line.as_slice() >= since.as_bytes()
            && let Some((stamp, text)) = String::from_utf8_lossy(&line).split_once(' ')
            && text.contains(containing)
            && let Ok(at) = humantime::parse_rfc3339(stamp)
        {
            found.push((at, text.to_owned()));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lines_are_found_by_time_and_text_across_restarts() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        let record = async |output: &[u8]| Recorder::append_to(&path).unwrap().record(output).await;
        record(b"ns-a first start\n").await;
        let restart = SystemTime::now();
        record(b"ns-b other\nns-a \xff odd\r\nns-a unfinished").await;

        let texts =
            |since| search(&path, since, "ns-a").unwrap().into_iter().map(|line| line.1).collect::<Vec<_>>();

        assert_eq!(texts(restart), ["ns-a \u{fffd} odd", "ns-a unfinished"]);
        assert_eq!(texts(SystemTime::UNIX_EPOCH).len(), 3);
    }
}

//! The last lines of a process's output, as they best explain its exit.

use std::collections::VecDeque;

const LINES: usize = 20;
const WIDTH: usize = 600;
/// A Go panic is followed by stack traces, which would push it and the lines before it out.
const LINES_OF_A_PANIC: usize = 10;

#[derive(Default)]
pub(crate) struct Tail {
    lines: VecDeque<Vec<u8>>,
    since_panic: Option<usize>,
}

impl Tail {
    pub(crate) fn push(&mut self, line: &[u8]) {
        let is_panic = line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ");
        self.since_panic = if is_panic { Some(0) } else { self.since_panic.map(|lines| lines + 1) };
        if self.since_panic.is_some_and(|lines| lines >= LINES_OF_A_PANIC) {
            return;
        }
        if self.lines.len() == LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line[..line.len().min(WIDTH)].to_vec());
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.lines.iter().map(|line| String::from_utf8_lossy(line).into_owned()).collect()
    }

    pub(crate) fn of(output: &str) -> Vec<String> {
        let mut tail = Self::default();
        output.lines().for_each(|line| tail.push(line.as_bytes()));
        tail.lines()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stack_traces_do_not_hide_a_panic_or_its_cause() {
        let lines =
            Tail::of(&["old\n".repeat(100), "cause\npanic: nil\n".into(), "frame\n".repeat(100)].concat());
        assert_eq!(lines.len(), LINES);
        assert_eq!(lines[LINES - LINES_OF_A_PANIC - 1..][..3], ["cause", "panic: nil", "frame"]);
    }
}

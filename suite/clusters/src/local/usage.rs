//! What a process has used, as `/proc` tells, and what there is to use.

use std::num::NonZeroUsize;
use std::time::Duration;

use rustix::process::Pid;

use crate::error::{Context, Error, Result};
use crate::{ClusterName, Meter, Usage};

pub(super) fn of(cluster: ClusterName, meter: Meter, pid: Pid) -> Result<Usage> {
    let read = |file: &str| {
        let path = format!("/proc/{}/{file}", pid.as_raw_pid());
        std::fs::read_to_string(&path).context(|| format!("cannot read {path}"))
    };
    let (ticks, peak_kib) = cpu_ticks(&read("stat")?)
        .zip(peak_kib(&read("status")?))
        .ok_or_else(|| Error::new(format!("/proc does not tell what {meter:?} on {cluster} has used")))?;
    Ok(Usage { cluster, meter, cpu: duration_of(ticks), peak_memory_bytes: peak_kib * 1024 })
}

/// It respects the limits of a cgroup, and the affinity.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Of this process, where there is a `/proc`.
pub fn own_cpu() -> Option<Duration> {
    cpu_ticks(&std::fs::read_to_string("/proc/self/stat").ok()?).map(duration_of)
}

fn duration_of(ticks: u64) -> Duration {
    Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
}

/// `utime` and `stime`, fields 14 and 15 in proc_pid_stat(5). Field 2, the name, may hold spaces and brackets.
fn cpu_ticks(stat: &str) -> Option<u64> {
    let mut times =
        stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<u64>().ok());
    Some(times.next()?? + times.next()??)
}

fn peak_kib(status: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_name_does_not_shift_the_fields() {
        assert_eq!(cpu_ticks("7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 30 12 500 500 20 0"), Some(42));
    }

    #[test]
    fn the_peak_is_the_high_water_mark_of_resident_memory() {
        assert_eq!(peak_kib("VmPeak:\t 900 kB\nVmHWM:\t  640 kB\nVmRSS:\t 100 kB\n"), Some(640));
    }
}

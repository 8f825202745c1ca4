//! The kernel's limits on watched files, which three nodes exhaust on most desktops.

use crate::error::{Context, Error, Result};

/// The values that kind's page of known issues gives.
const NEEDED: [(&str, u64); 2] = [("max_user_instances", 512), ("max_user_watches", 524_288)];

pub(super) fn check() -> Result<String> {
    judge(|name| {
        let path = format!("/proc/sys/fs/inotify/{name}");
        let text = std::fs::read_to_string(&path).context(|| format!("cannot read {path}"))?;
        text.trim().parse().context(|| format!("{path} holds no number"))
    })
}

fn judge(read: impl Fn(&str) -> Result<u64>) -> Result<String> {
    let mut raises = Vec::new();
    for (name, needed) in NEEDED {
        if read(name)? < needed {
            raises.push(format!("fs.inotify.{name}={needed}"));
        }
    }
    if raises.is_empty() {
        return Ok("the limits are high enough for three clusters".to_owned());
    }
    Err(Error::new("the limits are too low for three clusters")
        .with_help(format!("as root, run `sysctl {}`", raises.join(" "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_low_limit_is_to_be_raised() {
        assert!(judge(|_| Ok(1 << 20)).is_ok());
        let help = judge(|_| Ok(1024)).unwrap_err().help().unwrap();
        assert_eq!(help, "as root, run `sysctl fs.inotify.max_user_watches=524288`");
    }
}

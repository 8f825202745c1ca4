//! What all children of the supervisor have in common.

use tokio::process::Command;

/// Has the kernel kill the child when the supervisor dies, even by `kill -9`. Only Linux can.
///
/// The kernel watches the thread that spawns, so spawn from the runtime's thread, not from a blocking task.
pub(crate) fn tie_to_supervisor(command: &mut Command) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

        let supervisor = getpid();
        let tie = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            // It may have died before the request above.
            if getppid() == Some(supervisor) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
        };
        #[expect(unsafe_code, reason = "the request must be made in the child, between fork and exec")]
        // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
        unsafe {
            command.pre_exec(tie);
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = command;
}

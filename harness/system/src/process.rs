//! Child processes that leave nothing behind.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::interrupt;

/// A child in a session of its own. Dropping it kills the child and all that it
/// started, except what has left the process group on purpose.
pub struct ProcessGroup(Child);

impl ProcessGroup {
    /// Starts the command, with no standard input.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let detach = || {
            // SAFETY: `setsid` takes no arguments and touches no memory.
            if unsafe { libc::setsid() } < 0 {
                return Err(io::Error::last_os_error());
            }
            // Covers the one case that no destructor does: our own SIGKILL.
            #[cfg(target_os = "linux")]
            // SAFETY: this option takes a signal number and touches no memory.
            unsafe {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong)
            };
            Ok(())
        };
        // SAFETY: the closure makes only async-signal-safe system calls.
        unsafe { command.pre_exec(detach) };
        command.stdin(Stdio::null()).spawn().map(Self)
    }

    /// The id of the leader, and of the group.
    pub fn id(&self) -> libc::pid_t {
        self.0.id() as libc::pid_t
    }

    /// The leader's status, if it ends within `patience`.
    pub fn wait_for(&mut self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.0.try_wait() {
                Ok(None) if start.elapsed() < patience => {
                    // Short at first, since most children are about to end.
                    std::thread::sleep(start.elapsed() / 8 + Duration::from_micros(200));
                }
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: `killpg` touches no memory. A group's id is not reused while
        // any member lives, and an empty group gives an error that we can ignore.
        unsafe { libc::killpg(self.id(), libc::SIGKILL) };
        // A failure here means that the child has been reaped already.
        let _ = self.0.wait();
    }
}

/// Runs a command to its end, or until the user interrupts, and gives its
/// standard output. Its standard error goes wherever the caller sent it.
pub fn capture(command: &mut Command) -> anyhow::Result<(ExitStatus, Vec<u8>)> {
    let mut output = tempfile::tempfile()?;
    let mut group = ProcessGroup::spawn(command.stdout(output.try_clone()?))?;
    let status = loop {
        interrupt::check()?;
        if let Some(status) = group.wait_for(interrupt::POLL_INTERVAL) {
            break status;
        }
    };
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((status, bytes))
}

/// The end of a log, where a panic message or a last complaint is.
pub fn tail(log: &File) -> String {
    /// A panic message with a short backtrace fits.
    const BYTES: u64 = 4096;
    use std::os::unix::fs::FileExt;
    let length = log.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = vec![0; length.min(BYTES) as usize];
    let read = log.read_at(&mut bytes, length.saturating_sub(BYTES));
    let text = String::from_utf8_lossy(&bytes[..read.unwrap_or(0)]);
    // What came before a panic is chatter, and the backtrace buries the message.
    let start = (text.rfind(" panicked at ")).and_then(|at| text[..at].rfind('\n'));
    let text = &text[start.unwrap_or(0)..];
    let end = text.find("\nstack backtrace:").unwrap_or(text.len());
    text[..end].trim().to_owned()
}

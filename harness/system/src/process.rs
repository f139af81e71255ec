//! Child processes that leave nothing behind.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::interrupt::{self, Interrupted};

/// A child in a session of its own. Dropping it kills the child and all that it
/// started, except what has left the process group on purpose.
pub struct ProcessGroup {
    leader: Child,
    started: Instant,
}

/// A finished run.
#[derive(Debug)]
pub struct Ended {
    /// How it ended.
    pub status: ExitStatus,
    /// From its start to its end.
    pub wall: Duration,
    /// The most that it, or any one child that it waited for, had in memory.
    pub peak_resident_bytes: u64,
}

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
        // Before the spawn, since a quick child may be done by the time that it returns.
        let started = Instant::now();
        Ok(Self { leader: command.stdin(Stdio::null()).spawn()?, started })
    }

    /// The id of the leader, and of the group.
    pub fn id(&self) -> libc::pid_t {
        self.leader.id() as libc::pid_t
    }

    /// Signals the whole group.
    pub fn signal(&self, signal: libc::c_int) {
        // SAFETY: `killpg` touches no memory. A group's id is not reused while
        // any member lives, and an empty group gives an error that we can ignore.
        unsafe { libc::killpg(self.id(), signal) };
    }

    /// Waits for the leader's end, and times it exactly. None if it runs past `timeout`.
    pub fn finish(&mut self, timeout: Duration) -> Result<Option<Ended>, Interrupted> {
        let (id, started) = (self.id(), self.started);
        let (sender, receiver) = mpsc::channel();
        // It ends with the leader, at the latest when the group is dropped.
        std::thread::spawn(move || sender.send(reap(id, started)));
        loop {
            interrupt::check()?;
            match receiver.recv_timeout(interrupt::POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < timeout => {}
                ended => return Ok(ended.ok().flatten()),
            }
        }
    }

    /// The leader's status, if it ends within `patience`.
    pub fn wait_for(&mut self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.leader.try_wait() {
                Ok(None) if start.elapsed() < patience => {
                    // Short at first, since most children are about to end.
                    std::thread::sleep(start.elapsed() / 8 + Duration::from_micros(200));
                }
                status => return status.ok().flatten(),
            }
        }
    }
}

fn reap(id: libc::pid_t, started: Instant) -> Option<Ended> {
    const RESIDENT_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    // SAFETY: all zeroes is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: it writes only through the references that it is given.
    while unsafe { libc::wait4(id, &mut status, 0, &mut usage) } != id {
        (io::Error::last_os_error().kind() == io::ErrorKind::Interrupted).then_some(())?;
    }
    Some(Ended {
        wall: started.elapsed(),
        status: ExitStatus::from_raw(status),
        peak_resident_bytes: usage.ru_maxrss as u64 * RESIDENT_UNIT,
    })
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        // A failure here means that the child has been reaped already.
        let _ = self.leader.wait();
    }
}

/// Runs a command to its end, or until the user interrupts.
pub fn run(command: &mut Command) -> anyhow::Result<ExitStatus> {
    let ended = ProcessGroup::spawn(command)?.finish(Duration::MAX)?;
    Ok(ended.ok_or_else(|| io::Error::other("its exit status was lost"))?.status)
}

/// Like [`run`], and gives its standard output. Its standard error goes wherever the caller sent it.
pub fn capture(command: &mut Command) -> anyhow::Result<(ExitStatus, Vec<u8>)> {
    let mut output = tempfile::tempfile()?;
    let status = run(command.stdout(output.try_clone()?))?;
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

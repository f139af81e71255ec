//! Child processes that leave nothing behind.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, setsid, test_kill_process_group, waitid,
};

use crate::accounts::MainThread;
use crate::interrupt::{self, Interrupted};
use crate::{secrets, watchdog};

/// A child in a session of its own. Dropping it kills the child and all that it
/// started, except what has left the process group on purpose. So does our own death.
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
    /// The CPU time of all its threads and children.
    pub cpu: Duration,
    /// How long it queued for a CPU. None if it had threads or children, which it may have
    /// queued behind, and where the system does not say.
    pub queued: Option<Duration>,
    /// The most that it, or any one child that it waited for, had in memory.
    pub peak_resident_bytes: u64,
}

/// What was still running when the time ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overdue {
    /// The process that was started.
    Leader,
    /// Only what that one left behind.
    Follower,
}

impl ProcessGroup {
    /// Starts the command, with no standard input.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let detach = || {
            setsid()?;
            // Covers the moment before the watchdog knows of it.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
            Ok(())
        };
        // SAFETY: the closure makes only async-signal-safe system calls.
        unsafe { command.pre_exec(detach) };
        // What a child leaves running becomes our child, so that we can wait for it.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        // Starting the watchdog must not fall into a timing.
        watchdog::update(|_| ())?;
        // Before the spawn, since a quick child may be done by the time that it returns.
        let started = Instant::now();
        let group = Self { leader: command.stdin(Stdio::null()).spawn()?, started };
        watchdog::update(|groups| _ = groups.insert(group.id()))?;
        Ok(group)
    }

    /// The id of the leader, and of the group.
    pub fn id(&self) -> libc::pid_t {
        self.leader.id() as libc::pid_t
    }

    /// Signals the whole group.
    pub fn signal(&self, signal: Signal) {
        // A group's id is not reused while any member lives, and an empty group gives an error.
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }

    /// Waits for the end of the leader and of all that it left running, and times that exactly.
    pub fn finish(&mut self, timeout: Duration) -> Result<Result<Ended, Overdue>, Interrupted> {
        self.wait(timeout, true)
    }

    fn wait(
        &mut self,
        timeout: Duration,
        for_all: bool,
    ) -> Result<Result<Ended, Overdue>, Interrupted> {
        let (id, started) = (self.id(), self.started);
        let (sender, receiver) = mpsc::channel();
        // It ends with the group, at the latest when that is dropped. None says that only the
        // leader has ended.
        std::thread::spawn(move || {
            let mut ended = reap_leader(id, started)?;
            if for_all && ended.status.success() && has_members(id) {
                sender.send(None).ok()?;
                reap_followers(id, &mut ended);
                ended = Ended { wall: started.elapsed(), queued: None, ..ended };
            }
            sender.send(Some(ended)).ok()
        });
        let mut overdue = Overdue::Leader;
        loop {
            interrupt::check()?;
            match receiver.recv_timeout(interrupt::POLL_INTERVAL) {
                Ok(Some(ended)) => return Ok(Ok(ended)),
                Ok(None) => overdue = Overdue::Follower,
                Err(RecvTimeoutError::Timeout) if started.elapsed() < timeout => {}
                Err(_) => return Ok(Err(overdue)),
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

fn reap_leader(id: libc::pid_t, started: Instant) -> Option<Ended> {
    // Its accounts can be read between its end and its reaping.
    let (leader, flags) = (Pid::from_raw(id)?, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    retry_on_intr(|| waitid(WaitId::Pid(leader), flags)).ok()?;
    let (wall, main_thread) = (started.elapsed(), MainThread::of(id));
    let (status, usage) = reap(id)?;
    let cpu = cpu_time(&usage);
    let is_alone = |main: &MainThread| main.child_faults == 0 && main.did_nearly_all_of(cpu);
    let queued = main_thread.filter(is_alone).map(|main| main.queued.min(wall));
    Some(Ended { status, wall, cpu, queued, peak_resident_bytes: resident_bytes(&usage) })
}

fn reap_followers(group: libc::pid_t, ended: &mut Ended) {
    while let Some((_, usage)) = reap(-group) {
        ended.cpu += cpu_time(&usage);
        ended.peak_resident_bytes = ended.peak_resident_bytes.max(resident_bytes(&usage));
    }
    // Elsewhere they are not our children.
    while !cfg!(target_os = "linux") && has_members(group) {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn has_members(group: libc::pid_t) -> bool {
    Pid::from_raw(group).is_some_and(|group| test_kill_process_group(group).is_ok())
}

/// Waits for a child, or for any child in the group `-id`. None if there is none.
fn reap(id: libc::pid_t) -> Option<(ExitStatus, libc::rusage)> {
    // SAFETY: all zeroes is a valid `rusage`.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: it writes only through the references that it is given.
    while unsafe { libc::wait4(id, &mut status, 0, &mut usage) } < 0 {
        (io::Error::last_os_error().kind() == io::ErrorKind::Interrupted).then_some(())?;
    }
    Some((ExitStatus::from_raw(status), usage))
}

fn cpu_time(usage: &libc::rusage) -> Duration {
    let times = [usage.ru_utime, usage.ru_stime].into_iter();
    times.map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)).sum()
}

fn resident_bytes(usage: &libc::rusage) -> u64 {
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        // A failure here means that the child has been reaped already.
        let _ = self.leader.wait();
        let id = self.id();
        if has_members(id) {
            // Apart, since one that runs as another user has not died.
            std::thread::spawn(move || while reap(-id).is_some() {});
        }
        // It fails only on a full disk, and then the watchdog finds no such group.
        let _ = watchdog::update(|groups| _ = groups.remove(&id));
    }
}

/// Runs a command to its end, or until the user interrupts.
pub fn run(command: &mut Command) -> anyhow::Result<ExitStatus> {
    let ended = ProcessGroup::spawn(command)?.wait(Duration::MAX, false)?;
    Ok(ended.map_err(|_| io::Error::other("its exit status was lost"))?.status)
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

/// The end of a log, where a panic message or a last complaint is. Secrets are masked.
pub fn tail(log: &File) -> String {
    /// A panic message with a short backtrace fits.
    const SHOWN: usize = 4096;
    /// Far more is read, since a secret that is cut in two would not be recognised.
    const BYTES: u64 = 16 * SHOWN as u64;
    use std::os::unix::fs::FileExt;
    let length = log.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = vec![0; length.min(BYTES) as usize];
    let read = log.read_at(&mut bytes, length.saturating_sub(BYTES));
    let text = secrets::mask_output(&String::from_utf8_lossy(&bytes[..read.unwrap_or(0)]));
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN))..];
    // What came before a panic is chatter, and the backtrace buries the message.
    let start = (text.rfind(" panicked at ")).and_then(|at| text[..at].rfind('\n'));
    let text = &text[start.unwrap_or(0)..];
    let end = text.find("\nstack backtrace:").unwrap_or(text.len());
    text[..end].trim().to_owned()
}

//! One side's live process, and the words for how it went wrong.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use benchgate_stats::{Row, Side, Verdict};
use benchgate_system::interrupt::{self, Interrupted};
use benchgate_system::process::{self, Ended, Overdue, ProcessGroup};

use crate::sampler::{Context, Fault};

/// How long a program gets to run its destructors before it is killed.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Child {
    side: Side,
    process: ProcessGroup,
    stderr: File,
    timeout: Duration,
}

impl Child {
    pub(crate) fn spawn(
        side: Side,
        command: &mut Command,
        context: Context<'_>,
    ) -> Result<Self, Fault> {
        let stderr = tempfile::tempfile()?;
        command.stdout(Stdio::null()).stderr(stderr.try_clone()?);
        let process = ProcessGroup::spawn(command).map_err(|error| {
            let path = command.get_program().display();
            Fault::Crashed(side, format!("{side} cannot be started from {path}: {error}"))
        })?;
        context.priority.apply(process.id());
        Ok(Self { side, process, stderr, timeout: context.settings.timeout })
    }

    pub(crate) fn id(&self) -> libc::pid_t {
        self.process.id()
    }

    /// Waits for a process whose whole run is the measurement, and for all that it leaves running.
    pub(crate) fn finish(&mut self) -> Result<Ended, Fault> {
        match self.process.finish(self.timeout)? {
            Ok(ended) if ended.status.success() => Ok(ended),
            Ok(ended) => Err(self.fault(&format!("failed ({})", ended.status))),
            Err(Overdue::Leader) => Err(self.timed_out()),
            Err(Overdue::Follower) => {
                let what = format!(
                    "left a process running, which had not ended after {:?}. Have the command \
                     stop what it starts",
                    self.timeout
                );
                Err(Fault::TimedOut(self.side, self.reason(&what)))
            }
        }
    }

    /// Fails if a wait that began at `start` should be given up.
    pub(crate) fn check(&mut self, start: Instant) -> Result<(), Fault> {
        interrupt::check()?;
        // A child of the program may keep the socket open after its death.
        if self.process.wait_for(Duration::ZERO).is_some() {
            return Err(self.death());
        }
        if start.elapsed() > self.timeout { Err(self.timed_out()) } else { Ok(()) }
    }

    /// Reads some bytes from a socket whose reads time out at each poll. Zero means its end.
    pub(crate) fn read(&mut self, socket: &mut impl Read, into: &mut [u8]) -> Result<usize, Fault> {
        let start = Instant::now();
        loop {
            interrupt::check()?;
            match socket.read(into) {
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    if self.process.wait_for(Duration::ZERO).is_some() {
                        return Ok(0);
                    }
                    self.check(start)?;
                }
                read => return Ok(read.unwrap_or(0)),
            }
        }
    }

    /// Whether it ends well by itself, and soon.
    pub(crate) fn exits(&mut self) -> bool {
        self.process.wait_for(EXIT_PATIENCE).is_some_and(|status| status.success())
    }

    pub(crate) fn death(&mut self) -> Fault {
        match self.process.wait_for(EXIT_PATIENCE) {
            Some(status) if status.success() => self.fault("exited before it was done"),
            Some(status) => self.fault(&format!("crashed ({status})")),
            None => self.fault("closed its socket to Benchgate"),
        }
    }

    pub(crate) fn fault(&self, what: &str) -> Fault {
        Fault::Crashed(self.side, self.reason(what))
    }

    fn timed_out(&self) -> Fault {
        let timeout = self.timeout;
        let what =
            format!("timed out after {timeout:?}. If it is slow and not hung, raise the timeout");
        Fault::TimedOut(self.side, self.reason(&what))
    }

    fn reason(&self, what: &str) -> String {
        format!("{} {what}\n{}", self.side, process::tail(&self.stderr)).trim_end().to_owned()
    }
}

impl Fault {
    /// The row of the benchmark or program that it befell.
    pub(crate) fn into_row(self, name: &str) -> Result<Row, Interrupted> {
        let failed = |reason| Row::unmeasured(name, Verdict::Failed, reason);
        match self {
            Self::Failed(reason) => Ok(failed(reason)),
            Self::Idle(side) => {
                Ok(Row { side, ..Row::unmeasured(name, Verdict::Skipped, self.to_string()) })
            }
            Self::Crashed(side, reason) => Ok(Row { side: Some(side), ..failed(reason) }),
            Self::TimedOut(side, reason) => {
                Ok(Row { timed_out: side == Side::B, side: Some(side), ..failed(reason) })
            }
            Self::Interrupted(interrupted) => Err(interrupted),
        }
    }
}

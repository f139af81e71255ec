//! One live criterion process.
//!
//! Connected to a runner, criterion skips its analysis, writes no files, and waits after each
//! benchmark until it is told to go on. That makes a run short, and lets two of them keep step.

use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use benchgate_stats::Side;
use benchgate_system::interrupt;

use super::messages::{ANSWER_LENGTH, GREETING, Incoming, Outgoing, VERSION_IN_ANSWER};
use crate::Program;
use crate::child::Child;
use crate::cpu::{CpuClocks, Usage};
use crate::sampler::{Context, Fault};
use crate::settings::pattern_of;

/// Far above the times of a million samples.
const LONGEST_MESSAGE: usize = 64 << 20;
const ACCEPT_INTERVAL: Duration = Duration::from_micros(300);

pub(crate) struct Session {
    child: Child,
    socket: TcpStream,
    /// criterion's major and minor version.
    version: [u8; 2],
    /// What it is waiting for before it goes on.
    awaited: Awaited,
}

#[derive(PartialEq)]
enum Awaited {
    Nothing,
    Greeting,
    Continue,
}

/// One benchmark's run.
pub(crate) struct Timing {
    /// Of one iteration.
    pub(crate) seconds: f64,
    pub(crate) calls: u64,
    pub(crate) usage: Option<Usage>,
}

/// Starts a bench executable as `cargo bench` would, on the benchmarks that `filter` matches.
pub(crate) fn command(program: &Program, filter: &str) -> Command {
    let mut command = program.command();
    give_a_home(&mut command, program).args(["--bench", filter]);
    command
}

/// Without one, criterion runs `cargo metadata` to find it.
pub(crate) fn give_a_home<'a>(command: &'a mut Command, program: &Program) -> &'a mut Command {
    command.env("CRITERION_HOME", program.folder.join("target/criterion"))
}

/// Runs one benchmark once, as `cargo test` would.
pub(crate) fn test_command(program: &Program, name: &str) -> Command {
    let mut command = command(program, &pattern_of([name]));
    command.arg("--test");
    command
}

impl Session {
    /// Starts the process. It does nothing until it is first read from.
    pub(crate) fn start(
        side: Side,
        command: &mut Command,
        context: Context<'_>,
    ) -> Result<Self, Fault> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        command.env("CARGO_CRITERION_PORT", listener.local_addr()?.port().to_string());
        let mut child = Child::spawn(side, command, context)?;
        let start = Instant::now();
        let socket = loop {
            match listener.accept() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => child.check(start)?,
                accepted => break accepted?.0,
            }
            std::thread::sleep(ACCEPT_INTERVAL.max(start.elapsed() / 16));
        };
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(interrupt::POLL_INTERVAL))?;
        Ok(Self { child, socket, version: [0, 0], awaited: Awaited::Greeting })
    }

    pub(super) fn version(&self) -> [u8; 2] {
        self.version
    }

    /// Lets it run up to the start of its next benchmark, and names that. None if it has no more.
    pub(crate) fn begin(&mut self) -> Result<Option<String>, Fault> {
        while let Some(message) = self.next()? {
            if let Incoming::BeginningBenchmark { id } = message {
                return Ok(Some(id.name()));
            }
        }
        Ok(None)
    }

    /// Waits for the end of the benchmark that has begun.
    pub(crate) fn complete(&mut self) -> Result<Timing, Fault> {
        let clocks = CpuClocks::read(self.child.id());
        while let Some(message) = self.next()? {
            if let Incoming::MeasurementComplete { iters, times } = message {
                let calls = iters.iter().sum::<f64>();
                let seconds = times.iter().sum::<f64>() / calls / 1e9;
                if !(seconds > 0.0 && seconds.is_finite()) {
                    return Err(self.child.fault("reported no time for an iteration"));
                }
                return Ok(Timing {
                    seconds,
                    calls: calls as u64,
                    usage: clocks.as_ref().and_then(CpuClocks::usage_since),
                });
            }
        }
        Err(self.child.death())
    }

    /// The unit of the group that has just finished.
    pub(super) fn unit(&mut self) -> Result<String, Fault> {
        self.send(&Outgoing::ScaleForMachines { values: [1.0] })?;
        match self.receive()? {
            Some(Incoming::ScaledValues { unit }) => Ok(unit),
            _ => Err(self.child.fault("did not name the unit of its measurements")),
        }
    }

    /// Lets it go on, and gives its next message. None once it has ended well.
    pub(super) fn next(&mut self) -> Result<Option<Incoming>, Fault> {
        match std::mem::replace(&mut self.awaited, Awaited::Nothing) {
            Awaited::Nothing => {}
            Awaited::Continue => self.send(&Outgoing::Continue)?,
            Awaited::Greeting => {
                self.write(GREETING)?;
                let answer = self.read(ANSWER_LENGTH)?.ok_or_else(|| self.child.death())?;
                self.version = [answer[VERSION_IN_ANSWER], answer[VERSION_IN_ANSWER + 1]];
            }
        }
        let message = self.receive()?;
        match message {
            Some(Incoming::FinishedBenchmarkGroup(_) | Incoming::MeasurementComplete { .. }) => {
                self.awaited = Awaited::Continue;
            }
            None if !self.child.exits() => return Err(self.child.death()),
            _ => {}
        }
        Ok(message)
    }

    fn receive(&mut self) -> Result<Option<Incoming>, Fault> {
        let Some(length) = self.read(4)? else { return Ok(None) };
        let length = length.iter().fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > LONGEST_MESSAGE {
            return Err(self.child.fault("does not speak criterion's protocol"));
        }
        let bytes = self.read(length)?.ok_or_else(|| self.child.death())?;
        ciborium::from_reader(bytes.as_slice()).map(Some).map_err(|error| {
            self.child.fault(&format!("uses a criterion that this Benchgate cannot read ({error})"))
        })
    }

    fn send(&mut self, message: &Outgoing) -> Result<(), Fault> {
        let mut body = Vec::new();
        ciborium::into_writer(message, &mut body).map_err(std::io::Error::other)?;
        self.write(&[&(body.len() as u32).to_be_bytes()[..], &body].concat())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.socket.write_all(bytes).map_err(|_| self.child.death())
    }

    /// Exactly this many bytes, or none at the end of the stream.
    fn read(&mut self, length: usize) -> Result<Option<Vec<u8>>, Fault> {
        let (mut bytes, mut filled) = (vec![0; length], 0);
        while filled < length {
            // criterion writes a message in two parts, and the second waits for the first to be
            // acknowledged, which Linux would put off for 40 ms.
            #[cfg(target_os = "linux")]
            std::os::linux::net::TcpStreamExt::set_quickack(&self.socket, true)?;
            match self.child.read(&mut self.socket, &mut bytes[filled..])? {
                0 => return Ok(None),
                read => filled += read,
            }
        }
        Ok(Some(bytes))
    }
}

//! One live benchmark process, and Benchgate's end of the probe's protocol.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use benchgate_probe::protocol::{self, Reply, Request};
use benchgate_stats::Side;
use benchgate_system::interrupt;

use crate::Program;
use crate::child::Child;
use crate::sampler::{Context, Fault};

/// The oldest probe that this release can still talk to.
const OLDEST_VERSION: u32 = 1;

pub(crate) struct Worker {
    child: Child,
    socket: UnixStream,
    /// Bytes that have arrived, and are not yet a whole line.
    unread: Vec<u8>,
    benchmarks: Vec<String>,
}

impl Worker {
    /// Starts the program, and waits for its list of benchmarks.
    pub(crate) fn start(
        side: Side,
        program: &Program,
        context: Context<'_>,
    ) -> Result<Self, Fault> {
        let mut worker = Self::spawn(side, program, context)?;
        let greeting = worker.read_line()?;
        let version = greeting.strip_prefix(protocol::GREETING);
        match version.and_then(|version| version.parse().ok()) {
            Some(OLDEST_VERSION..=protocol::VERSION) => {}
            Some(version) => {
                return Err(worker.child.fault(&format!(
                    "speaks version {version} of the probe's protocol, and this Benchgate \
                     only up to {}; upgrade Benchgate",
                    protocol::VERSION
                )));
            }
            None => return Err(worker.nonsense(&greeting)),
        }
        loop {
            let line = worker.read_line()?;
            match line.strip_prefix(protocol::BENCHMARK) {
                Some(name) => worker.benchmarks.push(name.to_owned()),
                None if line == protocol::READY => return Ok(worker),
                None => return Err(worker.nonsense(&line)),
            }
        }
    }

    fn spawn(side: Side, program: &Program, context: Context<'_>) -> Result<Self, Fault> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(interrupt::POLL_INTERVAL))?;
        let descriptor = theirs.as_raw_fd();
        let mut command = program.command();
        command.arg(format!("{}{descriptor}", protocol::ARGUMENT));
        // SAFETY: `fcntl` is async-signal-safe, and `theirs` outlives the spawn.
        unsafe {
            command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            })
        };
        let child = Child::spawn(side, &mut command, context)?;
        context.priority.give_precedence(child.id());
        Ok(Self { child, socket, unread: Vec::new(), benchmarks: Vec::new() })
    }

    pub(super) fn id(&self) -> libc::pid_t {
        self.child.id()
    }

    pub(super) fn benchmarks(&self) -> &[String] {
        &self.benchmarks
    }

    pub(crate) fn ask(&mut self, request: Request) -> Result<Reply, Fault> {
        if self.socket.write_all(format!("{request}\n").as_bytes()).is_err() {
            return Err(self.child.death());
        }
        let line = self.read_line()?;
        Reply::parse(&line).ok_or_else(|| self.nonsense(&line))
    }

    /// Lets all of them end by themselves, at once, and kills what remains.
    pub(super) fn dismiss(workers: Vec<Self>) {
        for worker in &workers {
            // It fails only if the program has gone already.
            let _ = worker.socket.shutdown(Shutdown::Write);
        }
        for mut worker in workers {
            worker.child.exits();
        }
    }

    fn read_line(&mut self) -> Result<String, Fault> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line = String::from_utf8_lossy(&self.unread[..end]).into_owned();
                self.unread.drain(..=end);
                return Ok(line);
            }
            let mut bytes = [0; 1024];
            match self.child.read(&mut self.socket, &mut bytes)? {
                0 => return Err(self.child.death()),
                read => self.unread.extend(&bytes[..read]),
            }
        }
    }

    fn nonsense(&self, line: &str) -> Fault {
        self.child.fault(&format!("sent {line:?}, which is not the probe's protocol"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scheduling::Priority;
    use crate::{Kind, Settings};

    fn failure_of(greeting: &str) -> String {
        let script = format!("echo '{greeting}' >&${{0#*=}}; sleep 60");
        let program = Program {
            args: vec!["-c".into(), script.into()],
            ..Program::new("program".to_owned(), Kind::Probe, "bash".into(), ".".into())
        };
        let (settings, priority) = (&Settings::default(), &Priority::new(false));
        let context = Context { programs: [&[], &[]], settings, priority };
        Worker::start(Side::B, &program, context).err().unwrap().to_string()
    }

    #[test]
    fn a_newer_or_foreign_protocol_is_refused_by_name() {
        assert!(failure_of("benchgate-probe 999").contains("upgrade Benchgate"));
        assert!(failure_of("hello").contains(r#"B sent "hello""#));
    }
}

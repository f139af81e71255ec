//! One live benchmark process, and Benchgate's end of the probe's protocol.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use benchgate_probe::protocol::{self, Reply, Request};

use crate::sampler::Fault;
use crate::{Program, Side};
use benchgate_system::interrupt;
use benchgate_system::process::{self, ProcessGroup};

/// How long a program gets to run its destructors before it is killed.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// The oldest probe that this release can still talk to.
const OLDEST_VERSION: u32 = 1;

pub(super) struct Worker {
    side: Side,
    process: ProcessGroup,
    socket: BufReader<UnixStream>,
    stderr: File,
    timeout: Duration,
    benchmarks: Vec<String>,
}

impl Worker {
    /// Starts the program, and waits for its list of benchmarks.
    pub(super) fn start(side: Side, program: &Program, timeout: Duration) -> Result<Self, Fault> {
        let mut worker = Self::spawn(side, program, timeout).map_err(|error| {
            let path = program.executable.display();
            Fault::Failed(format!("{side} cannot be started from {path}: {error}"))
        })?;
        let greeting = worker.read_line()?;
        let version = greeting.strip_prefix(protocol::GREETING);
        match version.and_then(|version| version.parse().ok()) {
            Some(OLDEST_VERSION..=protocol::VERSION) => {}
            Some(version) => {
                return Err(worker.fault(&format!(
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

    fn spawn(side: Side, program: &Program, timeout: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(interrupt::POLL_INTERVAL))?;
        let stderr = tempfile::tempfile()?;
        let descriptor = theirs.as_raw_fd();
        let mut command = Command::new(&program.executable);
        command
            .arg(format!("{}{descriptor}", protocol::ARGUMENT))
            .current_dir(&program.folder)
            .envs(program.env.iter().cloned())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?);
        // SAFETY: `fcntl` is async-signal-safe, and `theirs` outlives the spawn.
        unsafe {
            command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            })
        };
        Ok(Self {
            side,
            process: ProcessGroup::spawn(&mut command)?,
            socket: BufReader::new(ours),
            stderr,
            timeout,
            benchmarks: Vec::new(),
        })
    }

    pub(super) fn id(&self) -> libc::pid_t {
        self.process.id()
    }

    pub(super) fn benchmarks(&self) -> &[String] {
        &self.benchmarks
    }

    pub(super) fn ask(&mut self, request: Request) -> Result<Reply, Fault> {
        let line = format!("{request}\n");
        if self.socket.get_mut().write_all(line.as_bytes()).is_err() {
            return Err(self.death());
        }
        let line = self.read_line()?;
        Reply::parse(&line).ok_or_else(|| self.nonsense(&line))
    }

    /// Lets all of them end by themselves, at once, and kills what remains.
    pub(super) fn dismiss(workers: Vec<Self>) {
        for worker in &workers {
            // It fails only if the program has gone already.
            let _ = worker.socket.get_ref().shutdown(Shutdown::Write);
        }
        for mut worker in workers {
            worker.process.wait_for(EXIT_PATIENCE);
        }
    }

    fn read_line(&mut self) -> Result<String, Fault> {
        let start = Instant::now();
        let mut line = Vec::new();
        loop {
            interrupt::check()?;
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.pop() == Some(b'\n') => {
                    return Ok(String::from_utf8_lossy(&line).into_owned());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => return Err(self.death()),
            }
            // A child of the program may keep the socket open after its death.
            if self.process.wait_for(Duration::ZERO).is_some() {
                return Err(self.death());
            }
            if start.elapsed() > self.timeout {
                return Err(self.fault(&format!(
                    "timed out: no reply in {:?}. If it is slow and not hung, raise the timeout",
                    self.timeout
                )));
            }
        }
    }

    fn death(&mut self) -> Fault {
        match self.process.wait_for(EXIT_PATIENCE) {
            Some(status) if status.success() => self.fault("exited before it was done"),
            Some(status) => self.fault(&format!("crashed ({status})")),
            None => self.fault("closed the probe's socket"),
        }
    }

    fn nonsense(&self, line: &str) -> Fault {
        self.fault(&format!("sent {line:?}, which is not the probe's protocol"))
    }

    fn fault(&self, what: &str) -> Fault {
        let reason = format!("{} {what}\n{}", self.side, process::tail(&self.stderr));
        Fault::Failed(reason.trim_end().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn failure_of(greeting: &str) -> String {
        let dir = tempfile::tempdir().unwrap();
        let executable = dir.path().join("program");
        let script = format!("#!/usr/bin/env bash\necho '{greeting}' >&${{1#*=}}\nsleep 60\n");
        fs::write(&executable, script).unwrap();
        fs::set_permissions(&executable, fs::Permissions::from_mode(0o755)).unwrap();
        let program = Program {
            name: "program".to_owned(),
            executable,
            folder: dir.path().to_owned(),
            env: Vec::new(),
        };
        let started = Worker::start(Side::B, &program, Duration::from_secs(30));
        started.err().unwrap().to_string()
    }

    #[test]
    fn a_newer_or_foreign_protocol_is_refused_by_name() {
        assert!(failure_of("benchgate-probe 999").contains("upgrade Benchgate"));
        assert!(failure_of("hello").contains(r#"B sent "hello""#));
    }
}

//! One live benchmark process, and Benchgate's end of the probe's protocol or of the hook's.

use std::io::Write;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use benchgate_probe::hook;
use benchgate_probe::protocol::{self, Reply, Request};
use benchgate_stats::Side;
use benchgate_system::{accounts, interrupt};
use rustix::io::{FdFlags, fcntl_setfd};

use super::hooked::Position;
use crate::catalogue::{Address, Offer};
use crate::child::Child;
use crate::sampler::{Context, Fault};
use crate::{Kind, Program, criterion, layout};

/// The oldest probe that this release can still talk to.
const OLDEST_VERSION: u32 = 1;

pub(crate) struct Worker<'a> {
    side: Side,
    program: Program,
    context: Context<'a>,
    child: Child,
    socket: UnixStream,
    /// Bytes that have arrived, and are not yet a whole line.
    unread: Vec<u8>,
    /// The probe names all its benchmarks at the start.
    names: Vec<String>,
    /// The hook names each as it reaches it.
    position: Position,
}

impl<'a> Worker<'a> {
    /// Starts the program, and waits until it can enter a benchmark.
    pub(crate) fn start(
        side: Side,
        program: &Program,
        context: Context<'a>,
    ) -> Result<Self, Fault> {
        Self::spawn(side, program, context)?.greeted()
    }

    pub(crate) fn spawn(
        side: Side,
        program: &Program,
        context: Context<'a>,
    ) -> Result<Self, Fault> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(interrupt::POLL_INTERVAL))?;
        let descriptor = theirs.as_raw_fd();
        let mut command = program.command();
        if program.kind == Kind::Hooked {
            let parent = program.runner.is_empty().then(|| std::process::id().to_string());
            let parent = parent.as_deref().unwrap_or(hook::ANY_PARENT);
            command.env(hook::VARIABLE, format!("{descriptor},{parent}"));
            // With these, neither criterion nor divan calibrates a clock or writes a report.
            criterion::give_a_home(&mut command, program).args(["--bench", "--test"]);
        } else {
            command.arg(format!("{}{descriptor}", protocol::ARGUMENT));
        }
        layout::scatter(&mut command, context);
        // SAFETY: `fcntl` is async-signal-safe.
        unsafe { command.pre_exec(move || Ok(fcntl_setfd(&theirs, FdFlags::empty())?)) };
        let child = Child::spawn(side, &mut command, context)?;
        context.priority.give_precedence(child.id());
        let (program, (unread, names, position)) = (program.clone(), Default::default());
        Ok(Self { side, program, context, child, socket, unread, names, position })
    }

    pub(crate) fn greeted(mut self) -> Result<Self, Fault> {
        if self.is_hooked() {
            return self.advance().map(|()| self);
        }
        let greeting = self.read_line()?;
        let version = greeting.strip_prefix(protocol::GREETING);
        match version.and_then(|version| version.parse().ok()) {
            Some(OLDEST_VERSION..=protocol::VERSION) => {}
            Some(version) => {
                return Err(self.child.fault(&format!(
                    "speaks version {version} of the probe's protocol, and this Benchgate \
                     only up to {}; upgrade Benchgate",
                    protocol::VERSION
                )));
            }
            None => return Err(self.nonsense(&greeting)),
        }
        loop {
            let line = self.read_line()?;
            match line.strip_prefix(protocol::BENCHMARK) {
                Some(name) => self.names.push(name.to_owned()),
                None if line == protocol::READY => return Ok(self),
                None => return Err(self.nonsense(&line)),
            }
        }
    }

    pub(crate) fn id(&self) -> libc::pid_t {
        self.child.id()
    }

    /// Whether [`id`](Self::id) is that of a runner, which says nothing of the benchmark.
    pub(super) fn is_behind_a_runner(&self) -> bool {
        let running = || std::fs::read_link(format!("/proc/{}/exe", self.id()));
        !self.program.runner.is_empty() && !running().is_ok_and(|it| it == self.program.executable)
    }

    pub(super) fn is_hooked(&self) -> bool {
        self.program.kind == Kind::Hooked
    }

    /// All its benchmarks, in its own order.
    pub(crate) fn list(mut self) -> Result<Vec<Offer>, Fault> {
        let plain = |name| Offer { name, ..Offer::default() };
        let mut offers = Vec::from_iter(self.names.drain(..).map(plain));
        while let Some(offer) = self.position.at.take() {
            offers.push(offer);
            self.skip()?;
        }
        Self::dismiss(vec![self]);
        Ok(offers)
    }

    /// Sets a benchmark up. With the hook, one that lies behind takes a new process.
    pub(crate) fn enter(&mut self, address: &Address) -> Result<Reply, Fault> {
        if !self.is_hooked() {
            return self.ask(Request::Enter(address.index));
        }
        if !self.skip_to(&address.offer.name)? {
            *self = Self::start(self.side, &self.program, self.context)?;
            if !self.skip_to(&address.offer.name)? {
                return Err(self.child.fault("listed this benchmark, but did not run it"));
            }
        }
        accounts::forget_peak_resident_size(self.id());
        self.send("enter")?;
        match self.read_line()?.as_str() {
            "ok" => Ok(Reply::default()),
            "idle" => Err(Fault::Idle(Some(self.side))),
            line => Err(self.nonsense(line)),
        }
    }

    /// Once it returns, the program does nothing until it is next asked.
    pub(crate) fn leave(&mut self) -> Result<(), Fault> {
        if !self.is_hooked() {
            return self.ask(Request::Leave).map(drop);
        }
        self.send("leave")?;
        self.advance()
    }

    /// Gives the seconds that one call of a benchmark takes.
    pub(crate) fn call_once(&mut self, address: &Address) -> Result<f64, Fault> {
        self.enter(address)?;
        let Reply { nanos, waited, .. } = self.ask(Request::Time(1))?;
        self.leave()?;
        Ok(nanos.unwrap_or_default().saturating_sub(waited.unwrap_or_default()) as f64 / 1e9)
    }

    pub(crate) fn ask(&mut self, request: Request) -> Result<Reply, Fault> {
        self.send(&request.to_string())?;
        let line = self.read_line()?;
        Reply::parse(&line).ok_or_else(|| self.nonsense(&line))
    }

    /// Lets all of them end by themselves, at once, and kills what remains.
    pub(crate) fn dismiss(workers: Vec<Self>) {
        for worker in &workers {
            // It fails only if the program has gone already.
            let _ = worker.socket.shutdown(Shutdown::Both);
        }
        for mut worker in workers {
            worker.child.exits();
        }
    }

    fn skip_to(&mut self, name: &str) -> Result<bool, Fault> {
        while self.position.at.as_ref().is_some_and(|offer| offer.name != name) {
            self.skip()?;
        }
        Ok(self.position.at.is_some())
    }

    fn skip(&mut self) -> Result<(), Fault> {
        self.send("skip")?;
        self.advance()
    }

    /// Waits for the hook's next benchmark, or for the program's end.
    fn advance(&mut self) -> Result<(), Fault> {
        self.position.at = None;
        match self.next_line()? {
            Some(line) if self.position.advance(&line) => Ok(()),
            Some(line) => Err(self.nonsense(&line)),
            None if self.child.exits() => Ok(()),
            None => Err(self.child.death()),
        }
    }

    fn send(&mut self, line: &str) -> Result<(), Fault> {
        self.socket.write_all(format!("{line}\n").as_bytes()).map_err(|_| self.child.death())
    }

    fn read_line(&mut self) -> Result<String, Fault> {
        self.next_line()?.ok_or_else(|| self.child.death())
    }

    /// None once the program has ended or hung up.
    fn next_line(&mut self) -> Result<Option<String>, Fault> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line = String::from_utf8_lossy(&self.unread[..end]).into_owned();
                self.unread.drain(..=end);
                return Ok(Some(line));
            }
            let mut bytes = [0; 1024];
            match self.child.read(&mut self.socket, &mut bytes)? {
                0 => return Ok(None),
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
    use crate::Settings;
    use crate::cpu::Priority;

    fn failure_of(greeting: &str) -> String {
        let script = format!("echo '{greeting}' >&${{0#*=}}; sleep 60");
        let program = Program {
            args: vec!["-c".into(), script.into()],
            ..Program::new("program".to_owned(), Kind::Probe, "bash".into(), ".".into())
        };
        let (settings, priority) = (&Settings::default(), &Priority::new(false));
        let context =
            Context { programs: [&[], &[]], settings, priority, seed: &Default::default() };
        Worker::start(Side::B, &program, context).err().unwrap().to_string()
    }

    #[test]
    fn a_newer_or_foreign_protocol_is_refused_by_name() {
        assert!(failure_of("benchgate-probe 999").contains("upgrade Benchgate"));
        assert!(failure_of("hello").contains(r#"B sent "hello""#));
    }
}

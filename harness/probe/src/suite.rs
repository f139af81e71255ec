//! The benchmarks of one program.

use std::hint::black_box;

use crate::Bencher;
use crate::channel::{Channel, fail};
use crate::protocol::{self, Reply, Request};
use crate::scatter::scatter;

/// Whether Benchgate started this program. A bench target that also has
/// another harness runs its [`Suite`] if so, and that harness if not.
pub fn is_driven() -> bool {
    socket_argument().is_some()
}

fn socket_argument() -> Option<String> {
    // Benchgate looks for these bytes, so they must survive optimisation whole.
    let prefix = black_box(protocol::ARGUMENT);
    std::env::args_os().find_map(|arg| Some(arg.to_str()?.strip_prefix(prefix)?.to_owned()))
}

/// A list of named benchmarks.
#[derive(Default)]
pub struct Suite<'a> {
    benchmarks: Vec<Benchmark<'a>>,
}

struct Benchmark<'a> {
    name: String,
    body: Box<dyn FnMut(Bencher<'_>) + 'a>,
}

impl<'a> Suite<'a> {
    /// A suite of no benchmarks.
    pub fn new() -> Self {
        scatter();
        Self::default()
    }

    /// Adds a benchmark. `body` sets the input up, untimed, and passes the
    /// routine to the [`Bencher`]. It runs at most once in a process.
    ///
    /// A name is one line of text, unique in the suite.
    pub fn add(&mut self, name: impl Into<String>, body: impl FnMut(Bencher<'_>) + 'a) {
        self.benchmarks.push(Benchmark { name: name.into(), body: Box::new(body) });
    }

    /// Serves Benchgate until it is done. Started any other way, such as by
    /// `cargo test --benches`, runs each benchmark once as a test.
    ///
    /// Exits the process with a message if a name is unusable, or a benchmark
    /// never iterates.
    pub fn run(self) {
        self.check_names();
        match socket_argument() {
            Some(descriptor) => self.serve(Channel::open(&descriptor)),
            None => self.run_alone(),
        }
    }

    fn check_names(&self) {
        let mut seen = std::collections::HashSet::new();
        for Benchmark { name, .. } in &self.benchmarks {
            if name.is_empty() || name.contains(char::is_control) {
                fail(format_args!("the name {name:?} must be one line of text"));
            }
            if !seen.insert(name) {
                fail(format_args!("two benchmarks are named {name:?}; rename one"));
            }
        }
    }

    fn serve(mut self, mut channel: Channel) {
        channel.send(format_args!("{}{}", protocol::GREETING, protocol::VERSION));
        for Benchmark { name, .. } in &self.benchmarks {
            channel.send(format_args!("{}{name}", protocol::BENCHMARK));
        }
        channel.send(protocol::READY);
        while let Some(request) = channel.receive() {
            match request {
                Request::Enter(index) if index < self.benchmarks.len() => {
                    scatter();
                    self.benchmarks[index].run(Some(&mut channel));
                    // Answers `leave` only now, when the input has been dropped.
                    channel.send(Reply::default());
                }
                _ => fail(format_args!("unexpected request `{request}`")),
            }
        }
    }

    fn run_alone(mut self) {
        // Test runners ask for a list in libtest's format, then name one entry.
        let args: Vec<_> = std::env::args_os().collect();
        let given = |text: &str| args.iter().any(|arg| arg == text);
        if given("--ignored") {
            return;
        }
        for benchmark in &mut self.benchmarks {
            if given("--list") {
                println!("{}: benchmark", benchmark.name);
            } else if !given("--exact") || given(&benchmark.name) {
                benchmark.run(None);
                println!("{} ... ok", benchmark.name);
            }
        }
    }
}

impl Benchmark<'_> {
    fn run(&mut self, channel: Option<&mut Channel>) {
        let mut iterated = false;
        (self.body)(Bencher::new(channel, &mut iterated));
        if !iterated {
            let name = &self.name;
            fail(format_args!("{name} must call `iter` or `iter_checked`"));
        }
    }
}

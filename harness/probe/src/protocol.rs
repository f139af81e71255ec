//! What Benchgate and a measured program say to each other.
//!
//! The lines on the wire are stable; these Rust types are not. Benchgate starts
//! the program with `--benchgate-probe=FD`, where FD is a Unix socket, so the
//! standard streams stay the program's own. The program speaks first:
//!
//! ```text
//! < benchgate-probe 1
//! < benchmark h2o/q1
//! < ready
//! > enter 0        set up the first benchmark
//! < ok
//! > check          one untimed iteration, with digests
//! < ok bytes=81920 input=1000000,9f3c answer=100,77ab,1.5e3/1.5e3
//! > count          one untimed iteration
//! < ok bytes=81920 allocations=12
//! > time 4         four timed iterations
//! < ok nanos=2104355 waited=0 cpu=2104190
//! > leave
//! < ok
//! ```
//!
//! Closing the socket ends the program. Unknown fields of a reply are ignored,
//! so a field can be added without a new version. `waited` is the part of `nanos`
//! that the machine gave to others, and is absent where that is not known. Only the
//! first `check` of a benchmark need have an `input`.
//!
//! A benchmark with metrics of its own says so when it is entered. No other is
//! asked for them, since an older probe does not know the request:
//!
//! ```text
//! > enter 1
//! < ok reports=1
//! > report         one untimed iteration, with each metric's name, unit and value
//! < ok metric=spill,s,0.25 metric=tasks,,12
//! ```

use std::fmt;

use crate::{Digest, Reading, reading};

/// The version that this probe speaks.
pub const VERSION: u32 = 1;
/// Starts the greeting, before the version.
pub const GREETING: &str = "benchgate-probe ";
/// Starts the line that names a benchmark.
pub const BENCHMARK: &str = "benchmark ";
/// Ends the list of benchmarks.
pub const READY: &str = "ready";
/// Starts the argument that carries the socket. Finding these bytes in an
/// executable tells Benchgate that it is safe to start.
pub const ARGUMENT: &str = "--benchgate-probe=";

/// An order to the measured program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Set up the benchmark at this place in the list.
    Enter(usize),
    /// Run once, counting the heap, and digest the input and the answer.
    Check,
    /// Run once, counting the heap.
    Count,
    /// Time this many iterations.
    Time(u64),
    /// Run once, and read the benchmark's own metrics.
    Report,
    /// Tear the benchmark down.
    Leave,
}

impl Request {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("enter", index) => index.parse().ok().map(Self::Enter),
            ("check", "") => Some(Self::Check),
            ("count", "") => Some(Self::Count),
            ("time", iterations) => iterations.parse().ok().map(Self::Time),
            ("report", "") => Some(Self::Report),
            ("leave", "") => Some(Self::Leave),
            _ => None,
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enter(index) => write!(f, "enter {index}"),
            Self::Check => f.write_str("check"),
            Self::Count => f.write_str("count"),
            Self::Time(iterations) => write!(f, "time {iterations}"),
            Self::Report => f.write_str("report"),
            Self::Leave => f.write_str("leave"),
        }
    }
}

/// What a request found.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The time of all the iterations together.
    pub nanos: Option<u64>,
    /// The part of that time in which the machine ran something else.
    pub waited: Option<u64>,
    /// The CPU time of all threads.
    pub cpu: Option<u64>,
    /// The time of the whole turn, if that has parts which are not timed.
    pub span: Option<u64>,
    /// The peak of live heap.
    pub bytes: Option<u64>,
    /// The blocks of heap that were asked for or grown.
    pub allocations: Option<u64>,
    /// The digest of the input.
    pub input: Option<Digest>,
    /// The digest of the answer.
    pub answer: Option<Digest>,
    /// Whether the benchmark that was entered takes [`Request::Report`].
    pub reports: bool,
    /// The benchmark's own metrics.
    pub readings: Vec<Reading>,
}

impl Reply {
    /// Reads a line, without its line break.
    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        fields.next().filter(|&word| word == "ok")?;
        let mut reply = Self::default();
        for field in fields {
            match field.split_once('=')? {
                ("nanos", value) => reply.nanos = Some(value.parse().ok()?),
                ("waited", value) => reply.waited = Some(value.parse().ok()?),
                ("cpu", value) => reply.cpu = Some(value.parse().ok()?),
                ("span", value) => reply.span = Some(value.parse().ok()?),
                ("allocations", value) => reply.allocations = Some(value.parse().ok()?),
                ("bytes", value) => reply.bytes = Some(value.parse().ok()?),
                ("input", value) => reply.input = Some(Digest::parse(value)?),
                ("answer", value) => reply.answer = Some(Digest::parse(value)?),
                ("reports", value) => reply.reports = value == "1",
                ("metric", value) => reply.readings.push(Reading::parse(value)?),
                _ => {}
            }
        }
        reading::flaw(&reply.readings).is_none().then_some(reply)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ok")?;
        for (key, number) in [
            ("nanos", self.nanos),
            ("waited", self.waited),
            ("cpu", self.cpu),
            ("span", self.span),
            ("bytes", self.bytes),
            ("allocations", self.allocations),
        ] {
            if let Some(number) = number {
                write!(f, " {key}={number}")?;
            }
        }
        for (key, digest) in [("input", &self.input), ("answer", &self.answer)] {
            if let Some(digest) = digest {
                write!(f, " {key}={digest}")?;
            }
        }
        if self.reports {
            f.write_str(" reports=1")?;
        }
        for reading in &self.readings {
            f.write_str(" metric=")?;
            reading.write(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_of_version_one_keep_their_meaning() {
        for (line, request) in [
            ("enter 3", Request::Enter(3)),
            ("check", Request::Check),
            ("count", Request::Count),
            ("time 4", Request::Time(4)),
            ("report", Request::Report),
            ("leave", Request::Leave),
        ] {
            assert_eq!(Request::parse(line), Some(request));
            assert_eq!(request.to_string(), line);
        }
        for line in [
            "ok nanos=5 bytes=81920 input=10,9f3c answer=100,77ab,-1.5e3/1.5e3",
            "ok nanos=5 waited=2",
            "ok reports=1",
            "ok metric=spill,s,0.25 metric=tasks,,12",
        ] {
            assert_eq!(Reply::parse(line).unwrap().to_string(), line);
        }
    }

    #[test]
    fn unknown_fields_are_ignored_and_garbage_is_refused() {
        assert_eq!(Reply::parse("ok cycles=9 nanos=5").unwrap().nanos, Some(5));
        for line in ["", "no", "ok nanos", "ok nanos=-1", "ok answer=1"] {
            assert!(Reply::parse(line).is_none(), "{line}");
        }
        for metric in ["x", "x,s,NaN", "x,s,-1", ",s,1", "time,s,1", "x,s,1 metric=x,B,1"] {
            assert!(Reply::parse(&format!("ok metric={metric}")).is_none(), "{metric}");
        }
    }
}

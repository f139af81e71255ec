//! Benchgate's end of the sampling library, which `LD_PRELOAD` puts into a benchmark.
//!
//! ```text
//! > start
//! < started
//! > stop
//! < 0.25<tab>main<tab>parse<tab>memcpy      a share of the wall time, and its stack
//! ```

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use crate::Program;
use crate::sampler::Fault;

const LIBRARY: &str = "sampler.so";
const SOCKET: &str = "socket";

/// The CPU time of one stack, as a share of the wall time. Threads can add up to more than 1.
pub(super) struct Share {
    pub(super) of_wall: f64,
    /// From the outermost function.
    pub(super) stack: Vec<String>,
}

pub(super) struct Recorder {
    dir: TempDir,
    listener: UnixListener,
    timeout: Duration,
}

impl Recorder {
    pub(super) fn new(library: &Path, timeout: Duration) -> Result<Self, Fault> {
        let dir = tempfile::tempdir()?;
        // The loader splits its list at spaces, which the library's own path may have.
        symlink(library, dir.path().join(LIBRARY))?;
        let listener = UnixListener::bind(dir.path().join(SOCKET))?;
        listener.set_nonblocking(true)?;
        Ok(Self { dir, listener, timeout })
    }

    pub(super) fn loaded_into(&self, program: &Program) -> Program {
        let mut preload = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        preload.push(" ");
        preload.push(self.dir.path().join(LIBRARY));
        let mut program = program.clone();
        program.env.push(("LD_PRELOAD".into(), preload));
        program.env.push(("BENCHGATE_SAMPLER".into(), self.dir.path().join(SOCKET).into()));
        program
    }

    /// Samples the program, which must have started, while `work` runs.
    pub(super) fn record(
        &self,
        work: impl FnOnce() -> Result<(), Fault>,
    ) -> Result<Vec<Share>, Fault> {
        let absent = "the sampler was not loaded; it needs Linux and a dynamically linked program";
        let (socket, _) = self.listener.accept().map_err(|_| Fault::Failed(absent.to_owned()))?;
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(self.timeout))?;
        let mut lines = BufReader::new(&socket).lines();
        (&socket).write_all(b"start\n")?;
        lines.next().transpose()?;
        work()?;
        (&socket).write_all(b"stop\n")?;

        let mut shares = Vec::new();
        for line in lines {
            let line = line?;
            let mut fields = line.split('\t');
            let of_wall = fields.next().and_then(|share| share.parse().ok());
            let of_wall =
                of_wall.ok_or_else(|| Fault::Failed(format!("the sampler says: {line}")))?;
            shares.push(Share { of_wall, stack: fields.map(String::from).collect() });
        }
        Ok(shares)
    }
}

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::json;
use shardframe_graph::remote::{Remote, forget_default, make_default};
use shardframe_graph::{Error, Result};

use crate::bridge::Bridge;
use crate::python::Python;
use crate::{registry, worker};

/// More workers or threads than this on one machine come from a mistaken argument.
const MAX_LOCAL: usize = 1024;

/// A Dask cluster. While it lives, everything is computed there, unless its settings name a
/// scheduler. Dropping it cancels what still runs, and stops a local cluster.
///
/// **Whoever can reach a Dask scheduler can run any code on its workers.**
#[must_use = "the cluster is only used while this lives"]
pub struct Cluster {
    bridge: Arc<Bridge>,
    _python: Python,
}

/// How to start or reach a [`Cluster`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    python: PathBuf,
    timeout: Duration,
    threads: usize,
    memory_limit: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        let python = env::var_os("SHARDFRAME_PYTHON").filter(|path| !path.is_empty());
        let python = python.map_or("python3".into(), PathBuf::from);
        Self { python, timeout: Duration::from_secs(30), threads: 1, memory_limit: None }
    }
}

impl Options {
    /// The Python that has `dask[distributed]`. By default `SHARDFRAME_PYTHON`, or else `python3`.
    pub fn python(self, interpreter: impl Into<PathBuf>) -> Self {
        Self { python: interpreter.into(), ..self }
    }

    /// How long the scheduler may be silent, at the start or later. 30 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The tasks that each local worker runs at once. 1 by default.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The memory of each local worker, with its Rust processes. By default Dask shares out all.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Connects to a scheduler, such as `tcp://10.0.0.5:8786`, and sends it this executable.
    pub fn connect(&self, address: &str) -> Result<Cluster> {
        self.start(Some(address), 0)
    }

    /// Starts a scheduler and so many worker processes, which listen on loopback only.
    pub fn local(&self, workers: usize) -> Result<Cluster> {
        if [workers, self.threads].iter().any(|count| !(1..=MAX_LOCAL).contains(count)) {
            return Err(Error::InvalidArgument(format!(
                "a local cluster has 1 to {MAX_LOCAL} workers of 1 to {MAX_LOCAL} threads, not \
                 {workers} of {}",
                self.threads
            )));
        }
        self.start(None, workers)
    }

    fn start(&self, address: Option<&str>, workers: usize) -> Result<Cluster> {
        if registry::installed_at().is_none() {
            let fix = "call `Registry::new().install()` first in `main`";
            return Err(Error::InvalidArgument(format!("workers cannot run this program; {fix}")));
        }
        let start = json!({
            "command": "start",
            "address": address,
            "workers": workers,
            "threads": self.threads,
            "memory_limit": self.memory_limit,
            "timeout": self.timeout.as_secs_f64(),
            "executable": own_executable()?.to_string_lossy(),
            "argument": worker::ARGUMENT,
        });
        let unfit = |cause: &dyn fmt::Display| {
            Error::other(format!(
                "cannot run Dask with `{}`: {cause}; install `dask[distributed]` with its pip, or \
                 set SHARDFRAME_PYTHON to a Python that has it",
                self.python.display()
            ))
        };
        let (python, socket) = Python::start(&self.python).map_err(|cause| unfit(&cause))?;
        let bridge = Bridge::open(socket, &start)?.ok_or_else(|| unfit(&"it ended early"))?;
        make_default(bridge.clone());
        Ok(Cluster { bridge, _python: python })
    }
}

/// On Linux, the very file that runs, even if a build has since replaced it.
fn own_executable() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok(format!("/proc/{}/exe", std::process::id()).into());
    }
    let path = env::current_exe().map_err(Error::other)?;
    let modified = path.metadata().and_then(|file| file.modified()).map_err(Error::other)?;
    if registry::installed_at().is_some_and(|start| modified > start) {
        return Err(Error::other("the executable was replaced while it ran; start it again"));
    }
    Ok(path)
}

impl Cluster {
    /// [`Options::connect`], with the default options.
    pub fn connect(address: &str) -> Result<Self> {
        Options::default().connect(address)
    }

    /// [`Options::local`], with the default options.
    pub fn local(workers: usize) -> Result<Self> {
        Options::default().local(workers)
    }

    /// Connects to the address in `SHARDFRAME_CLUSTER`, if there is one.
    pub fn from_env() -> Result<Option<Self>> {
        let address = env::var_os("SHARDFRAME_CLUSTER").filter(|address| !address.is_empty());
        address.map(|address| Self::connect(&address.to_string_lossy())).transpose()
    }

    /// The address of the scheduler.
    pub fn address(&self) -> &str {
        &self.bridge.address
    }

    /// The address of Dask's dashboard, if the scheduler serves one.
    pub fn dashboard_link(&self) -> Option<&str> {
        self.bridge.dashboard_link()
    }

    /// What the workers have used since the last call, or since the start.
    pub fn usage(&self) -> Result<Usage> {
        serde_json::from_value(self.bridge.ask("usage", &[])?.0).map_err(Error::other)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        forget_default(&*self.bridge);
        self.bridge.close("the cluster has been closed");
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster({})", self.address())
    }
}

/// What [`Cluster::usage`] tells. Times are summed over the workers that are still there.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// In this executable's tasks, with the copying between Python and Rust.
    #[serde(deserialize_with = "seconds")]
    pub compute: Duration,
    /// Receiving results from other workers.
    #[serde(deserialize_with = "seconds")]
    pub transfer: Duration,
    /// Writing results to disk, and reading them back.
    #[serde(deserialize_with = "seconds")]
    pub spill: Duration,
    /// Each worker.
    pub workers: Vec<WorkerUsage>,
}

/// One worker's part of a [`Usage`].
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct WorkerUsage {
    /// Where it listens.
    pub address: String,
    /// The tasks that its Rust processes ran.
    pub tasks: u64,
    /// Its resident size with its Rust processes: the largest of ten samples a second, and of one
    /// after each task.
    pub peak_memory_bytes: u64,
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(from)?.max(0.0)).map_err(de::Error::custom)
}

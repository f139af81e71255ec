//! Starts the Python half. The program carries its own copy, so the two halves always match.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use tempfile::TempDir;

macro_rules! sources {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../python/shardframe_dask/", $name)))),*]
    };
}

const SOURCES: &[(&str, &str)] = sources![
    "__init__.py",
    "__main__.py",
    "bridge.py",
    "channel.py",
    "graphs.py",
    "install.py",
    "lineage.py",
    "local.py",
    "process.py",
    "worker.py"
];

/// `bridge.py` gives up on an orderly end a little sooner.
const TIME_TO_END: Duration = Duration::from_secs(20);

/// The Python process. It ends by itself once its socket is closed, also if this one is killed.
pub(crate) struct Python {
    child: Child,
    _sources: TempDir,
}

impl Python {
    pub fn start(interpreter: &Path) -> io::Result<(Self, UnixStream)> {
        // Programs of different releases may share a scheduler, so each has its own name there.
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(SOURCES);
        let package = format!("shardframe_dask_{digest:016x}");
        let folder = tempfile::Builder::new().prefix("shardframe-bridge-").tempdir()?;
        fs::create_dir(folder.path().join(&package))?;
        for (name, text) in SOURCES {
            fs::write(folder.path().join(&package).join(name), text)?;
        }
        let others = env::var_os("PYTHONPATH");
        let paths =
            [folder.path().into()].into_iter().chain(others.iter().flat_map(env::split_paths));
        let (ours, theirs) = UnixStream::pair()?;
        // As `-m` does, but a `random.py` in the working folder must not hide Python's own.
        let script = format!(
            "import sys; sys.path[:] = filter(None, sys.path)\n\
             import runpy; runpy.run_module('{package}', run_name='__main__', alter_sys=True)"
        );
        let child = Command::new(interpreter)
            .args(["-c", &script])
            .arg(folder.path())
            .env("PYTHONPATH", env::join_paths(paths).map_err(io::Error::other)?)
            .stdin(OwnedFd::from(theirs))
            // Ctrl-C must not reach it, since it is what cancels the work then.
            .process_group(0)
            .spawn()?;
        Ok((Self { child, _sources: folder }, ours))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        let deadline = Instant::now() + TIME_TO_END;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        // Both fail only if it has ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

//! A worker runs only the client's own executable, and only on a Dask that it can control.

use std::fs;
use std::io::Write;

use shardframe::arrow::array::record_batch;
use shardframe::{DataFrame, Result, col};

use crate::servers::{Servers, processes_with, signal};
use crate::{Outcome, assert_fails, tests};

tests![a_changed_executable_is_never_called, a_dask_that_lacks_what_is_used_is_refused];

fn count() -> Result<usize> {
    DataFrame::from_batch(&record_batch!(("n", Int64, [1, 2]))?, 1)?.filter(col("n").gt(1))?.len()
}

fn a_changed_executable_is_never_called() -> Outcome {
    let servers = Servers::start(1);
    let cluster = servers.connect()?;
    assert_eq!(count()?, 1);

    let processes = processes_with(servers.folder.path());
    let (id, command) = processes.iter().find(|(_, c)| c.contains("--shardframe-worker")).unwrap();
    // It would still run, and give the same answer.
    let (path, other) = (command.split('\0').next().unwrap(), servers.folder.path().join("other"));
    fs::copy(path, &other)?;
    fs::File::options().append(true).open(&other)?.write_all(b"another build")?;
    fs::rename(other, path)?;
    signal("KILL", id.parse()?);

    assert_fails(count(), &["SHA-256", "restart the worker"]);
    drop(cluster);
    assert_fails(servers.connect(), &["cannot run this program", "SHA-256"]);
    Ok(())
}

fn a_dask_that_lacks_what_is_used_is_refused() -> Outcome {
    let mut servers = Servers::start(0);
    // The worker itself goes on, since it only counts with it.
    let preload = servers.folder.path().join("rename.py");
    let script = "def dask_setup(worker):
    worker.digest_metric = lambda *arguments: None
    del worker.digests_total
";
    fs::write(&preload, script)?;
    servers.add_worker(&[], &["--host", "127.0.0.1", "--preload", preload.to_str().unwrap()]);
    assert_fails(servers.connect(), &["no `digests_total`", "shardframe-dask"]);
    Ok(())
}

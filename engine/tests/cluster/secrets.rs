//! What a task is given stays out of everything that Dask shows.

use std::process::Command;

use shardframe::cluster::Registry;
use shardframe::{Client, try_delayed};

use crate::servers::Servers;
use crate::{Outcome, python, tests};

tests![the_arguments_of_a_failed_task_are_in_no_log_or_dashboard];

const PASSWORD: &str = "correct-horse-battery";

/// What the scheduler's pages are made from.
const PRINT_TASKS: &str = "
import sys, distributed
def tasks(dask_scheduler):
    return repr([
        (t.key, t.run_spec, getattr(t.run_spec, 'args', None), t.exception_text, t.traceback_text)
        for t in dask_scheduler.tasks.values()
    ])
with distributed.Client(sys.argv[1]) as client:
    print(client.run_on_scheduler(tasks), client.get_scheduler_logs(), client.get_events())
";

pub fn register(registry: Registry) -> Registry {
    registry.function(log_in)
}

fn log_in(_password: String) -> Result<(), &'static str> {
    Err("it was refused")
}

fn the_arguments_of_a_failed_task_are_in_no_log_or_dashboard() -> Outcome {
    let servers = Servers::start(1);
    let (_cluster, client) = (servers.connect()?, Client::default());
    // A large recipe travels in another way.
    let calls = [1, 2000].map(|times| try_delayed(log_in).call(PASSWORD.repeat(times)));
    let futures = [client.compute(&calls[0])?, client.compute(&calls[1])?];
    let errors = Vec::from_iter(futures.iter().map(|it| format!("{:?}", it.result().unwrap_err())));

    let mut command = Command::new(python().unwrap());
    let tasks =
        String::from_utf8(command.args(["-c", PRINT_TASKS, &servers.address]).output()?.stdout)?;
    let log = std::fs::read_to_string(servers.folder.path().join("worker-0.log"))?;
    for shown in [tasks, log, errors.concat()] {
        assert!(shown.contains("it was refused") && !shown.contains(PASSWORD), "{shown}");
    }
    Ok(())
}

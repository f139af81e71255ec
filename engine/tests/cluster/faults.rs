//! Processes that die, hang, grow or are interrupted.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use shardframe::arrow::array::RecordBatch;
use shardframe::cluster::{Cluster, Registry};
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{Client, DataFrame, How, Status, TaskError, delayed};

use crate::frames::{shuffle_join, table};
use crate::servers::{Group, MARKS, Servers, mark, processes_with, signal, wait_until};
use crate::{Outcome, assert_fails, here, options, python, tests};

tests![
    the_answer_survives_a_killed_process_and_a_killed_worker,
    a_write_survives_a_killed_worker_and_leaves_no_other_file,
    a_late_worker_gets_the_program_and_a_cancelled_task_is_stopped,
    the_memory_limit_counts_the_rust_processes,
    an_absent_python_or_scheduler_is_named,
    two_runs_may_connect_at_once,
    a_program_that_never_gets_to_install_is_named,
    a_lost_or_silent_scheduler_ends_what_waits,
    ctrl_c_leaves_no_process_behind,
];

pub fn register(registry: Registry) -> Registry {
    let killers = registry.function(kill_process_once).function(kill_worker_once).function(crash);
    killers
        .function(kill_worker_midway)
        .function(refuse_single_rows)
        .function(sleep_for_ever)
        .function(hold_megabytes)
        .function(process_number)
        .function(follow)
}

fn kill_once(name: &str, process: u32, batch: RecordBatch) -> Result<RecordBatch, TaskError> {
    if File::create_new(mark(name)).is_ok() {
        signal("KILL", process.into());
        std::thread::sleep(Duration::MAX);
    }
    Ok(batch)
}

fn kill_process_once(batch: RecordBatch) -> Result<RecordBatch, TaskError> {
    kill_once("process", std::process::id(), batch)
}

fn kill_worker_once(batch: RecordBatch) -> Result<RecordBatch, TaskError> {
    kill_once("worker", std::os::unix::process::parent_id(), batch)
}

fn crash() {
    std::process::exit(3)
}

fn sleep_for_ever() {
    // The tool first reads its input to the end, and must go when the task does.
    let script = r#"cat; : >"$0"; exec sleep 100000"#;
    Command::new("sh").args(["-c", script]).arg(mark("sleeping")).status().unwrap();
}

fn hold_megabytes(count: usize) -> usize {
    let memory = std::hint::black_box(vec![1_u8; count << 20]);
    std::thread::sleep(Duration::from_secs(1));
    memory.len() >> 20
}

fn follow((): ()) {}

fn process_number() -> u32 {
    std::process::id()
}

fn rust_processes(marks: &std::path::Path) -> usize {
    processes_with(marks).iter().filter(|(_, line)| line.contains("--shardframe-worker")).count()
}

fn the_answer_survives_a_killed_process_and_a_killed_worker() -> Outcome {
    let servers = Servers::start(2);
    let cluster = servers.connect()?;
    let joined = shuffle_join(&table(12)?.persist()?, How::Left)?;
    let expected = shuffle_join(&table(12)?.with_settings(here()), How::Left)?;
    let hit = joined.map_partitions(joined.schema(), kill_process_once)?;
    assert_frame_eq(&hit, &expected, Rows::InAnyOrder);
    assert!(servers.folder.path().join("process").exists());
    assert_fails(delayed(crash).call(()).compute(), &["task crash-", "ended with status 3"]);

    // The first reader of the shuffle takes its worker with it, and the pieces of the others.
    let hit = joined.map_partitions(joined.schema(), kill_worker_once)?;
    assert_frame_eq(&hit, &expected, Rows::InAnyOrder);
    assert_eq!(cluster.usage()?.workers.len(), 1);
    assert_eq!(rust_processes(servers.folder.path()), 1);
    Ok(())
}

/// It kills its worker once some parts have been written, whose reports are then lost with it.
fn kill_worker_midway(batch: RecordBatch) -> Result<RecordBatch, TaskError> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    if CALLS.fetch_add(1, Ordering::Relaxed) == 2 { kill_worker_once(batch) } else { Ok(batch) }
}

fn refuse_single_rows(batch: RecordBatch) -> Result<RecordBatch, TaskError> {
    if batch.num_rows() == 1 { Err("it is alone".into()) } else { Ok(batch) }
}

fn a_write_survives_a_killed_worker_and_leaves_no_other_file() -> Outcome {
    let (servers, folder) = (Servers::start(2), tempfile::tempdir()?);
    let (_cluster, frame, path) = (servers.connect()?, table(12)?, folder.path().join("t"));
    let failing = frame.map_partitions(frame.schema(), refuse_single_rows)?;
    assert_fails(failing.to_parquet(&path), &["it is alone"]);
    assert_eq!(fs::read_dir(&folder)?.count(), 0);

    frame.map_partitions(frame.schema(), kill_worker_midway)?.to_parquet(&path)?;
    assert!(servers.folder.path().join("worker").exists());
    assert_eq!([fs::read_dir(&folder)?.count(), fs::read_dir(&path)?.count()], [1, 12]);
    assert_frame_eq(&DataFrame::read_parquet(path)?, &frame.with_settings(here()), Rows::InOrder);
    Ok(())
}

fn a_late_worker_gets_the_program_and_a_cancelled_task_is_stopped() -> Outcome {
    let mut servers = Servers::start(0);
    let _cluster = servers.connect()?;
    let client = Client::default();
    let early = client.submit(process_number, ());
    servers.add_worker(&[], &["--host", "127.0.0.1"]);
    assert_eq!(early.result()?, client.submit(process_number, ()).result()?);

    let copies = || programs_written(&servers);
    let (before, _second) = (copies(), servers.connect()?);
    assert_eq!((before.len(), copies()), (1, before));

    let sleeping = client.submit(sleep_for_ever, ());
    // Between the two lie a future that is dropped, and a task that never had one.
    let after = client.submit(follow, delayed(follow).call(client.submit(follow, &sleeping)));
    wait_until("it sleeps", || servers.folder.path().join("sleeping").exists());
    assert!(sleeping.cancel() && after.result().is_err() && after.status() == Status::Cancelled);
    // The worker has one thread, so this only runs if the other task has really ended.
    assert_ne!(early.result()?, client.submit(process_number, ()).result()?);
    let is_tool = |(_, line): &(String, String)| line.starts_with("sleep");
    wait_until("its tool has gone", || !processes_with(servers.folder.path()).iter().any(is_tool));
    Ok(())
}

/// When each copy of an executable was written.
fn programs_written(servers: &Servers) -> Vec<std::time::SystemTime> {
    let inside = |folder: std::path::PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let files = inside(servers.folder.path().join("scratch")).flat_map(inside).flat_map(inside);
    let programs =
        files.filter(|file| file.file_name().unwrap().to_string_lossy().starts_with("shardframe-"));
    programs.map(|file| file.metadata().unwrap().modified().unwrap()).collect()
}

fn the_memory_limit_counts_the_rust_processes() -> Outcome {
    let cluster = options().memory_limit(1500 << 20).local(1)?;
    let (client, before) = (Client::default(), cluster.usage()?.workers[0].peak_memory_bytes);
    assert_eq!(client.submit(hold_megabytes, 400).result()?, 400);
    assert!(cluster.usage()?.workers[0].peak_memory_bytes > before.min(200 << 20) + (350 << 20));
    assert_fails(
        client.submit(hold_megabytes, 1600).result(),
        &["hold_megabytes-", "memory limit"],
    );
    assert_eq!(client.submit(hold_megabytes, 1).result()?, 1);
    Ok(())
}

fn an_absent_python_or_scheduler_is_named() -> Outcome {
    assert_fails(
        options().python("no-such-python").local(1),
        &["`no-such-python`", "dask[distributed]"],
    );
    assert_fails(options().local(0), &["1 to 1024 workers"]);
    let (silent, quick) =
        (TcpListener::bind("127.0.0.1:0")?, options().timeout(Duration::from_secs(1)));
    let address = format!("tcp://{}", silent.local_addr()?);
    assert_fails(quick.connect(&address), &["cannot reach a scheduler", &address]);
    drop(silent);
    assert_fails(quick.connect(&address), &["cannot reach a scheduler", &address]);
    assert_fails(
        quick.connect("nonsense://127.0.0.1:1"),
        &["cannot reach a scheduler", "nonsense"],
    );
    Ok(())
}

fn two_runs_may_connect_at_once() -> Outcome {
    let servers = Servers::start(2);
    // Each asks every worker, which only those can answer that have the program.
    let run = || {
        let cluster = servers.connect()?;
        cluster.usage().map(|usage| usage.workers.len())
    };
    let counts = std::thread::scope(|scope| [0; 2].map(|_| scope.spawn(run)).map(|run| run.join()));
    assert_eq!(counts.map(|count| count.unwrap().unwrap()), [2, 2]);
    Ok(())
}

/// Where this variable is set, the program waits before it calls `install`.
pub const STUCK: &str = "SHARDFRAME_TEST_STUCK";

fn a_program_that_never_gets_to_install_is_named() -> Outcome {
    let mut servers = Servers::start(0);
    servers.add_worker(&["env", &format!("{STUCK}=1")], &["--host", "127.0.0.1"]);
    let outcome = options().timeout(Duration::from_secs(8)).connect(&servers.address);
    assert_fails(outcome, &["not ready there in 8 s", "`install` first"]);
    assert_eq!(rust_processes(servers.folder.path()), 0);
    Ok(())
}

fn a_lost_or_silent_scheduler_ends_what_waits() -> Outcome {
    for (signal, cause) in [("KILL", "it has gone"), ("STOP", "silent for 8 s")] {
        let servers = Servers::start(1);
        let _cluster = options().timeout(Duration::from_secs(8)).connect(&servers.address)?;
        let sleeping = Client::default().submit(sleep_for_ever, ());
        wait_until("it sleeps", || servers.folder.path().join("sleeping").exists());
        servers.scheduler.signal(signal);
        assert_fails(sleeping.result(), &["lost the scheduler", cause]);
        assert_fails(table(2)?.compute(), &["lost the scheduler"]);
    }
    Ok(())
}

pub const WAIT_FOR_EVER: &str = "--wait-for-ever";

/// The program that gets interrupted.
pub fn wait_for_ever() -> Outcome {
    let _cluster = Cluster::from_env()?.map_or_else(|| Cluster::local(2), Ok)?;
    Ok(delayed(sleep_for_ever).call(()).compute()?)
}

fn ctrl_c_leaves_no_process_behind() -> Outcome {
    let interrupt =
        |marks: &std::path::Path, address: &str, while_running: fn(&std::path::Path)| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            fs::write(marks.join("asyncio.py"), "raise SystemExit('it is the user\\'s')").unwrap();
            command
                .current_dir(marks)
                .arg(WAIT_FOR_EVER)
                .env(MARKS, marks)
                .env("SHARDFRAME_CLUSTER", address);
            let mut program = Group::start(command.env("SHARDFRAME_PYTHON", python().unwrap()));
            wait_until("it sleeps", || marks.join("sleeping").exists());
            while_running(marks);
            program.signal("INT");
            wait_until("it has ended", || program.0.try_wait().unwrap().is_some());
            assert!(!program.0.wait().unwrap().success());
        };
    let marks = tempfile::tempdir()?;
    interrupt(marks.path(), "", assert_only_loopback);
    wait_until("the local cluster has gone", || processes_with(marks.path()).is_empty());

    let servers = Servers::start(2);
    let marks = servers.folder.path();
    interrupt(marks, &servers.address, |marks| assert_eq!(rust_processes(marks), 2));
    let is_dask = |(_, line): &(String, String)| line.contains("-m\0dask\0");
    wait_until("only Dask is left", || processes_with(marks).iter().all(is_dask));
    Ok(())
}

fn assert_only_loopback(marks: &std::path::Path) {
    let listing = Command::new("ss").arg("-Hltnp").output().unwrap().stdout;
    let (listing, own) = (String::from_utf8(listing).unwrap(), processes_with(marks));
    let is_own =
        |line: &&str| own.iter().any(|(number, _)| line.contains(&format!("pid={number},")));
    let addresses = Vec::from_iter(
        listing.lines().filter(is_own).filter_map(|line| line.split_whitespace().nth(3)),
    );
    assert!(addresses.len() >= 4, "{addresses:?}");
    assert!(addresses.iter().all(|address| address.starts_with("127.0.0.1:")), "{addresses:?}");
}

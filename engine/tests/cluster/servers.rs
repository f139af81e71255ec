//! A scheduler and workers, started as users start them.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use shardframe::cluster::Cluster;
use tempfile::TempDir;

use crate::{options, python};

/// Each process of a test has this variable: a folder in which its tasks can leave marks.
pub const MARKS: &str = "SHARDFRAME_TEST_MARKS";

pub fn mark(name: &str) -> PathBuf {
    Path::new(&env::var_os(MARKS).unwrap()).join(name)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A negative number is a process group.
pub fn signal(name: &str, target: i64) {
    let command = format!("kill -s {name} -- {target}");
    Command::new("sh").args(["-c", &command]).stderr(Stdio::null()).status().unwrap();
}

/// A process group, which is killed when this is dropped.
pub struct Group(pub Child);

impl Group {
    pub fn start(command: &mut Command) -> Self {
        Self(command.process_group(0).spawn().unwrap())
    }

    pub fn signal(&self, name: &str) {
        signal(name, -i64::from(self.0.id()));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal("KILL");
        let _ = self.0.wait();
    }
}

/// The number and the command line of each process that has these marks.
pub fn processes_with(marks: &Path) -> Vec<(String, String)> {
    let setting = format!("{MARKS}={}\0", marks.display());
    let folders = fs::read_dir("/proc").unwrap().flatten();
    let found = folders.filter_map(|folder| {
        let read = |name| {
            Some(String::from_utf8_lossy(&fs::read(folder.path().join(name)).ok()?).into_owned())
        };
        let number = folder.file_name().into_string().ok()?;
        read("environ")?.contains(&setting).then_some((number, read("cmdline")?))
    });
    found.collect()
}

pub struct Servers {
    pub address: String,
    pub scheduler: Group,
    workers: Vec<Group>,
    settings: Vec<(String, String)>,
    pub folder: TempDir,
}

impl Servers {
    /// On loopback, with so many workers.
    pub fn start(workers: usize) -> Self {
        let mut servers = Self::scheduler(&["--host", "127.0.0.1"], Vec::new());
        (0..workers).for_each(|_| servers.add_worker(&[], &["--host", "127.0.0.1"]));
        servers
    }

    /// `settings` are environment variables, which the workers get too.
    pub fn scheduler(arguments: &[&str], mut settings: Vec<(String, String)>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        settings.push((MARKS.to_owned(), folder.path().display().to_string()));
        let file = folder.path().join("scheduler.json");
        let mut command = dask(&[], "scheduler", &settings);
        let scheduler = Group::start(
            command.args(arguments).args(["--port", "0", "--scheduler-file"]).arg(&file),
        );
        let read = || serde_json::from_slice::<serde_json::Value>(&fs::read(&file).ok()?).ok();
        wait_until("the scheduler listens", || read().is_some());
        let address = read().unwrap()["address"].as_str().unwrap().to_owned();
        Self { address, scheduler, workers: Vec::new(), settings, folder }
    }

    /// Starts it through the command `wrapper`, and waits until it has joined.
    pub fn add_worker(&mut self, wrapper: &[&str], arguments: &[&str]) {
        let log = self.folder.path().join(format!("worker-{}.log", self.workers.len()));
        let mut command = dask(wrapper, "worker", &self.settings);
        command.args([&self.address, "--nthreads", "1", "--no-nanny"]).args(arguments);
        command.arg("--local-directory").arg(self.folder.path().join("scratch"));
        self.workers.push(Group::start(command.stderr(fs::File::create(&log).unwrap())));
        wait_until("the worker has joined", || {
            fs::read_to_string(&log).unwrap().contains("Registered to")
        });
    }

    pub fn connect(&self) -> shardframe::graph::Result<Cluster> {
        options().connect(&self.address)
    }
}

fn dask(wrapper: &[&str], role: &str, settings: &[(String, String)]) -> Command {
    let python = python().unwrap();
    let words =
        [wrapper, &[&python, "-m", "dask", role, "--dashboard-address", "127.0.0.1:0"]].concat();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).envs(settings.iter().cloned()).stderr(Stdio::null());
    command
}

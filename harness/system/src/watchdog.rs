//! Ends our children when we are killed, which no destructor or signal handler can do.
//!
//! A shell waits on a pipe that only we hold open. When that closes, it kills the process groups
//! that a file lists. It sleeps until then, so it disturbs no timing.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use libc::pid_t;

/// The list is its standard output, which is open for reading too.
const SCRIPT: &str = "read -r _; read -r groups <&1; kill -s KILL -- $groups";

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

struct Watchdog {
    /// Holds the pipe.
    _shell: Child,
    list: File,
    groups: BTreeSet<pid_t>,
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let list = tempfile::tempfile()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(list.try_clone()?).stderr(Stdio::null());
        Ok(Self { _shell: shell.spawn()?, list, groups: BTreeSet::new() })
    }
}

/// Edits the set of process groups that must not outlive us.
pub(crate) fn update(edit: impl FnOnce(&mut BTreeSet<pid_t>)) -> io::Result<()> {
    let mut slot = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let watchdog = match &mut *slot {
        Some(watchdog) => watchdog,
        empty => empty.insert(Watchdog::start()?),
    };
    edit(&mut watchdog.groups);
    // Only the first line is read, so the rest of a longer list may stay.
    let line = String::from_iter(watchdog.groups.iter().map(|group| format!("-{group} "))) + "\n";
    watchdog.list.write_all_at(line.as_bytes(), 0)
}

//! The default limit and spill folder, from the machine or the container.

use std::path::PathBuf;
use std::sync::LazyLock;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// It follows from totals and not from what is free, so that every run cuts its work alike.
pub(super) static DEFAULT_LIMIT: LazyLock<u64> = LazyLock::new(|| {
    // The rest is for the program's own data. Allocators reserve more addresses than they use.
    let limits = [memory().map(|bytes| bytes / 4 * 3), address_space().map(|bytes| bytes / 2)];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
});

fn memory() -> Option<u64> {
    let (mut system, own) = (System::new(), sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let groups = [system.process(own).and_then(Process::cgroup_limits), system.cgroup_limits()];
    let totals = groups.into_iter().flatten().map(|group| group.total_memory);
    totals.chain([system.total_memory()]).filter(|&bytes| bytes > 0).min()
}

#[cfg(target_os = "linux")]
fn address_space() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min()
}

#[cfg(not(target_os = "linux"))]
fn address_space() -> Option<u64> {
    None
}

/// Where `/tmp` is itself in memory, spilling to it would free none.
pub(super) fn spill_folder() -> PathBuf {
    let usual = std::env::temp_dir();
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Access, access, statfs};
        const TMPFS: i128 = 0x0102_1994;
        let is_in_memory = statfs(&usual).is_ok_and(|system| i128::from(system.f_type) == TMPFS);
        let is_chosen = std::env::var_os("TMPDIR").is_some();
        if is_in_memory && !is_chosen && access("/var/tmp", Access::WRITE_OK).is_ok() {
            return "/var/tmp".into();
        }
    }
    usual
}

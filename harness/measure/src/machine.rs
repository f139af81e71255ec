//! Describes the computer that measures.

use std::env::consts::{ARCH, OS};

use benchgate_stats::Machine;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The computer that this runs on.
pub fn describe() -> Machine {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let model = system.cpus().iter().map(|cpu| cpu.brand().trim()).find(|model| !model.is_empty());
    let os = format!("{OS} {}", System::kernel_version().unwrap_or_default());
    Machine {
        cpu: model.unwrap_or("unknown").to_owned(),
        cpus: std::thread::available_parallelism().map_or(1, usize::from),
        os: format!("{}, {ARCH}", os.trim()),
    }
}

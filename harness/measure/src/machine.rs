//! Describes the computer that measures.

use std::env::consts::{ARCH, OS};
use std::fs;

use benchgate_stats::Machine;

/// The computer that this runs on.
pub fn describe() -> Machine {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let os = format!("{OS} {}", release.trim());
    Machine {
        cpu: cpu_model().unwrap_or_else(|| "unknown".to_owned()),
        cpus: std::thread::available_parallelism().map_or(1, usize::from),
        os: format!("{}, {ARCH}", os.trim()),
    }
}

fn cpu_model() -> Option<String> {
    if cfg!(target_os = "macos") {
        let mut sysctl = std::process::Command::new("sysctl");
        let output = sysctl.args(["-n", "machdep.cpu.brand_string"]).output();
        return Some(String::from_utf8(output.ok()?.stdout).ok()?.trim().into());
    }
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

//! What Linux has counted of a process.

use std::fs;
use std::time::Duration;

/// Other threads may use one part in this many of the main thread's time,
/// as an idle pool or an allocator's housekeeping does.
const SERIAL_RATIO: u32 = 100;

/// Totals since the process began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MainThread {
    /// Its time on a CPU.
    pub running: Duration,
    /// The time in which it could have run, but something else had the CPU.
    pub queued: Duration,
    /// The page faults of the process's finished children: any child at all has some.
    pub child_faults: u64,
}

impl MainThread {
    /// None on other systems.
    pub fn of(process: libc::pid_t) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        // `cminflt`, counted from after the name, which may hold spaces.
        let child_faults = stat.rsplit_once(") ")?.1.split(' ').nth(8)?.parse().ok()?;
        let times = fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
        let mut times = times.split(' ').map(|nanos| nanos.parse().ok().map(Duration::from_nanos));
        Some(Self { running: times.next()??, queued: times.next()??, child_faults })
    }

    /// Whether it had nearly all of its process's CPU time.
    pub fn did_nearly_all_of(&self, all: Duration) -> bool {
        all.saturating_sub(self.running) <= self.running / SERIAL_RATIO
    }

    /// What has been added since an earlier reading.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            running: self.running.saturating_sub(earlier.running),
            queued: self.queued.saturating_sub(earlier.queued),
            child_faults: self.child_faults.saturating_sub(earlier.child_faults),
        }
    }
}

/// The most bytes that a live process has had in memory. None on other systems.
pub fn peak_resident_size(process: libc::pid_t) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

/// Lowers that peak to the present size. Where it cannot, the peak is that of the process's life.
pub fn forget_peak_resident_size(process: libc::pid_t) {
    const RESET_PEAK: &str = "5";
    let _ = fs::write(format!("/proc/{process}/clear_refs"), RESET_PEAK);
}

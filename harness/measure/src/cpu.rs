//! Asks the kernel to treat both sides alike, and to disturb them little.
//! Everything here is a best effort: a refusal costs precision, not correctness.

use std::cell::Cell;

use libc::pid_t;
use rustix::io::Errno;
use rustix::process::{Pid, setpriority_pgrp};

#[cfg(target_os = "linux")]
pub(crate) use self::linux::{Cpu, CpuClocks, Pin};
#[cfg(not(target_os = "linux"))]
pub(crate) use self::portable::{Cpu, CpuClocks, Pin};

/// Outweighs an ordinary process 87 to 1.
const NICENESS: libc::c_int = -20;

/// Puts benchmarks ahead of ordinary work, for as long as that is wanted and allowed.
pub(crate) struct Priority(Cell<bool>);

impl Priority {
    pub(crate) fn new(wanted: bool) -> Self {
        Self(Cell::new(wanted))
    }

    pub(crate) fn apply(&self, group: pid_t) {
        #[cfg(target_os = "linux")]
        linux::wake_promptly(group);
        self.0.set(self.0.get() && raise_priority(group));
    }

    /// For a process that is idle whenever its rival runs. Niceness still leaves other work a slice
    /// of several milliseconds now and then, which the lowest real-time priority does not. Linux
    /// keeps 5% of each CPU for the rest, so a benchmark that spins for ever can still be stopped.
    pub(crate) fn give_precedence(&self, _process: pid_t) {
        #[cfg(target_os = "linux")]
        if self.0.get() {
            linux::schedule(_process, libc::SCHED_RR, 1, 0);
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.0.get()
    }
}

/// How a process's main thread spent some stretch of time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    /// Whether it did all the work, with no other thread or child.
    pub(crate) serial: bool,
    /// The share in which it could have run, but something else had the CPU.
    pub(crate) queued: f64,
    /// The share in which it slept, or waited for a lock or a device.
    pub(crate) blocked: f64,
}

fn raise_priority(group: pid_t) -> bool {
    let raised = setpriority_pgrp(Pid::from_raw(group), NICENESS);
    if raised.is_ok() {
        // Linux may share CPUs between sessions first, and by niceness only
        // within one. Where it does not, the file is absent.
        let _ = std::fs::write(format!("/proc/{group}/autogroup"), NICENESS.to_string());
    }
    // A command that has ended already says nothing about what is allowed.
    matches!(raised, Ok(()) | Err(Errno::SRCH))
}

#[cfg(target_os = "linux")]
mod linux {
    use std::mem;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::{Duration, Instant};

    use benchgate_system::accounts::MainThread;
    use libc::pid_t;
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    use super::Usage;

    /// The shortest that Linux allows.
    const SLICE_NANOS: u64 = 100_000;

    /// Beside a busy process, a new thread waits for the next tick before it starts. That rounds
    /// every iteration up to a multiple of 4 ms, and hides any change within one. Since Linux 6.12
    /// anyone may ask for a shorter slice, and then starts at once.
    pub(super) fn wake_promptly(process: pid_t) {
        schedule(process, libc::SCHED_OTHER, 0, SLICE_NANOS);
    }

    pub(super) fn schedule(process: pid_t, policy: libc::c_int, priority: u32, slice_nanos: u64) {
        // SAFETY: all zeroes is a valid `sched_attr`, whose own size is given, and it is only read.
        unsafe {
            let attributes = libc::sched_attr {
                size: size_of::<libc::sched_attr>() as u32,
                sched_policy: policy as u32,
                sched_nice: libc::getpriority(libc::PRIO_PROCESS, process as libc::id_t),
                sched_priority: priority,
                sched_runtime: slice_nanos,
                ..mem::zeroed()
            };
            libc::syscall(libc::SYS_sched_setattr, process, &attributes, 0);
        }
    }

    /// How much CPU a process has used so far, and on which threads.
    pub(crate) struct CpuClocks {
        process: pid_t,
        at: Instant,
        main: MainThread,
        all: Duration,
    }

    impl CpuClocks {
        pub(crate) fn read(process: pid_t) -> Option<Self> {
            // The two clocks agree only if the main thread's did not move between.
            (0..5).find_map(|_| {
                let (main, all) = (MainThread::of(process)?, all_threads(process)?);
                let is_still = main.running == MainThread::of(process)?.running;
                is_still.then(|| Self { process, at: Instant::now(), main, all })
            })
        }

        pub(crate) fn usage_since(&self) -> Option<Usage> {
            let now = Self::read(self.process)?;
            let main = now.main.since(&self.main);
            let (running, queued) = (main.running.as_secs_f64(), main.queued.as_secs_f64());
            // The kernel's counts lag by up to a tick, so they can exceed a short stretch.
            let wall = (now.at - self.at).as_secs_f64().max(running + queued + 1e-9);
            let all = now.all.saturating_sub(self.all);
            Some(Usage {
                serial: main.did_nearly_all_of(all) && main.child_faults == 0,
                queued: queued / wall,
                blocked: 1.0 - (running + queued) / wall,
            })
        }
    }

    fn all_threads(process: pid_t) -> Option<Duration> {
        // SAFETY: all zeroes is a valid `timespec`, and both calls write only
        // through the references that they are given.
        unsafe {
            let (mut clock, mut time) = (0, mem::zeroed::<libc::timespec>());
            (libc::clock_getcpuclockid(process, &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0)
                .then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
        }
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Cpu(usize);

    impl Cpu {
        /// The kernel woke us on it, so it is as free as any.
        pub(crate) fn here() -> Self {
            Self(sched_getcpu())
        }

        pub(crate) fn number(self) -> Option<usize> {
            Some(self.0)
        }

        pub(crate) fn confine(self, command: &mut Command) {
            // SAFETY: the closure makes one async-signal-safe system call.
            unsafe {
                command.pre_exec(move || {
                    self.hold(None);
                    Ok(())
                })
            };
        }

        /// No thread means the calling one.
        fn hold(self, thread: Option<Pid>) {
            if self.0 < CpuSet::MAX_CPU {
                let mut only = CpuSet::new();
                only.set(self.0);
                let _ = sched_setaffinity(thread, &only);
            }
        }
    }

    /// Holds two main threads and the calling one on one CPU, until dropped. Left free, each would
    /// settle on its own CPU, and one of those may be the busier.
    pub(crate) struct Pin {
        saved: Vec<(Option<Pid>, CpuSet)>,
    }

    impl Pin {
        pub(crate) fn to_one_cpu(processes: [pid_t; 2]) -> Self {
            let threads = processes.map(Pid::from_raw).into_iter().chain([None]);
            let saved = threads.filter_map(|id| Some((id, sched_getaffinity(id).ok()?)));
            let (saved, cpu) = (Vec::from_iter(saved), Cpu::here());
            saved.iter().for_each(|&(id, _)| cpu.hold(id));
            Self { saved }
        }
    }

    impl Drop for Pin {
        fn drop(&mut self) {
            // It fails only for a process that has ended.
            self.saved.iter().for_each(|(id, set)| _ = sched_setaffinity(*id, set));
        }
    }
}

/// Other systems neither show a thread's clock to us nor let us pin it.
#[cfg(not(target_os = "linux"))]
mod portable {
    use libc::pid_t;

    pub(crate) enum CpuClocks {}

    impl CpuClocks {
        pub(crate) fn read(_: pid_t) -> Option<Self> {
            None
        }

        pub(crate) fn usage_since(&self) -> Option<super::Usage> {
            match *self {}
        }
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Cpu;

    impl Cpu {
        pub(crate) fn here() -> Self {
            Self
        }

        pub(crate) fn number(self) -> Option<usize> {
            None
        }

        pub(crate) fn confine(self, _: &mut std::process::Command) {}
    }

    pub(crate) struct Pin;

    impl Pin {
        pub(crate) fn to_one_cpu(_: [pid_t; 2]) -> Self {
            Self
        }
    }
}

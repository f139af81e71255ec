//! Asks the kernel to treat both sides alike, and to disturb them little.
//! Everything here is a best effort: a refusal costs precision, not correctness.

use std::cell::Cell;

use libc::pid_t;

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
    // SAFETY: `setpriority` takes only numbers.
    let raised = unsafe { libc::setpriority(libc::PRIO_PGRP, group as libc::id_t, NICENESS) == 0 };
    // A command that has ended already says nothing about what is allowed.
    let is_gone = || std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH);
    if raised {
        // Linux may share CPUs between sessions first, and by niceness only
        // within one. Where it does not, the file is absent.
        let _ = std::fs::write(format!("/proc/{group}/autogroup"), NICENESS.to_string());
    }
    raised || is_gone()
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::Instant;
    use std::{fs, mem};

    use libc::{cpu_set_t, pid_t};

    use super::Usage;

    /// Other threads may use one part in this many of the main thread's time,
    /// as an idle pool or an allocator's housekeeping does.
    const SERIAL_RATIO: u64 = 100;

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
        main_nanos: u64,
        queued_nanos: u64,
        all_nanos: u64,
        /// The page faults of its finished children: any child at all has some.
        child_faults: u64,
    }

    impl CpuClocks {
        pub(crate) fn read(process: pid_t) -> Option<Self> {
            let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
            // `cminflt`, counted from after the name, which may hold spaces.
            let child_faults = stat.rsplit_once(") ")?.1.split(' ').nth(8)?.parse().ok()?;
            // The two clocks agree only if the main thread's did not move between.
            (0..3).find_map(|_| {
                let ([main_nanos, queued_nanos], all_nanos) =
                    (main_thread(process)?, all_nanos(process)?);
                (main_nanos == main_thread(process)?[0]).then_some(Self {
                    process,
                    at: Instant::now(),
                    main_nanos,
                    queued_nanos,
                    all_nanos,
                    child_faults,
                })
            })
        }

        pub(crate) fn usage_since(&self) -> Option<Usage> {
            let now = Self::read(self.process)?;
            let main = now.main_nanos.saturating_sub(self.main_nanos);
            let others = now.all_nanos.saturating_sub(self.all_nanos + main);
            let queued = now.queued_nanos.saturating_sub(self.queued_nanos) as f64;
            // The kernel's counts lag by up to a tick, so they can exceed a short stretch.
            let wall = ((now.at - self.at).as_nanos() as f64).max(main as f64 + queued + 1.0);
            Some(Usage {
                serial: others <= main / SERIAL_RATIO && now.child_faults == self.child_faults,
                queued: queued / wall,
                blocked: 1.0 - (main as f64 + queued) / wall,
            })
        }
    }

    /// Its nanoseconds on a CPU, and waiting for one.
    fn main_thread(process: pid_t) -> Option<[u64; 2]> {
        let stat = fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
        let mut fields = stat.split(' ').map(|field| field.parse().ok());
        Some([fields.next()??, fields.next()??])
    }

    fn all_nanos(process: pid_t) -> Option<u64> {
        // SAFETY: all zeroes is a valid `timespec`, and both calls write only
        // through the references that they are given.
        unsafe {
            let (mut clock, mut time) = (0, mem::zeroed::<libc::timespec>());
            (libc::clock_getcpuclockid(process, &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0)
                .then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
        }
    }

    /// One CPU, as the set that holds it alone. The set is empty if it could not be told.
    #[derive(Clone, Copy)]
    pub(crate) struct Cpu(cpu_set_t);

    impl Cpu {
        /// The kernel woke us on it, so it is as free as any.
        pub(crate) fn here() -> Self {
            // SAFETY: all zeroes is an empty set, and `cpu` is checked to fit one.
            unsafe {
                let (cpu, mut only) = (libc::sched_getcpu() as usize, mem::zeroed());
                if cpu < libc::CPU_SETSIZE as usize {
                    libc::CPU_SET(cpu, &mut only);
                }
                Self(only)
            }
        }

        pub(crate) fn confine(self, command: &mut Command) {
            // SAFETY: the closure makes one async-signal-safe system call.
            unsafe {
                command.pre_exec(move || {
                    set_affinity(0, &self.0);
                    Ok(())
                })
            };
        }
    }

    /// Holds two main threads on one CPU, until dropped. Left free, each would
    /// settle on its own CPU, and one of those may be the busier.
    pub(crate) struct Pin(Vec<(pid_t, cpu_set_t)>);

    impl Pin {
        pub(crate) fn to_one_cpu(processes: [pid_t; 2]) -> Self {
            let (saved, cpu) =
                (Vec::from_iter(processes.into_iter().filter_map(affinity)), Cpu::here());
            saved.iter().for_each(|&(id, _)| set_affinity(id, &cpu.0));
            Self(saved)
        }
    }

    impl Drop for Pin {
        fn drop(&mut self) {
            self.0.iter().for_each(|(id, set)| set_affinity(*id, set));
        }
    }

    fn affinity(thread: pid_t) -> Option<(pid_t, cpu_set_t)> {
        // SAFETY: all zeroes is an empty set, and the size given is the set's own.
        unsafe {
            let mut set = mem::zeroed();
            (libc::sched_getaffinity(thread, size_of::<cpu_set_t>(), &mut set) == 0)
                .then_some((thread, set))
        }
    }

    fn set_affinity(thread: pid_t, set: &cpu_set_t) {
        // SAFETY: the size given is the set's own, and the set is only read.
        unsafe { libc::sched_setaffinity(thread, size_of::<cpu_set_t>(), set) };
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

        pub(crate) fn confine(self, _: &mut std::process::Command) {}
    }

    pub(crate) struct Pin;

    impl Pin {
        pub(crate) fn to_one_cpu(_: [pid_t; 2]) -> Self {
            Self
        }
    }
}

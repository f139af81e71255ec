//! Asks the kernel to treat both sides alike, and to disturb them little.
//! Everything here is a best effort: a refusal costs precision, not correctness.

use libc::pid_t;

#[cfg(target_os = "linux")]
pub(super) use self::linux::{CpuClocks, Pin};
#[cfg(not(target_os = "linux"))]
pub(super) use self::portable::{CpuClocks, Pin};

/// Outweighs an ordinary process 87 to 1, yet is no real-time class, so a
/// benchmark that spins for ever cannot lock the machine up.
const NICENESS: libc::c_int = -20;

/// Puts a process group ahead of ordinary work. False if that is not allowed.
pub(super) fn raise_priority(group: pid_t) -> bool {
    // SAFETY: `setpriority` takes only numbers.
    let raised = unsafe { libc::setpriority(libc::PRIO_PGRP, group as libc::id_t, NICENESS) == 0 };
    if raised {
        // Linux may share CPUs between sessions first, and by niceness only
        // within one. Where it does not, the file is absent.
        let _ = std::fs::write(format!("/proc/{group}/autogroup"), NICENESS.to_string());
    }
    raised
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, mem};

    use libc::{cpu_set_t, pid_t};

    /// Other threads may use one part in this many of the main thread's time,
    /// as an idle pool or an allocator's housekeeping does.
    const SERIAL_RATIO: u64 = 100;

    /// How much CPU a process has used so far, and on which threads.
    pub(crate) struct CpuClocks {
        process: pid_t,
        main_nanos: u64,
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
                let (main_nanos, all_nanos) = (main_nanos(process)?, all_nanos(process)?);
                (main_nanos == self::main_nanos(process)?).then_some(Self {
                    process,
                    main_nanos,
                    all_nanos,
                    child_faults,
                })
            })
        }

        /// Whether the main thread has done all the work since this reading.
        pub(crate) fn stayed_serial(&self) -> bool {
            Self::read(self.process).is_some_and(|now| {
                let main = now.main_nanos.saturating_sub(self.main_nanos);
                let others = now.all_nanos.saturating_sub(self.all_nanos + main);
                others <= main / SERIAL_RATIO && now.child_faults == self.child_faults
            })
        }
    }

    fn main_nanos(process: pid_t) -> Option<u64> {
        let stat = fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
        stat.split(' ').next()?.parse().ok()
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

    /// Holds two main threads on one CPU, until dropped. Left free, each would
    /// settle on its own CPU, and one of those may be the busier.
    pub(crate) struct Pin(Vec<(pid_t, cpu_set_t)>);

    impl Pin {
        pub(crate) fn to_one_cpu(processes: [pid_t; 2]) -> Self {
            let saved: Vec<_> = processes.into_iter().filter_map(affinity).collect();
            // SAFETY: all zeroes is an empty set, and `cpu` is checked to fit one.
            unsafe {
                // The kernel woke us here, so it is as free as any.
                let cpu = libc::sched_getcpu() as usize;
                if cpu >= libc::CPU_SETSIZE as usize
                    || saved.iter().any(|(_, set)| !libc::CPU_ISSET(cpu, set))
                {
                    return Self(Vec::new());
                }
                let mut only = mem::zeroed();
                libc::CPU_SET(cpu, &mut only);
                saved.iter().for_each(|&(id, _)| set_affinity(id, &only));
            }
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

        pub(crate) fn stayed_serial(&self) -> bool {
            match *self {}
        }
    }

    pub(crate) struct Pin;

    impl Pin {
        pub(crate) fn to_one_cpu(_: [pid_t; 2]) -> Self {
            Self
        }
    }
}

//! Two processes at once on one CPU, so that the kernel alternates them every few milliseconds.
//!
//! ```text
//! A       # # # # # #
//! B        # # # # # # # # #
//! filler              # # #
//! ```
//!
//! Left alone, the slower side would run its last stretch at twice the speed, which hides half of
//! the difference. So a spinning filler takes the place of whichever side ends first.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use benchgate_system::process::ProcessGroup;
use rustix::process::Signal;

use crate::cpu::Cpu;
use crate::sampler::{Context, Fault};

pub(crate) struct SharedCpu {
    cpu: Cpu,
    filler: ProcessGroup,
}

impl SharedCpu {
    pub(crate) fn claim(context: Context<'_>) -> Result<Self, Fault> {
        let cpu = Cpu::here();
        let mut spin = Command::new("/bin/sh");
        spin.args(["-c", "while :; do :; done"]).stdout(Stdio::null()).stderr(Stdio::null());
        cpu.confine(&mut spin);
        let filler = ProcessGroup::spawn(&mut spin)?;
        filler.signal(Signal::STOP);
        context.priority.apply(filler.id());
        Ok(Self { cpu, filler })
    }

    /// Makes a command start on this CPU.
    pub(crate) fn confine(&self, command: &mut Command) {
        self.cpu.confine(command);
    }

    /// Waits for both sides at once.
    pub(crate) fn wait_for_both<P: Send, T: Send>(
        &self,
        [a, b]: &mut [P; 2],
        wait: impl Fn(&mut P) -> Result<T, Fault> + Sync,
    ) -> Result<[T; 2], Fault> {
        let one_has_ended = AtomicBool::new(false);
        let wait = |process| {
            let result = wait(process);
            if !one_has_ended.swap(true, Ordering::Relaxed) {
                self.filler.signal(Signal::CONT);
            }
            result
        };
        let (a, b) = std::thread::scope(|scope| {
            let [a, b] = [a, b].map(|process| scope.spawn(|| wait(process)));
            let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            (join(a), join(b))
        });
        self.filler.signal(Signal::STOP);
        // A gate may forgive A's fault, so that must not hide B's.
        let b = b?;
        Ok([a?, b])
    }
}

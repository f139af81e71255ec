//! Turns Ctrl-C and its kin into an error, so that unwinding the stack stops
//! every child process and removes every temporary file.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// How often a wait looks up: prompt to a person, and too rare to disturb a timing.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The user asked to stop.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("interrupted; every process was stopped, and your files are untouched")]
pub struct Interrupted {
    pub(crate) signal: u8,
}

/// From now on, a signal makes [`check`] fail instead of ending the process.
pub fn watch() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        // `nohup` ignores the hang-up so that a long run outlives its terminal.
        if signal != SIGHUP || !is_ignored(signal) {
            signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
        }
    }
    Ok(())
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and a null action only queries.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Fails once the user has asked to stop.
pub fn check() -> Result<(), Interrupted> {
    match SIGNAL.load(Ordering::Relaxed) as u8 {
        0 => Ok(()),
        signal => Err(Interrupted { signal }),
    }
}

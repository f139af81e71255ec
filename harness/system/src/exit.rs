//! Exit codes, and how an error or a comparison maps to one.

use std::process::ExitCode;

use benchgate_stats::{Comparison, Verdict};

use crate::interrupt::{self, Interrupted};
use crate::say;

/// The user's request cannot be carried out as given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// No regression.
    Pass,
    /// A regression, or its cause, was found.
    Regression,
    /// Bad usage or input.
    BadInput,
    /// A failed build, a crash or a wrong answer.
    CouldNotMeasure,
    /// No clear verdict, under `--strict`.
    Inconclusive,
    /// Stopped by this signal.
    Signal(u8),
}

impl Exit {
    /// The code that a comparison earns.
    pub fn of_comparison(comparison: &Comparison, strict: bool) -> Self {
        let broken = comparison.has(Verdict::WrongAnswer) || comparison.has(Verdict::Failed);
        if broken || !comparison.compared_anything() {
            Self::CouldNotMeasure
        } else if comparison.has(Verdict::Regressed) {
            Self::Regression
        } else if strict && comparison.has(Verdict::Inconclusive) {
            Self::Inconclusive
        } else {
            Self::Pass
        }
    }

    /// Prints the error, and gives its code.
    pub fn reporting(error: &anyhow::Error) -> Self {
        // Whatever else went wrong after a signal is most likely its effect.
        if let Err(interrupted @ Interrupted { signal }) = interrupt::check() {
            say!("error: {interrupted}");
            return Self::Signal(signal);
        }
        say!("error: {error:#}");
        if error.is::<BadInput>() { Self::BadInput } else { Self::CouldNotMeasure }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Pass => 0,
            Exit::Regression => 1,
            Exit::BadInput => 2,
            Exit::CouldNotMeasure => 3,
            Exit::Inconclusive => 4,
            // As a shell reports a death by that signal.
            Exit::Signal(signal) => 128 + signal,
        })
    }
}

//! Exit codes, and how an error or a decision maps to one.

use std::process::ExitCode;

use benchgate_stats::decision::Outcome;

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
    /// A slowdown could not be ruled out.
    Inconclusive,
    /// Stopped by this signal.
    Signal(u8),
}

impl Exit {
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

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Inconclusive => Self::Inconclusive,
            Outcome::Regression => Self::Regression,
            Outcome::Failure => Self::CouldNotMeasure,
        }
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

//! Finds the cause of a slowdown by measuring: among commits, dependencies or settings.

pub(crate) mod bisect;
pub(crate) mod blame;
mod change;
mod checkpoint;
mod midpoint;
mod versions;

use anyhow::Result;
use benchgate_build::Build;
use benchgate_stats::decision::{self, Decided, Policy};
use benchgate_stats::{Comparison, Verdict};
use benchgate_system::{Exit, interrupt, say};
use serde::Serialize;

pub(crate) use self::change::{Change, Direction};
use crate::project::{self, Runner};
use crate::variant;

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Found,
    /// The cause is one of several that cannot be built apart.
    Range,
    /// The ends do not differ.
    None,
    Inconclusive,
}

impl Outcome {
    pub(crate) fn exit(self, strict: bool) -> Exit {
        match self {
            Self::Found | Self::Range => Exit::Regression,
            Self::Inconclusive if strict => Exit::Inconclusive,
            Self::None | Self::Inconclusive => Exit::Pass,
        }
    }
}

/// What has changed from GOOD to BAD or, if nothing has, how the search ends.
fn compare_ends(
    runner: &Runner<'_>,
    good: &Build,
    bad: &Build,
    direction: Direction,
) -> Result<(Comparison, Result<Vec<Change>, Outcome>)> {
    runner.require_benchmarks([good, bad])?;
    say!("Checking that the ends differ");
    let comparison = variant::compare(good, bad, &runner.settings)?;
    let changes = Change::all_in(&comparison, direction);
    if !changes.is_empty() {
        return Ok((comparison, Ok(changes)));
    }
    let result = Decided::new(comparison.clone(), Policy::default());
    if result.decision.outcome == decision::Outcome::Failure {
        say!("{}", benchgate_reports::table(&result));
        project::explain_if_empty(&comparison, &runner.settings);
        anyhow::bail!("the two ends could not be compared");
    }
    let outcome =
        if comparison.has(Verdict::Inconclusive) { Outcome::Inconclusive } else { Outcome::None };
    Ok((comparison, Err(outcome)))
}

/// None, with a message, if it does not build. A search steps over that.
fn if_it_builds(built: Result<Build>) -> Result<Option<Build>> {
    interrupt::check()?;
    Ok(built.inspect_err(|error| say!("Stepping over this: {error:#}")).ok())
}

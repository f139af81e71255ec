//! hyperfine's `--export-json`: seconds for each process.

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use serde::Deserialize;

use crate::json::{self, Number, floats, measured};
use crate::readings::{Readings, give_or_take, several};
use crate::{Flaw, Results};

#[derive(Deserialize)]
struct File {
    results: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    command: String,
    times: Option<Vec<Number>>,
    /// Null for a process that a signal ended.
    exit_codes: Option<Vec<Option<i64>>>,
    median: Option<Number>,
    mean: Option<Number>,
    stddev: Option<Number>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let mut readings = Readings::default();
    for row in json::parse::<File>(text)?.results {
        let failure = row.exit_codes.iter().flatten().find(|&&code| code != Some(0));
        let evidence = match (failure, row.times.filter(|times| !times.is_empty())) {
            (Some(Some(code)), _) => Some(Evidence::Failed(format!("a run exited with {code}"))),
            (Some(None), _) => Some(Evidence::Failed("a signal ended a run".into())),
            (None, Some(times)) => several(floats(&times), Evidence::Samples),
            (None, None) => {
                measured(row.median.or(row.mean)).map(|v| give_or_take(v, measured(row.stddev)))
            }
        };
        let problem = || Flaw::about(text, &row.command, "needs numbers in `times` or `mean`");
        readings.add(&row.command, Metric::Time, evidence.ok_or_else(problem)?);
    }
    Ok(Results { tool: "hyperfine", readings: readings.finish(), ..Results::default() })
}

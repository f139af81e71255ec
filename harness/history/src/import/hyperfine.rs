//! hyperfine's `--export-json`: seconds for each process.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use benchgate_stats::Metric;
use benchgate_stats::imported::Evidence;
use serde::Deserialize;

use crate::import::json::{self, Number, floats, measured};
use crate::import::readings::{Readings, give_or_take, several};
use crate::import::{Flaw, Results};

#[derive(Deserialize)]
struct File {
    results: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    command: String,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    times: Option<Vec<Number>>,
    /// Null for a process that a signal ended.
    exit_codes: Option<Vec<Option<i64>>>,
    median: Option<Number>,
    mean: Option<Number>,
    stddev: Option<Number>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let mut readings = Readings::default();
    let rows = json::parse::<File>(text)?.results;
    let names = names_of(&rows);
    for (row, name) in rows.into_iter().zip(names) {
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
        readings.add(&name, Metric::Time, evidence.ok_or_else(problem)?);
    }
    Ok(Results { tool: "hyperfine", readings: readings.finish(), ..Results::default() })
}

/// A parameter may be used only in `--prepare`. Where that is all that tells two rows apart, their
/// names show it.
fn names_of(rows: &[Command]) -> Vec<String> {
    let mut variants = HashMap::<_, BTreeSet<_>>::new();
    for row in rows {
        variants.entry(&row.command).or_default().insert(&row.parameters);
    }
    let name = |row: &Command| {
        let values = Vec::from_iter(row.parameters.iter().map(|(key, it)| format!("{key}={it}")));
        match variants[&row.command].len() > 1 && !values.is_empty() {
            true => format!("{} ({})", row.command, values.join(", ")),
            false => row.command.clone(),
        }
    };
    rows.iter().map(name).collect()
}

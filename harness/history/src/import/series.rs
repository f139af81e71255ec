//! Series from JSON lines of `{"name", "values"}`.

use std::collections::{BTreeSet, HashMap};

use benchgate_stats::Metric;
use benchgate_stats::timeline::{CommitLine, Environment, Point, Series};
use serde::Deserialize;
use serde_json::Value;

/// A line that is no series.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadLine {
    line: usize,
    problem: String,
}

#[derive(Deserialize)]
#[serde(expecting = r#"an object such as {"name": "parse", "values": [1.0, 1.1]}"#)]
struct Line {
    name: String,
    /// Null where there is no measurement.
    values: Vec<Option<f64>>,
    revisions: Option<Vec<Value>>,
    lower_is_better: Option<bool>,
}

/// Where a line's series went.
#[derive(Debug)]
pub struct Origin {
    /// Its place among the environments.
    pub environment: usize,
    /// Its place in that environment.
    pub series: usize,
    /// The place in the line of each of the series' values, which leave out the nulls.
    pub places: Vec<usize>,
}

/// Lines with `revisions` make the first environment together, and each other line an environment of its own.
pub fn read_lines(
    bytes: &[u8],
    wanted: impl Fn(&str) -> bool,
) -> Result<(Vec<Environment>, Vec<Origin>), BadLine> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut lines = Vec::new();
    for (text, line) in text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
        lines.push(parse(text).map_err(|problem| BadLine { line, problem }).map(|l| (line, l))?);
    }
    lines.retain(|(_, line)| wanted(&line.name));
    let revisions = order(&lines)?;
    let point_of: HashMap<_, _> = revisions.iter().zip(0..).collect();
    let point = |id: &String| {
        let commit = CommitLine { id: id.clone(), summary: String::new() };
        Point { commits: vec![commit.clone()], commit: Some(commit), ..Point::default() }
    };
    let mut environments = vec![Environment {
        points: revisions.iter().map(point).collect(),
        ..Environment::default()
    }];
    let mut origins = Vec::new();
    for (_, line) in lines {
        let metric = Metric::new("value", "", line.lower_is_better == Some(false));
        let mut series = Series::new(line.name, metric);
        let mut places = Vec::new();
        for (place, value) in line.values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let aligned = line.revisions.as_ref().map(|all| point_of[&label(&all[place])]);
            series.points.push(aligned.unwrap_or(place as u32));
            series.values.push(value);
            places.push(place);
        }
        if line.revisions.is_none() {
            environments.push(Environment {
                points: vec![Point::default(); line.values.len()],
                ..Environment::default()
            });
        }
        let environment = if line.revisions.is_some() { 0 } else { environments.len() - 1 };
        origins.push(Origin {
            environment,
            series: environments[environment].series.len(),
            places,
        });
        environments[environment].series.push(series);
    }
    Ok((environments, origins))
}

fn parse(text: &str) -> Result<Line, String> {
    let line: Line = serde_json::from_str(text)
        .map_err(|error| error.to_string().replace(" at line 1 column ", " at column "))?;
    if let Some(value) = line.values.iter().flatten().find(|&&value| value < 0.0) {
        return Err(format!("{value} is negative, and changes are ratios; use null for a gap"));
    }
    match &line.revisions {
        Some(revisions) if revisions.len() != line.values.len() => {
            Err(format!("{} values have {} revisions", line.values.len(), revisions.len()))
        }
        _ => Ok(line),
    }
}

fn label(revision: &Value) -> String {
    revision.as_str().map_or_else(|| revision.to_string(), String::from)
}

/// All revisions, in an order that agrees with every line's.
fn order(lines: &[(usize, Line)]) -> Result<Vec<String>, BadLine> {
    #[derive(Default)]
    struct Revision {
        label: String,
        /// Decides among revisions that no line orders.
        number: Option<i64>,
        line: usize,
        later: BTreeSet<usize>,
        earlier: usize,
    }
    let (mut all, mut known) = (Vec::<Revision>::new(), HashMap::new());
    for &(line, Line { ref revisions, .. }) in lines {
        let mut previous = None::<usize>;
        for revision in revisions.iter().flatten() {
            let this = *known.entry(label(revision)).or_insert_with_key(|label| {
                let (label, number) = (label.clone(), revision.as_i64());
                all.push(Revision { label, number, ..Revision::default() });
                all.len() - 1
            });
            if previous.replace(this).is_some_and(|previous| all[previous].later.insert(this)) {
                all[this].earlier += 1;
                all[this].line = line;
            }
        }
    }
    let first = (0..all.len()).filter(|&index| all[index].earlier == 0);
    let mut ready: BTreeSet<_> = first.map(|index| (all[index].number, index)).collect();
    let mut ordered = Vec::new();
    while let Some((_, next)) = ready.pop_first() {
        ordered.push(all[next].label.clone());
        for later in std::mem::take(&mut all[next].later) {
            all[later].earlier -= 1;
            if all[later].earlier == 0 {
                ready.insert((all[later].number, later));
            }
        }
    }
    match all.iter().find(|revision| revision.earlier > 0) {
        Some(Revision { label, line, .. }) => {
            let problem = format!(
                "revision {label} is repeated, or in another order than on an earlier line"
            );
            Err(BadLine { line: *line, problem })
        }
        None => Ok(ordered),
    }
}

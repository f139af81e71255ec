//! Reads saved results back, and decides them again as one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use benchgate_build::Repository;
use benchgate_stats::decision::{Decided, Gate};
use benchgate_stats::{Comparison, FORMAT_VERSION, Metric, Row};
use benchgate_system::BadInput;
use serde::Deserialize;

use super::Flags;
use crate::accepted;
use crate::units::Day;

/// Far above the result of a suite of 10,000 benchmarks.
const LARGEST_FILE: u64 = 1 << 30;

/// What every output of `--json` has, even that of an error.
#[derive(Deserialize)]
struct Envelope {
    format: u32,
    error: Option<String>,
}

/// Where `repository` has the base, the acceptances are those of its work tree.
pub(crate) fn decide_again(
    paths: &[PathBuf],
    flags: &Flags,
    repository: Option<&Repository>,
) -> Result<Decided> {
    let parts = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    require_one_whole(paths, &parts)?;
    let mut parts = parts.into_iter();
    let Some(Decided { mut comparison, mut policy, .. }) = parts.next() else {
        bail!(BadInput("--merge needs a file".into()));
    };
    let gate = policy.gate.get_or_insert_default();
    gate.expected.extend(whole_suite(&mut comparison));
    for mut part in parts {
        gate.expected.extend(whole_suite(&mut part.comparison));
        policy.strict |= part.policy.strict;
        add_terms(gate, part.policy.gate.unwrap_or_default());
        add_rows(&mut comparison.results, part.comparison.results);
        comparison.date = comparison.date.max(part.comparison.date);
        comparison.profiles.extend(part.comparison.profiles);
    }

    gate.today = Day::today().0;
    if let Some(ceiling) = flags.ceiling {
        gate.limits.iter_mut().for_each(|limits| limits.ceiling = ceiling.0);
    }
    let base = repository.zip(comparison.a.commit.as_deref());
    if let Some((repository, Ok(base))) = base.map(|(git, commit)| (git, git.resolve(commit))) {
        let (mut notes, is_release) = (Vec::new(), gate.is_release);
        gate.accepted = accepted::in_force(repository, Some(&base), is_release, &mut notes)?;
        let head = repository.resolve("HEAD")?.subject.commit;
        if let Some(measured) = comparison.b.commit.as_ref().filter(|_| comparison.b.commit != head)
        {
            notes.push(format!("These results are of {measured:.10}, which is not HEAD."));
        }
        add_terms(gate, Gate { notes, ..Gate::default() });
    }
    policy.strict |= flags.options.strict;
    policy.may_compare_nothing = false;
    Ok(Decided::new(comparison, policy))
}

fn read(path: &Path) -> Result<Decided> {
    let parse = || -> Result<Decided> {
        anyhow::ensure!(path.metadata()?.len() <= LARGEST_FILE, "it is larger than 1 GiB");
        let text = fs::read_to_string(path)?;
        let Envelope { format, error } = serde_json::from_str(&text)?;
        if let Some(error) = error {
            bail!("its gate did not finish: {error}");
        }
        anyhow::ensure!(format <= FORMAT_VERSION, "a newer Benchgate wrote it, in format {format}");
        let decided: Decided = serde_json::from_str(&text)?;
        anyhow::ensure!(decided.policy.gate.is_some(), "`benchgate gate` did not write it");
        Ok(decided)
    };
    parse().map_err(|error| BadInput(format!("cannot use {}: {error}", path.display())).into())
}

/// Fails unless these are all the shards of one comparison, each once.
fn require_one_whole(paths: &[PathBuf], parts: &[Decided]) -> Result<()> {
    let place = |part: &Decided| part.comparison.shard.as_ref().map_or((1, 1), |it| it.place());
    let identity = |part: &Decided| {
        let Comparison { a, b, .. } = &part.comparison;
        let edits = part.policy.gate.as_ref().and_then(|gate| gate.edits.clone());
        (a.commit.clone(), b.commit.clone(), edits, place(part).1)
    };
    for (at, part) in parts.iter().enumerate() {
        let (path, (number, count)) = (paths[at].display(), place(part));
        if identity(part) != identity(&parts[0]) {
            let first = paths[0].display();
            bail!(BadInput(format!("{path} is of other commits, edits or shards than {first}")));
        }
        if parts[..at].iter().any(|earlier| place(earlier).0 == number) {
            bail!(BadInput(format!("{path} gives shard {number}/{count} a second time")));
        }
    }
    let count = parts.first().map_or(0, |part| place(part).1);
    match (1..=count).find(|&number| parts.iter().all(|part| place(part).0 != number)) {
        Some(number) => bail!(BadInput(format!("shard {number}/{count} is missing"))),
        None => Ok(()),
    }
}

fn whole_suite(comparison: &mut Comparison) -> impl Iterator<Item = (String, Metric)> + use<> {
    let names = comparison.shard.take().into_iter().flat_map(|shard| shard.suite);
    names.map(|name| (name, Metric::Time))
}

fn add_terms(gate: &mut Gate, other: Gate) {
    gate.expected.extend(other.expected);
    gate.limits.extend(other.limits);
    for note in other.notes {
        if !gate.notes.contains(&note) {
            gate.notes.push(note);
        }
    }
}

/// Every shard lists the bench targets that cannot be measured.
fn add_rows(rows: &mut Vec<Row>, more: Vec<Row>) {
    let key = |row: &Row| (row.name.clone(), row.verdict, row.side);
    let known = Vec::from_iter(rows.iter().filter(|row| row.estimate.is_none()).map(key));
    rows.extend(
        more.into_iter().filter(|row| row.estimate.is_some() || !known.contains(&key(row))),
    );
}

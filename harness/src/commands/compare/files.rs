//! Two result files of other tools against each other.

use std::path::Path;

use anyhow::Result;
use benchgate_history::import::Results;
use benchgate_stats::judge::unpaired;
use benchgate_stats::{Comparison, Subject};
use benchgate_system::{BadInput, say};

use super::Args;
use crate::commands::import;

pub(super) fn compare([old, new]: [&Path; 2], args: &Args) -> Result<Comparison> {
    let ((a, old), (b, new)) = (side(old, args)?, side(new, args)?);
    if let (Some(was), Some(is)) = (&old.machine, &new.machine)
        && benchgate_history::machine_class(was) != benchgate_history::machine_class(is)
    {
        say!("warning: the files come from different kinds of machine");
    }
    let threshold = args.threshold.map(|share| share.0);
    let rows = unpaired::compare(&old.readings, &new.readings, threshold);
    Ok(Comparison { machine: new.machine.unwrap_or_default(), ..Comparison::new(a, b, rows) })
}

fn side(path: &Path, args: &Args) -> Result<(Subject, Results)> {
    let label = path.display().to_string();
    let Ok([mut results]) = <[_; 1]>::try_from(import::read(path)?) else {
        return Err(BadInput(format!("{label} holds several result files; name one")).into());
    };
    results.readings.retain(|r| args.selects(&r.name));
    Ok((Subject { label, commit: results.commit.clone(), ..Subject::default() }, results))
}

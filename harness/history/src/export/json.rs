//! One object, with a run on each line.

use std::io::Write;

use serde::Serialize;

use super::failed;
use crate::run::json;
use crate::{History, Result, Run};

#[derive(Serialize)]
struct Named<'a> {
    id: &'a str,
    #[serde(flatten)]
    run: Run,
}

pub(super) fn write(history: &History, mut to: impl Write) -> Result<()> {
    let renames = json(&history.renames()?);
    write!(to, r#"{{"format":1,"renames":{renames},"runs":["#).map_err(failed)?;
    let mut separator = "";
    for id in &history.run_ids()? {
        if let Some(run) = history.run(id)? {
            write!(to, "{separator}\n{}", json(&Named { id, run })).map_err(failed)?;
            separator = ",";
        }
    }
    writeln!(to, "\n]}}").and_then(|()| to.flush()).map_err(failed)
}

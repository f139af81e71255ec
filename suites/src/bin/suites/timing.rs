//! Times a question, and keeps its answer.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use shardframe::{DataFrame, Scheduler, Settings, Table};

#[derive(serde::Serialize)]
pub struct Timing {
    pub question: &'static str,
    pub seconds: f64,
    rows: usize,
}

impl Timing {
    /// The answer goes to the folder `answers`, if there is one.
    pub fn of(
        question: &'static str,
        runs: NonZeroUsize,
        answers: Option<&Path>,
        run: impl Fn() -> shardframe::Result<Table>,
    ) -> Result<Self> {
        let (best, answer) = best_of(runs, run).context(question)?;
        if let Some(folder) = answers {
            let frame = DataFrame::from_batches(answer.schema(), answer.batches())?;
            let here = Settings::default().scheduler(Scheduler::default());
            frame.with_settings(here).to_parquet(folder.join(format!("{question}.parquet")))?;
        }
        Ok(Self { question, seconds: best.as_secs_f64(), rows: answer.num_rows() })
    }
}

/// The best time, and the last answer. Each earlier one is freed before the next run.
pub fn best_of<T, E>(
    runs: NonZeroUsize,
    run: impl Fn() -> Result<T, E>,
) -> Result<(Duration, T), E> {
    let timed = || {
        let start = Instant::now();
        run().map(|answer| (start.elapsed(), answer))
    };
    let mut best = Duration::MAX;
    for _ in 1..runs.get() {
        best = best.min(timed()?.0);
    }
    let (last, answer) = timed()?;
    Ok((best.min(last), answer))
}

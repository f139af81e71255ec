//! Times a question, and keeps its answer.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use shardframe::{DataFrame, Scheduler, Settings, Table, Trace};

/// How the questions of a suite are run.
#[derive(clap::Args)]
pub struct RunArgs {
    /// Keep within this many bytes of memory, and spill the rest [default: 3/4 of the machine's]
    #[arg(long, value_name = "BYTES")]
    memory_limit: Option<u64>,
    /// Cut the work as for a machine with this many cores
    #[arg(long, value_name = "CORES", conflicts_with = "cluster")]
    plan_for: Option<NonZeroUsize>,
    /// Write a trace of each question's best run to OUT/NAME.json
    #[arg(long, value_name = "OUT", conflicts_with = "cluster")]
    trace: Option<PathBuf>,
}

impl RunArgs {
    pub fn settings(&self) -> Settings {
        let settings =
            self.memory_limit.into_iter().fold(Settings::default(), Settings::memory_limit);
        self.plan_for.into_iter().fold(settings, Settings::plan_for_cores)
    }

    /// Plans and computes a question, so many times.
    pub fn time(
        &self,
        (question, runs, answers): (&'static str, NonZeroUsize, Option<&Path>),
        plan: impl Fn() -> shardframe::Result<DataFrame>,
    ) -> Result<Timing> {
        let traces = RefCell::new(Vec::new());
        let timing = Timing::of(question, runs, answers, || {
            let (start, trace) = (Instant::now(), self.trace.as_ref().map(|_| Trace::new()));
            let settings = trace.iter().cloned().fold(self.settings(), Settings::observe);
            let answer = plan()?.with_settings(settings).compute();
            traces.borrow_mut().extend(trace.map(|trace| (start.elapsed(), trace)));
            answer
        })?;
        let best = traces.take().into_iter().min_by_key(|(time, _)| *time);
        if let Some((folder, (_, trace))) = self.trace.as_ref().zip(best) {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            trace.save(folder.join(format!("{question}.json")))?;
        }
        Ok(timing)
    }
}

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

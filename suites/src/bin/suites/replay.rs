//! `suites replay`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use shardframe::Replay;

/// An operation with less of the critical path than this is not named.
const SHOWN_SHARE: f64 = 0.05;

#[derive(clap::Args)]
pub struct Args {
    /// Files that `--trace` or `Trace::save` wrote
    #[arg(required = true)]
    traces: Vec<PathBuf>,
    /// The number of cores to simulate
    #[arg(long, default_value = "32")]
    cores: NonZeroUsize,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let (mut out, cores, mut speed_ups) = (std::io::stdout(), self.cores, Vec::new());
        for file in &self.traces {
            let replay = Replay::load(file)?;
            let (alone, together) = (replay.time_on(NonZeroUsize::MIN), replay.time_on(cores));
            let speed_up = alone.div_duration_f64(together);
            speed_ups.push(speed_up);
            let [measured, alone, together] = [replay.measured(), alone, together].map(text);
            writeln!(out, "{}: measured {measured}", file.display())?;
            writeln!(out, "  simulated: {alone} on 1 core, {together} on {cores}, {speed_up:.1}x")?;

            let mut path = replay.critical_path();
            let whole: Duration = path.iter().map(|(_, time)| *time).sum();
            path.retain(|(_, time)| time.div_duration_f64(whole) >= SHOWN_SHARE);
            let steps =
                Vec::from_iter(path.iter().map(|(name, time)| format!("{name} {}", text(*time))));
            writeln!(out, "  critical path: {}, with {}", text(whole), steps.join(", "))?;
        }
        if speed_ups.len() > 1 {
            let mean =
                (speed_ups.iter().map(|it| it.ln()).sum::<f64>() / speed_ups.len() as f64).exp();
            let least = speed_ups.into_iter().fold(f64::INFINITY, f64::min);
            writeln!(
                out,
                "Simulated on {cores} cores: {mean:.1}x as a geometric mean, and at least {least:.1}x"
            )?;
        }
        Ok(())
    }
}

fn text(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

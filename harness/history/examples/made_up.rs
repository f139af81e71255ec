//! Writes a made-up history, to time `detect` and `report` on.
//!
//! `cargo run --release -p benchgate-history --example made_up -- FILE BENCHMARKS COMMITS`
//!
//! Each run has 2% of shared noise and each result 1% of its own. A benchmark steps
//! about once in 500 commits, and a dependency moves every 25.

use std::error::Error;

use benchgate_history::{Commit, History, Measurement, Outcome, Run};
use benchgate_stats::{Machine, Metric};

fn main() -> Result<(), Box<dyn Error>> {
    let [file, benchmarks, commits] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("give FILE BENCHMARKS COMMITS".into());
    };
    let mut history = History::open(file.as_ref())?;
    let rng = &mut fastrand::Rng::with_seed(1);
    let noise = |rng: &mut fastrand::Rng, size: f64| {
        (size * 2.0 * (rng.f64() + rng.f64() + rng.f64() - 1.5)).exp()
    };
    let mut levels: Vec<_> =
        (0..benchmarks.parse()?).map(|_: usize| 1e-3 + rng.f64() / 10.0).collect();
    let mut steps = 0;
    for number in 0..commits.parse()? {
        let id = (0..40).map(|_| rng.digit(16)).collect();
        let summary = format!("Change {number}");
        let commit = Commit { id, summary, committed_at: number, ..Commit::default() };
        let machine = Machine { cpu: "Made up".into(), ..Machine::default() };
        let mut run = Run::new("made_up", Some(commit), machine);
        run.dependencies.insert("hash".into(), [format!("1.{}.0", number / 25)].into());
        let shared = noise(rng, 0.02);
        for (index, level) in levels.iter_mut().enumerate() {
            if rng.u32(..500) == 0 {
                *level *= (1.05 + rng.f64() / 4.0).powi(if rng.bool() { 1 } else { -1 });
                steps += 1;
            }
            let typical = *level * shared * noise(rng, 0.01);
            run.results.push(Measurement {
                name: format!("group{}/case{}", index / 10, index % 10),
                metric: Metric::Time,
                workload: None,
                outcome: Outcome::Samples((0..10).map(|_| typical * noise(rng, 0.005)).collect()),
            });
        }
        history.add(&[run])?;
    }
    println!("{steps} steps");
    Ok(())
}

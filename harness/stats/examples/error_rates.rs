//! Counts the gate's mistakes on simulated suites. The tests run a small version of this.

#[path = "../tests/seeded/simulation.rs"]
mod simulation;

use benchgate_stats::decision::Outcome;
use fastrand::Rng;

use self::simulation::{MACHINES, gate};

const SUITES: usize = 2_000;
const SUITE: usize = 50;
const SLOWDOWNS: usize = 20_000;

fn main() {
    for noise in MACHINES {
        let mut rng = Rng::with_seed(1);
        let mut outcome = |ratio| gate(&mut rng, noise, ratio, SUITE);
        let unchanged = Vec::from_iter((0..SUITES * SUITE).map(|_| outcome(1.0)));
        let alarms = unchanged.chunks(SUITE).filter(|it| it.contains(&Outcome::Regression)).count();
        let in_doubt = unchanged.iter().filter(|&&it| it == Outcome::Inconclusive).count();
        let missed = (0..SLOWDOWNS).filter(|_| outcome(1.15) == Outcome::Pass).count();
        let caught = (0..SLOWDOWNS).filter(|_| outcome(1.05) == Outcome::Regression).count();

        println!("{noise:?}");
        for (what, count, of) in [
            ("unchanged suites with a regression", alarms, SUITES),
            ("unchanged benchmarks that exit 4", in_doubt, unchanged.len()),
            ("15% slowdowns that pass", missed, SLOWDOWNS),
            ("5% slowdowns called regressed", caught, SLOWDOWNS),
        ] {
            println!("  {what}: {count} of {of}");
        }
    }
}

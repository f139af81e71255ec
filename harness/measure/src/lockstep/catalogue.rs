//! Finds out which benchmarks both sides have, and where.

use std::collections::{HashMap, HashSet};

use benchgate_results::{Row, Verdict};

use super::worker::Worker;
use crate::sampler::{Fault, Plan};
use crate::{Program, Settings, Side};
use benchgate_system::interrupt::Interrupted;

/// Where a side keeps a benchmark.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub(super) program: usize,
    /// Its place in that program's list.
    pub(super) index: usize,
}

type Listing = Vec<(String, Address)>;

/// The plan, and the two addresses of each benchmark in it.
pub(super) fn list(
    programs: &[Vec<Program>; 2],
    settings: &Settings,
) -> Result<(Plan, Vec<[Address; 2]>), Interrupted> {
    let mut plan = Plan::default();
    let mut listings = [Listing::new(), Listing::new()];
    let mut broken = HashSet::new();
    for side in Side::BOTH {
        for (place, program) in programs[side as usize].iter().enumerate() {
            match names_in(side, program, settings) {
                Ok(names) => listings[side as usize].extend(addressed(place, names)),
                Err(Fault::Interrupted(interrupted)) => return Err(interrupted),
                Err(Fault::Failed(reason)) if broken.insert(&program.name) => {
                    let row = Row::unmeasured(&program.name, Verdict::Failed, reason);
                    plan.unmeasured.push(row);
                }
                Err(Fault::Failed(_)) => {}
            }
        }
    }
    qualify_clashes(&mut listings, programs);
    for (listing, programs) in listings.iter_mut().zip(programs) {
        // The failed row stands for all that its counterpart offers.
        listing.retain(|(name, at)| {
            settings.selects(name) && !broken.contains(&programs[at.program].name)
        });
    }

    let [old, new] = listings;
    let mut unmatched: HashMap<_, _> = old.iter().cloned().collect();
    let mut addresses = Vec::new();
    let missing = |name: &str, reason| Row::unmeasured(name, Verdict::Missing, reason);
    for (name, in_b) in new {
        if let Some(in_a) = unmatched.remove(&name) {
            plan.benchmarks.push(name);
            addresses.push([in_a, in_b]);
        } else {
            plan.unmeasured.push(missing(&name, "only B has it"));
        }
    }
    let removed = old.iter().filter(|(name, _)| unmatched.contains_key(name));
    (plan.unmeasured).extend(removed.map(|(name, _)| missing(name, "only A has it")));
    Ok((plan, addresses))
}

fn names_in(side: Side, program: &Program, settings: &Settings) -> Result<Vec<String>, Fault> {
    let worker = Worker::start(side, program, settings.timeout)?;
    let names = worker.benchmarks().to_vec();
    Worker::dismiss(vec![worker]);
    Ok(names)
}

fn addressed(program: usize, names: Vec<String>) -> impl Iterator<Item = (String, Address)> {
    (names.into_iter().enumerate()).map(move |(index, name)| (name, Address { program, index }))
}

/// A name that two programs of one side use gets its program's name in front,
/// on both sides, so that it still matches its counterpart.
fn qualify_clashes(listings: &mut [Listing; 2], programs: &[Vec<Program>; 2]) {
    let mut clashes = HashSet::new();
    for listing in listings.iter() {
        let mut seen = HashSet::new();
        let names = listing.iter().map(|(name, _)| name);
        clashes.extend(names.filter(|&name| !seen.insert(name)).cloned());
    }
    for (listing, programs) in listings.iter_mut().zip(programs) {
        for (name, at) in listing.iter_mut().filter(|(name, _)| clashes.contains(name)) {
            *name = format!("{}/{name}", programs[at.program].name);
        }
    }
}

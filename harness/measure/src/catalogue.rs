//! Finds out which benchmarks both sides have, and where.

use std::collections::{HashMap, HashSet};

use benchgate_stats::{Row, Verdict};
use benchgate_system::interrupt::Interrupted;

use crate::sampler::{Context, Fault, Side};
use crate::{Kind, Program, criterion, lockstep};

/// What a program says of one of its benchmarks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offer {
    pub(crate) name: String,
    /// The work that it declares for an iteration, in words.
    pub(crate) work: Option<String>,
    /// Why it cannot be measured, if it cannot.
    pub(crate) obstacle: Option<String>,
}

/// Where a side keeps a benchmark.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) program: usize,
    /// Its place in that program's list.
    pub(crate) index: usize,
    pub(crate) offer: Offer,
}

/// A benchmark that both sides have.
#[derive(Debug)]
pub(crate) struct Benchmark {
    /// Unique in the comparison.
    pub(crate) name: String,
    pub(crate) kind: Kind,
    addresses: [Address; 2],
}

impl Benchmark {
    pub(crate) fn at(&self, side: Side) -> &Address {
        &self.addresses[side as usize]
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) benchmarks: Vec<Benchmark>,
    /// Everything else, with the reason.
    pub(crate) unmeasured: Vec<Row>,
}

type Listing = Vec<(String, Address)>;

pub(crate) fn plan(context: Context<'_>) -> Result<Plan, Interrupted> {
    let mut plan = Plan::default();
    let mut listings = [Listing::new(), Listing::new()];
    let mut broken = HashSet::new();
    for side in Side::BOTH {
        for (place, program) in context.programs[side as usize].iter().enumerate() {
            match offers_of(side, program, context) {
                Ok(offers) => listings[side as usize].extend(addressed(place, offers)),
                Err(fault) => {
                    let row = fault.into_row(&program.name)?;
                    plan.unmeasured.extend(broken.insert(&program.name).then_some(row));
                }
            }
        }
    }
    qualify_clashes(&mut listings, context.programs);
    for (listing, programs) in listings.iter_mut().zip(context.programs) {
        // The failed row stands for all that its counterpart offers.
        listing.retain(|(name, at)| {
            context.settings.selects(name) && !broken.contains(&programs[at.program].name)
        });
    }

    let [old, new] = listings;
    let mut unmatched: HashMap<_, _> = old.iter().cloned().collect();
    let missing = |name: &str, reason| Row::unmeasured(name, Verdict::Missing, reason);
    for (name, in_b) in new {
        match unmatched.remove(&name) {
            Some(in_a) => plan.add(name, [in_a, in_b], context),
            None => plan.unmeasured.push(missing(&name, "only B has it")),
        }
    }
    let removed = old.iter().filter(|(name, _)| unmatched.contains_key(name));
    (plan.unmeasured).extend(removed.map(|(name, _)| missing(name, "only A has it")));
    Ok(plan)
}

impl Plan {
    fn add(&mut self, name: String, addresses: [Address; 2], context: Context<'_>) {
        let [kind, other] = [0, 1].map(|at| context.programs[at][addresses[at].program].kind);
        let [a, b] = addresses.each_ref().map(|address| &address.offer);
        let (verdict, reason) =
            match (a.obstacle.as_ref().or(b.obstacle.as_ref()), &a.work, &b.work) {
                (Some(obstacle), ..) => (Verdict::Skipped, obstacle.clone()),
                _ if kind != other => {
                    (Verdict::Skipped, format!("A uses {} and B {}", kind.noun(), other.noun()))
                }
                (_, Some(a), Some(b)) if a != b => {
                    (Verdict::WorkloadChanged, format!("A declares {a} and B {b}"))
                }
                _ => return self.benchmarks.push(Benchmark { name, kind, addresses }),
            };
        self.unmeasured.push(Row::unmeasured(&name, verdict, reason));
    }
}

fn offers_of(side: Side, program: &Program, context: Context<'_>) -> Result<Vec<Offer>, Fault> {
    let plain = |name| Offer { name, ..Offer::default() };
    match program.kind {
        Kind::Probe => Ok(lockstep::list(side, program, context)?.into_iter().map(plain).collect()),
        Kind::Criterion => criterion::list(side, program, context),
        Kind::Command => Ok(vec![plain(program.name.clone())]),
    }
}

fn addressed(program: usize, offers: Vec<Offer>) -> impl Iterator<Item = (String, Address)> {
    let offers = offers.into_iter().enumerate();
    offers.map(move |(index, offer)| (offer.name.clone(), Address { program, index, offer }))
}

/// A name that two programs of one side use gets its program's name in front,
/// on both sides, so that it still matches its counterpart.
fn qualify_clashes(listings: &mut [Listing; 2], programs: [&[Program]; 2]) {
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

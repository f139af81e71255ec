//! Finds out which benchmarks both sides have, and where.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use benchgate_stats::{Row, Sample, Shard, Side, Verdict, Work};
use benchgate_system::interrupt::Interrupted;
use benchgate_system::secrets;

use crate::lockstep::Worker;
use crate::sampler::{Context, Fault};
use crate::{Kind, Program, criterion};

/// Declared work that differs by less than this share is the same workload, as when the input is a
/// source file. If its time does not grow with it, judging by the unit errs by no more than this.
const SAME_WORK: f64 = 0.05;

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
    pub(crate) scaling: Option<Scaling>,
    addresses: [Address; 2],
}

/// Makes up for a small difference in declared work.
#[derive(Debug)]
pub(crate) struct Scaling {
    /// A's work over B's.
    factor: f64,
    pub(crate) note: String,
}

impl Benchmark {
    pub(crate) fn at(&self, side: Side) -> &Address {
        &self.addresses[side as usize]
    }

    /// What A declares that one call does. A command's work is its line.
    pub(crate) fn work(&self) -> Option<Work> {
        let declared = self.at(Side::A).offer.work.as_ref().filter(|_| self.kind != Kind::Command);
        parse_work(declared?)
    }

    /// A sample of time, with B's scaled to the work that A declares.
    pub(crate) fn per_unit(&self, time: Sample) -> Sample {
        let factor = self.scaling.as_ref().map_or(1.0, |scaling| scaling.factor);
        Sample { a: time.a, b: time.b * factor, ratio: time.ratio * factor }
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) benchmarks: Vec<Benchmark>,
    /// Everything else, with the reason.
    pub(crate) unmeasured: Vec<Row>,
    /// All of B's benchmarks that are selected, by name.
    pub(crate) in_b: HashMap<String, Address>,
    pub(crate) shard: Option<Shard>,
}

type Listing = Vec<(String, Address)>;

pub(crate) fn plan(context: Context<'_>) -> Result<Plan, Interrupted> {
    let mut plan = Plan::default();
    let mut listings = [Listing::new(), Listing::new()];
    // By program. B's failure takes the place of A's.
    let mut failures = BTreeMap::new();
    for side in Side::BOTH {
        for (place, program) in context.programs[side as usize].iter().enumerate() {
            match offers_of(side, program, context) {
                Ok(offers) => listings[side as usize].extend(addressed(place, offers)),
                Err(fault) => _ = failures.insert(&program.name, fault.into_row(&program.name)?),
            }
        }
    }
    qualify_clashes(&mut listings, context.programs);
    // A failed row stands for all that its counterpart offers, unless a gate would forgive it.
    let stands_for_all = |row: &Row| !(context.settings.is_gate() && row.side == Some(Side::A));
    for (listing, programs) in listings.iter_mut().zip(context.programs) {
        listing.retain(|(name, at)| {
            let failure = failures.get(&programs[at.program].name);
            context.settings.selects(name) && !failure.is_some_and(stands_for_all)
        });
    }
    plan.unmeasured.extend(failures.into_values());
    plan.shard = context.settings.shard.map(|place| keep_shard(&mut listings, place));

    let [old, new] = listings;
    let mut unmatched: HashMap<_, _> = old.iter().cloned().collect();
    plan.in_b = new.iter().cloned().collect();
    for (name, in_b) in new {
        match unmatched.remove(&name) {
            Some(in_a) => plan.add(name, [in_a, in_b], context),
            None => plan.unmeasured.push(lone(&name, Side::B, &in_b.offer)),
        }
    }
    let removed = old.iter().filter(|(name, _)| unmatched.contains_key(name));
    plan.unmeasured.extend(removed.map(|(name, in_a)| lone(name, Side::A, &in_a.offer)));
    Ok(plan)
}

/// Deals the benchmarks out in the order of their names, so that slow neighbours are parted.
fn keep_shard(listings: &mut [Listing; 2], (number, count): (usize, usize)) -> Shard {
    let names = BTreeSet::from_iter(listings.iter().flatten().map(|(name, _)| name.clone()));
    let suite = Vec::from_iter(names);
    for listing in listings {
        listing
            .retain(|(name, _)| suite.binary_search(name).is_ok_and(|at| at % count == number - 1));
    }
    Shard { number, count, suite }
}

/// The row of a benchmark that only one side has.
fn lone(name: &str, side: Side, offer: &Offer) -> Row {
    match &offer.obstacle {
        Some(obstacle) => Row::unmeasured(name, Verdict::Skipped, obstacle),
        None => {
            let reason = format!("only {side} has it");
            Row { side: Some(side), ..Row::unmeasured(name, Verdict::Missing, reason) }
        }
    }
}

impl Plan {
    fn add(&mut self, name: String, addresses: [Address; 2], context: Context<'_>) {
        let programs = [0, 1].map(|at| &context.programs[at][addresses[at].program]);
        let mut kinds = programs.map(|program| program.kind);
        let are_criterion =
            programs.iter().all(|it| it.fallback.unwrap_or(it.kind) == Kind::Criterion);
        if are_criterion
            && (kinds[0] != kinds[1] || context.settings.criterion_sampling(&name).is_some())
        {
            kinds = [Kind::Criterion; 2];
        }
        match comparability(&name, addresses.each_ref().map(|address| &address.offer), kinds) {
            Ok(scaling) => {
                self.benchmarks.push(Benchmark { name, kind: kinds[0], scaling, addresses });
            }
            Err(row) => self.unmeasured.push(*row),
        }
    }
}

/// How two offers of one name can be compared, or the row that says why they cannot.
fn comparability(
    name: &str,
    [a, b]: [&Offer; 2],
    [kind, other]: [Kind; 2],
) -> Result<Option<Scaling>, Box<Row>> {
    let skipped = |side, reason: &str| {
        Err(Box::new(Row { side, ..Row::unmeasured(name, Verdict::Skipped, reason) }))
    };
    match (&a.obstacle, &b.obstacle) {
        (Some(obstacle), Some(_)) => return skipped(None, obstacle),
        (Some(obstacle), None) => return skipped(Some(Side::A), obstacle),
        (None, Some(obstacle)) => return skipped(Some(Side::B), obstacle),
        (None, None) if kind != other => {
            let reason = format!("A uses {} and B {}", kind.noun(), other.noun());
            return skipped(Some(Side::B), &reason);
        }
        (None, None) => {}
    }
    let Some((a, b)) = a.work.as_ref().zip(b.work.as_ref()).filter(|(a, b)| a != b) else {
        return Ok(None);
    };
    let reason = match kind {
        Kind::Command => format!("A runs `{a}` and B `{b}`"),
        _ => format!("A declares {a} and B {b}"),
    };
    match work_ratio(a, b).filter(|_| kind != Kind::Command) {
        Some(factor) if factor.max(1.0 / factor) <= 1.0 + SAME_WORK => {
            Ok(Some(Scaling { factor, note: format!("by time a unit, since {reason}") }))
        }
        _ => {
            let row = Row::unmeasured(name, Verdict::WorkloadChanged, reason);
            Err(Box::new(Row { fingerprint: Some(secrets::mask(b)), ..row }))
        }
    }
}

/// From words such as `1024 bytes`.
fn parse_work(words: &str) -> Option<Work> {
    let (amount, unit) = words.split_once(' ')?;
    Some(Work { amount: amount.parse().ok()?, unit: unit.to_owned() })
}

/// Of two amounts in one unit.
fn work_ratio(a: &str, b: &str) -> Option<f64> {
    let (a, b) = (parse_work(a)?, parse_work(b)?);
    (a.unit == b.unit).then(|| a.amount / b.amount)
}

fn offers_of(side: Side, program: &Program, context: Context<'_>) -> Result<Vec<Offer>, Fault> {
    let list = || match program.kind {
        Kind::Probe | Kind::Hooked => Worker::start(side, program, context)?.list(),
        Kind::Criterion => criterion::list(side, program, context),
        Kind::Command => Ok(vec![Offer {
            name: program.name.clone(),
            work: program.workload.clone(),
            obstacle: None,
        }]),
    };
    match list() {
        // A gate forgives the base, so one stray crash must not excuse a whole program.
        Err(Fault::Crashed(Side::A, _)) if context.settings.is_gate() => list().or_else(|_| list()),
        listed => listed,
    }
}

fn addressed(program: usize, offers: Vec<Offer>) -> impl Iterator<Item = (String, Address)> {
    let offers = offers.into_iter().enumerate();
    offers
        .map(move |(index, offer)| (secrets::mask(&offer.name), Address { program, index, offer }))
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

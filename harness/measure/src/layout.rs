//! A build is one sample too. Where the linker happens to put a function can change its time by
//! more than the threshold, so each round gets executables that are linked in a new order.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context as _, Result};
use benchgate_probe::scatter;
use benchgate_stats::Side;
use benchgate_stats::judge::BuildLuck;

use crate::Kind;
use crate::catalogue::Benchmark;
use crate::sampler::Context;

/// The environment lies on top of the stack, so its length moves all that is below.
const STACK_PADDING: &str = "BENCHGATE_PADDING";
const PAGE: u32 = 4096;

/// Gives a round its seed, and links its programs anew.
///
/// Both sides get the same seed. Where they have the same functions they then get the same order,
/// whose luck cancels.
pub(crate) fn renew(round: &[&Benchmark], context: Context<'_>) -> Result<()> {
    let seed = fastrand::u32(1..i32::MAX as u32);
    context.seed.set(context.settings.shuffle.then_some(seed));
    let programs = round.iter().flat_map(|it| Side::BOTH.map(|side| context.program(side, it)));
    // Two sides may be one executable.
    for (path, program) in BTreeMap::from_iter(programs.map(|it| (&it.executable, it))) {
        if let Some(link) = &program.link {
            link.run(path, seed).with_context(|| format!("cannot link {} again", program.name))?;
        }
    }
    Ok(())
}

/// Makes a process put its heap and its stack where this round's seed says.
pub(crate) fn scatter(command: &mut Command, context: Context<'_>) {
    if let Some(seed) = context.seed.get() {
        command.env(scatter::VARIABLE, seed.to_string());
        command.env(STACK_PADDING, ".".repeat((seed % PAGE) as usize));
    }
}

/// The luck of a benchmark's two builds that new pairs do not average out.
pub(crate) fn luck(benchmark: &Benchmark, context: Context<'_>) -> BuildLuck {
    let [a, b] = Side::BOTH.map(|side| context.program(side, benchmark));
    let origins = a.origin.as_ref().zip(b.origin.as_ref());
    if benchmark.kind == Kind::Command || a.executable == b.executable {
        BuildLuck::None
    } else if a.link.is_none() || b.link.is_none() {
        BuildLuck::LinkOrder
    } else if origins.is_some_and(|(a, b)| a.digest == b.digest) {
        BuildLuck::None
    } else {
        BuildLuck::Compiler
    }
}

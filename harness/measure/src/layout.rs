//! A build is one sample too. Where the linker happens to put a function can change its time by
//! more than the threshold, so each round gets executables that are linked in a new order.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use benchgate_probe::scatter;
use benchgate_stats::Side;
use benchgate_stats::judge::BuildLuck;
use benchgate_system::process;

use crate::Kind;
use crate::catalogue::Benchmark;
use crate::sampler::Context;

/// The environment lies on top of the stack, so its length moves all that is below.
const STACK_PADDING: &str = "BENCHGATE_PADDING";
const PAGE: u32 = 4096;

/// The command that links a program, with LLVM's linker.
#[derive(Clone, Debug)]
pub struct Link {
    /// A C compiler.
    pub linker: PathBuf,
    /// All but the output.
    pub args: Vec<OsString>,
    /// Where it runs.
    pub folder: PathBuf,
}

impl Link {
    /// Links with functions and constants in the order that the seed gives. It must not be zero.
    pub fn run(&self, output: &Path, seed: u32) -> Result<()> {
        let (log, draft) = (tempfile::tempfile()?, output.with_added_extension("new"));
        let mut command = Command::new(&self.linker);
        command.args(&self.args).current_dir(&self.folder).arg("-o").arg(&draft);
        command
            .args([".text*", ".rodata*"].map(|it| format!("-Wl,--shuffle-sections={it}={seed}")));
        // Writing it out would take most of the time.
        command.arg("-Wl,--strip-debug");
        let status = process::run(command.stdout(log.try_clone()?).stderr(log.try_clone()?))?;
        ensure!(status.success(), "the linker failed ({status})\n{}", process::tail(&log));
        Ok(fs::rename(draft, output)?)
    }
}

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

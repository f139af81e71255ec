//! Where the hook goes in each harness. Without Benchgate, a patched harness behaves as before.
//!
//! Each patch hangs on a line that all known releases have. A release that lacks one, or does not
//! compile once patched, is built as it is.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub(super) enum Harness {
    Criterion,
    Divan,
}

/// The files of a crate's `src`, with the edits so far.
struct Sources<F> {
    read: F,
    edited: BTreeMap<&'static str, String>,
}

impl Harness {
    /// CodSpeed's compatibility crates hand on the real harness, or their own fork of it.
    pub(super) fn of_crate(name: &str) -> Option<Self> {
        match name {
            "criterion" | "codspeed_criterion_compat_walltime" => Some(Self::Criterion),
            "divan" | "codspeed_divan_compat_walltime" => Some(Self::Divan),
            _ => None,
        }
    }

    /// The files that change, with their new text.
    pub(super) fn patch(
        self,
        read: impl Fn(&str) -> Option<String>,
    ) -> Result<BTreeMap<&'static str, String>> {
        let mut sources = Sources { read, edited: BTreeMap::new() };
        match self {
            Self::Criterion => patch_criterion(&mut sources)?,
            Self::Divan => patch_divan(&mut sources)?,
        }
        sources.first_of(&["lib.rs"])?.push_str("\nmod benchgate;\n");
        Ok(sources.edited)
    }
}

impl<F: Fn(&str) -> Option<String>> Sources<F> {
    fn first_of(&mut self, files: &[&'static str]) -> Result<&mut String> {
        let found = files.iter().find_map(|&file| Some((file, (self.read)(file)?)));
        let (file, text) = found.with_context(|| format!("it has no {}", files[0]))?;
        Ok(self.edited.entry(file).or_insert(text))
    }
}

/// `{}` in `with` stands for the anchor.
fn replace(text: &mut String, anchor: &str, with: &str) -> Result<()> {
    ensure!(text.matches(anchor).count() == 1, "`{anchor}` is not there exactly once");
    *text = text.replace(anchor, &with.replace("{}", anchor));
    Ok(())
}

fn patch_criterion(sources: &mut Sources<impl Fn(&str) -> Option<String>>) -> Result<()> {
    const NAMED: &str = "id.ensure_directory_name_unique(";
    let visit = |criterion: &str, routine: &str, input: &str, work: &str, leave: &str| {
        format!(
            "if crate::benchgate::is_driven() {{
                let measurement = &{criterion}.measurement;
                let formatter = crate::measurement::Measurement::formatter(measurement);
                let (work, unit) = (format!(\"{{:?}}\", {work}), formatter.scale_for_machines(&mut [1.0]));
                {routine}
                let mut run = || crate::routine::Routine::test(routine, measurement, {input});
                crate::benchgate::visit(id.id(), &work, unit, &mut run);
                {leave};
            }}\n"
        )
    };
    let own = "let routine = &mut Function::new(f);";
    let grouped = visit("self.criterion", own, "input", "self.throughput", "return");
    replace(sources.first_of(&["benchmark_group.rs"])?, NAMED, &(grouped + "{}"))?;

    // Up to 0.3 there are also `Benchmark` and `ParameterizedBenchmark`.
    let older = sources.first_of(&["benchmark.rs"])?;
    if let [before, between, after] = Vec::from_iter(older.split(NAMED))[..] {
        let boxed = "let routine = &mut *routine.f.borrow_mut();";
        let plain = visit("c", boxed, "&()", "self.throughput", "continue");
        let parameterized = visit("c", boxed, "value", "throughput", "continue");
        *older = [before, &plain, NAMED, between, &parameterized, NAMED, after].concat();
    }
    repeat_for_each_turn(sources.first_of(&["bencher.rs", "lib.rs"])?)
}

/// Puts a loop around the body of each of criterion's `iter` methods. So what a benchmark sets up
/// before it calls one is done once, and not for each turn.
fn repeat_for_each_turn(text: &mut String) -> Result<()> {
    const BEGUN: &str = ".iterated = true;";
    let places = Vec::from_iter(text.match_indices(BEGUN).map(|(at, _)| at));
    ensure!(!places.is_empty(), "no method sets `iterated`");
    for at in places.into_iter().rev() {
        let bencher = text[..at].split_whitespace().last().unwrap_or_default().to_owned();
        let start = at + BEGUN.len();
        let end = start + end_of_block(&text[start..]).context("a block does not end")?;
        let body = &text[start..end];
        let repeated = format!(
            "let mut turns = crate::benchgate::Turns::new({bencher}.iters);
            while let Some(iterations) = turns.begin() {{
                {bencher}.iters = iterations;
                {{ {body} }}
                turns.end({bencher}.measurement.to_f64(&{bencher}.value));
            }}"
        );
        text.replace_range(start..end, &repeated);
    }
    Ok(())
}

/// Where the block that is open at the start of `code` closes.
fn end_of_block(code: &str) -> Option<usize> {
    let mut depth = 0;
    code.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth < 0
    })
}

fn patch_divan(sources: &mut Sources<impl Fn(&str) -> Option<String>>) -> Result<()> {
    // Only what prints the tree of results knows a benchmark's whole name.
    let painter = sources.first_of(&["tree_painter.rs"])?;
    for (method, code) in [
        ("start_parent", "push_name(name)"),
        ("start_leaf", "push_name(name)"),
        ("finish_parent", "pop_name()"),
        ("finish_empty_leaf", "pop_name()"),
        ("finish_leaf", "pop_name()"),
    ] {
        let at = painter.find(&format!("fn {method}(")).context("it paints in another way")?;
        let body = at + painter[at..].find('{').context("a method has no body")? + 1;
        painter.insert_str(body, &format!("crate::benchgate::{code};"));
    }
    replace(
        sources.first_of(&["divan.rs"])?,
        "with_bencher(Bencher::new(&mut bench_context));",
        "if crate::benchgate::is_driven() {
            crate::benchgate::visit(&crate::benchgate::full_name(), \"None\", \"ns\", &mut || { {} });
            tree_painter.borrow_mut().finish_empty_leaf();
            continue;
        }
        {}",
    )?;

    let sampling = sources.first_of(&["benchmark/mod.rs", "bench/mod.rs", "bench.rs"])?;
    replace(
        sampling,
        "let is_test = current_mode.is_test();",
        "let mut turns = crate::benchgate::Turns::new(0);
        let is_test = current_mode.is_test() && !turns.are_driven();",
    )?;
    replace(
        sampling,
        "let sample_size = current_mode.sample_size();",
        "let sample_size = match turns.are_driven().then(|| turns.begin()) {
            Some(Some(iterations)) => iterations as u32,
            Some(None) => break,
            None => current_mode.sample_size(),
        };",
    )?;
    replace(
        sampling,
        "let slowest_time = slowest_sample.duration();",
        "{}
        if turns.are_driven() {
            turns.end(slowest_time.picos as f64 / 1e3);
            continue;
        }",
    )
}

//! A project of one benchmark, under criterion and through the probe, in really different builds.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use benchgate_build::{Build, BuildOptions, Builder, Repository};
use benchgate_measure::{Settings, compare, exactly};
use benchgate_stats::change;
use benchgate_stats::decision::decide;
use benchgate_system::program::Kind;
use clap::ValueEnum;

use crate::{Conditions, busy};

const LIBRARY: &str = include_str!("../../../fixture/hot_loop.rs");
/// How many builds do the same work as the first, with the loop somewhere else.
const LAYOUTS: usize = 4;
const CRITERION: &str = r#"
fn bench(c: &mut criterion::Criterion) {
    let keys = (trial::begin(), trial::keys()).1;
    c.bench_function("criterion", |b| b.iter(|| trial::work(&keys)));
}
criterion::criterion_group!(benches, bench);
criterion::criterion_main!(benches);
"#;
const PROBE: &str = r#"
fn main() {
    let keys = (trial::begin(), trial::keys()).1;
    let mut suite = benchgate_probe::Suite::new();
    suite.add("probe", |b| b.iter(|| trial::work(&keys)));
    suite.run();
}
"#;

/// Compare builds of a one-benchmark project that do the same work, or a little more
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Who gives the verdicts
    #[arg(long, value_delimiter = ',', default_value = "probe,criterion,criterion-alone")]
    judges: Vec<Judge>,
    /// How many comparisons of each kind to make
    #[arg(long, default_value_t = 20)]
    runs: usize,
    /// Measuring time for each comparison
    #[arg(long, default_value = "15s", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// In place of those builds, try one that takes 3 times as long on every 5th call, and one
    /// that takes 40 times as long on every 100th
    #[arg(long)]
    rare: bool,
    /// Do not align functions, to see what moving the loop then does
    #[arg(long)]
    no_align: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Judge {
    /// Benchgate through the probe, with a slowdown of 3%
    Probe,
    /// Benchgate on the criterion benchmark, with 5%
    Criterion,
    /// criterion's own comparison, at its defaults, with 5%
    CriterionAlone,
}

pub(crate) fn run(args: &Args, conditions: &Conditions) -> Result<()> {
    // At a fixed place, so that its dependencies are compiled once.
    let root = std::env::current_exe()?.with_file_name("trials-project");
    create(&root)?;
    let repository = Repository::discover(&root)?;
    let builder = Builder::open(
        &repository,
        &root,
        BuildOptions {
            align: !args.no_align,
            shuffle: true,
            one_codegen_unit: true,
            ..BuildOptions::default()
        },
    )?;
    let build = |library: String| {
        fs::write(root.join("src/lib.rs"), library)?;
        builder.build_side(&repository.work_tree()?.into())
    };
    let with_more_code = |layout: usize| {
        let code: String =
            (0..layout * 2).map(|n| format!("std::hint::black_box({n}_u64);")).collect();
        build(LIBRARY.replace("begin() {}", &format!("begin() {{ {code} }}")))
    };
    let base = with_more_code(1)?;
    let same: Vec<_> = (2..2 + LAYOUTS).map(with_more_code).collect::<Result<_>>()?;
    let slower =
        |percent| build(LIBRARY.replace("usize = 100;", &format!("usize = {};", 100 + percent)));
    let (by_three, by_five) = (slower(3)?, slower(5)?);
    let rarely_slow = |(period, factor)| {
        let calls = "static CALLS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);";
        let call = "CALLS.fetch_add(1, std::sync::atomic::Ordering::Relaxed)";
        let passes =
            format!("black_box(PASSES * if {call} % {period} == 0 {{ {factor} }} else {{ 1 }})");
        build(LIBRARY.replace("black_box(PASSES)", &passes) + calls)
    };
    let (every_fifth, every_hundredth) = (rarely_slow((5, 3))?, rarely_slow((100, 40))?);

    let _busy = busy::start(conditions)?;
    for &judge in &args.judges {
        let slowed =
            if judge == Judge::Probe { ("3% more", &by_three) } else { ("5% more", &by_five) };
        let mut tally = BTreeMap::<_, usize>::new();
        for run in 0..args.runs {
            let mut rivals = match args.rare {
                true => [("every 5th call", &every_fifth), ("every 100th call", &every_hundredth)],
                false => [("the same work", &same[run % LAYOUTS]), slowed],
            };
            // criterion's baseline serves both, so neither should always be the later.
            rivals.rotate_left(run % 2);
            if judge == Judge::CriterionAlone {
                criterion_alone(&base, &root, "--save-baseline")?;
            }
            for (kind, rival) in rivals {
                let start = Instant::now();
                let (verdict, size) = match judge {
                    Judge::Probe => {
                        benchgate(&base, rival, "probe", conditions.settings(args.budget))?
                    }
                    Judge::Criterion => {
                        benchgate(&base, rival, "criterion", conditions.settings(args.budget))?
                    }
                    Judge::CriterionAlone => criterion_alone(rival, &root, "--baseline")?,
                };
                println!("  {judge:?}, {kind}: {verdict} in {:.1?}, {size}", start.elapsed());
                *tally.entry((kind, verdict)).or_default() += 1;
            }
        }
        for ((kind, verdict), count) in tally {
            println!("{judge:?}, {kind}: {count} of {} {verdict}", args.runs);
        }
    }
    Ok(())
}

fn create(root: &Path) -> Result<()> {
    let probe = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("harness/probe");
    let manifest = format!(
        "package = {{ name = 'trial', edition = '2024' }}\nworkspace = {{}}\n\
         bench = [{{ name = 'criterion', harness = false }}, {{ name = 'probe', harness = false }}]\n\
         [dev-dependencies]\nbenchgate-probe.path = {probe:?}\n\
         criterion = {{ version = '0.8', default-features = false, features = ['cargo_bench_support'] }}\n"
    );
    let files = [
        ("Cargo.toml", &*manifest),
        ("src/lib.rs", ""),
        ("benches/criterion.rs", CRITERION),
        ("benches/probe.rs", PROBE),
    ];
    for (path, text) in files {
        fs::create_dir_all(root.join(path).with_file_name(""))?;
        fs::write(root.join(path), text)?;
    }
    ensure!(
        Command::new("git").args(["init", "--quiet"]).arg(root).status()?.success(),
        "git failed"
    );
    Ok(())
}

fn benchgate(old: &Build, new: &Build, name: &str, settings: Settings) -> Result<(String, String)> {
    let settings = Settings { filter: Some(exactly([name])?), ..settings };
    let comparison = compare(&old.executables, &new.executables, &settings)?;
    let outcome = decide(&comparison.results, &settings.policy).0.outcome;
    let row = comparison.results.first().context("nothing was compared")?;
    let estimate = row.estimate.with_context(|| format!("{:?}", row.reason))?;
    let [ratio, low, high] = [estimate.ratio, estimate.low, estimate.high].map(change);
    let how = row.sampling.map(|sampling| sampling.to_string()).unwrap_or_default();
    Ok((
        format!("{}, gate: {outcome}", row.verdict),
        format!("{ratio} ({low} to {high}), {} pairs, {how}", row.samples.len()),
    ))
}

fn criterion_alone(build: &Build, root: &Path, flag: &str) -> Result<(String, String)> {
    let program =
        build.executables.programs.iter().find(|program| program.fallback == Some(Kind::Criterion));
    let mut command = program.context("criterion's benchmark was not built")?.command();
    command.env("CRITERION_HOME", root.with_extension("criterion")).args(["--bench", flag, "base"]);
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "criterion failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout)?;
    let verdict = ["regressed", "improved"].into_iter().find(|verdict| text.contains(verdict));
    let size = text.lines().find(|line| line.contains("change:")).unwrap_or_default();
    Ok((verdict.unwrap_or("no change").to_owned(), size.trim().to_owned()))
}

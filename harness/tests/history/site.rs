//! The site, as files and in Chromium. The browser's tests are in `reports/web/tests`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use benchgate_history::{Measurement, Outcome};
use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::judge::Judge;
use benchgate_stats::{Comparison, Metric, Row, Sample, Sampling, Subject, Verdict, Work};

use crate::runs::{depend, result, time};
use crate::{MARKUP, Project};

const REVERSING: &str = "left\u{202e}right";

fn files(project: &Project, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.path("site").join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_benchmark_and_run_has_a_page_whose_address_lasts() {
    let project = Project::new();
    project.git(&["remote", "add", "origin", "https://ci:secret@example.org/team/app.git"]);
    let long = ["1", "2"].map(|end| "x".repeat(300) + end);
    let times = ["a/b", "a_b", "A/b", &long[0], &long[1], "..", MARKUP].map(|name| (name, 1.0));
    (0..3).for_each(|_| project.measure(MARKUP, &times));
    project.run("report --out site", 0);
    let (benchmarks, runs) = (files(&project, "benchmarks"), files(&project, "runs"));
    let names = benchmarks.iter().map(|path| path.to_str().unwrap().to_lowercase());
    assert_eq!((std::collections::HashSet::<String>::from_iter(names).len(), runs.len()), (7, 3));
    assert!(project.path("site/benchmarks/a-b-c14cddc033f64b9d.html").is_file());
    let data = files(&project, "benchgate-files");
    for file in
        benchmarks.iter().chain(&runs).chain(&data).chain([&project.path("site/index.html")])
    {
        let text = fs::read_to_string(file).unwrap();
        assert!(
            file.ends_with("plotly.js")
                || !["<img", "<script>", "secret"].iter().any(|it| text.contains(it))
        );
    }

    project.measure("More", &times);
    fs::write(project.path("site/benchmarks/mine.html"), "").unwrap();
    project.run("report --out site --filter ^a_b$", 0);
    assert!(runs.iter().all(|page| page.is_file()));
    assert_eq!(files(&project, "benchmarks").len(), 2);
    assert_eq!(files(&project, "benchgate-files").len(), data.len());
}

#[test]
fn a_file_that_no_site_wrote_is_never_replaced() {
    for name in ["index.html", "badge.svg"] {
        let project = Project::with_runs([vec![time("a", 1.0)]]);
        fs::create_dir(project.path("site")).unwrap();
        fs::write(project.path("site").join(name), "Mine").unwrap();
        assert!(project.run("report --out site", 2).1.contains(&format!("site/{name} is no page")));
        assert_eq!(fs::read_to_string(project.path("site").join(name)).unwrap(), "Mine");
        assert_eq!(files(&project, "").len(), 1);
    }
}

/// The results of the n-th of 300 commits.
fn results_at(n: usize, rng: &mut fastrand::Rng) -> Vec<Measurement> {
    let from = |start: usize, factor: f64| if n >= start { factor } else { 1.0 };
    let mut levels = vec![
        ("spiky".to_owned(), from(200, 1.1) * if n == 100 { 20.0 } else { 1.0 }),
        ("twice".to_owned(), from(120, 2.0) * from(260, 1.04)),
        ("close".to_owned(), from(220, 1.3) * from(225, 1.3)),
        ("faster".to_owned(), from(90, 0.5)),
        (MARKUP.to_owned(), from(270, 1.4)),
        (REVERSING.to_owned(), from(270, 1.2)),
    ];
    levels.extend((0..12).map(|each| (format!("many/{each}"), from(170, 1.15))));
    levels.extend((0..50).map(|each| (format!("calm/{each}"), 1.0)));
    let noisy =
        |(name, level): (String, f64)| time(&name, 1e-3 * level * (1.0 + 0.005 * rng.f64()));
    let mut results = Vec::from_iter(levels.into_iter().map(noisy));
    let bytes = Outcome::Samples(vec![(from(240, 65.0) - 1.0) * f64::from(1 << 20)]);
    results.push(result("twice", Metric::PeakMemory, bytes));
    results.push(match n {
        150 => result("fragile", Metric::Time, Outcome::Failed(MARKUP.to_owned())),
        _ => time("fragile", 0.001_234_567_8),
    });
    results
}

fn long_history() -> Project {
    let (project, rng) = (Project::new(), &mut fastrand::Rng::with_seed(1));
    project.git(&["remote", "add", "origin", "https://example.org/team/app.git"]);
    for n in 0..300 {
        project.commit(&if n == 270 { MARKUP.to_owned() } else { format!("Change {n}") });
        let version = if n < 170 { "1.0.0" } else { "1.1.0" };
        project.store(results_at(n, rng), |run| depend(run, "hash", version));
        if n >= 280 {
            let setting = [("THREADS".to_owned(), "4".to_owned())];
            project.store(vec![time("spiky", 0.0005)], |run| run.settings = setting.into());
        }
        if let Some((_, tag)) =
            [(50, "v1.0"), (150, "v1.1"), (275, "<img/src=x>")].iter().find(|it| it.0 == n)
        {
            project.git(&["tag", tag]);
        }
    }
    project.store(results_at(299, rng), |run| depend(run, "hash", "1.2.0"));
    project
}

/// An A/B report of 30 benchmarks, of which the last is the worst.
fn report() -> String {
    let row = |n: usize| {
        let ratio = if n >= 27 { 1.0 + n as f64 / 100.0 } else { 1.0 };
        let a = 1.004e-3 * (n + 1) as f64;
        let sample = |pair: usize| Sample::of([a, a * ratio * [0.995, 1.005][pair % 2]], 0.0);
        let samples = Vec::from_iter((0..8).map(sample));
        let judgement = Judge::new(Metric::Time, 0.02, 30).last(&samples).unwrap();
        Row {
            estimate: Some(judgement.estimate),
            reason: None,
            sampling: Some(Sampling::LockStep),
            work: Some(Work { amount: 1e6, unit: "bytes".to_owned() }),
            samples,
            ..Row::unmeasured(&format!("group{}/{}", n / 6, 1 << (n % 6)), judgement.verdict, "")
        }
    };
    let mut rows = Vec::from_iter((0..30).map(row));
    rows.extend([MARKUP, REVERSING].map(|name| Row::unmeasured(name, Verdict::Missing, MARKUP)));
    let side = |label: &str| Subject { label: label.to_owned(), ..Subject::default() };
    let date = Some("2030-06-15T10:00:00Z".to_owned());
    let comparison = Comparison { date, ..Comparison::new(side("main"), side("work tree"), rows) };
    benchgate_reports::html(&Decided::new(comparison, Policy::default())).unwrap()
}

#[test]
fn the_site_and_the_report_work_in_chromium() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let has_chromium = Command::new("chromium").arg("--version").output().is_ok();
    if !has_chromium || !root.join("node_modules/playwright-core").exists() {
        // Past the test harness, which hides what a passing test prints.
        let note = "skipped: the browser's tests need Chromium, and `npm ci`";
        return writeln!(std::io::stderr(), "{note}").unwrap();
    }
    let project = long_history();
    project.run("report --out site", 0);
    fs::write(project.path("report.html"), report()).unwrap();
    let healthy = Project::with_runs((0..8).map(|_| vec![time("a", 1.0)]));
    healthy.run(&format!("report --out {}", project.path("healthy").display()), 0);

    let mut node = Command::new("node");
    node.args(["--test", "--test-concurrency=1", "--test-reporter=spec"]);
    node.args(
        ["looks", "overview", "chart", "compare"]
            .map(|it| format!("reports/web/tests/{it}.test.js")),
    );
    node.env("PROJECT", project.0.path()).env("BENCHGATE", env!("CARGO_BIN_EXE_benchgate"));
    let output = node.env("MARKUP", MARKUP).current_dir(root).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

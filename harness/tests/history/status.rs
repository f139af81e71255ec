//! What the banner, the badge and `detect` say of a history, and what they suggest.

use std::fs;

use benchgate_history::{Measurement, Outcome};
use benchgate_stats::{Metric, Sample};

use crate::Project;
use crate::runs::{DAY_MS, depend, paired, result, time};

/// The banner's tone and headline, and the badge's message.
fn status(project: &Project, flags: &str) -> String {
    project.run(format!("report --out site {flags}").trim_end(), 0);
    let between = |file: &str, start: &str, end: &str| {
        let text = fs::read_to_string(project.path("site").join(file)).unwrap();
        text.split_once(start).unwrap().1.split_once(end).unwrap().0.to_owned()
    };
    let tone = between("index.html", "class=\"banner ", "\"");
    let headline = between("index.html", "<h1>", "</h1>");
    format!("{tone}: {headline} [{}]", between("badge.svg", "<title>", " · "))
}

fn steady(points: usize) -> impl Iterator<Item = Vec<Measurement>> {
    (0..points).map(|n| vec![time("a", 1.0 + 0.001 * (n % 3) as f64), time("b", 2.0)])
}

#[test]
fn the_banner_is_green_only_when_all_was_measured_lately_and_nothing_is_open() {
    let after = |last: Vec<Measurement>| status(&Project::with_runs(steady(8).chain([last])), "");
    let failed = |name| result(name, Metric::Time, Outcome::Failed("it crashed".into()));
    assert_eq!(after(vec![time("a", 1.0), time("b", 2.0)]), "good: No open finding [healthy]");
    assert_eq!(after(vec![failed("a"), failed("b")]), "bad: 2 benchmarks failed [failing]");
    assert_eq!(
        after(vec![time("a", 5.0), time("b", 2.0)]),
        "unsure: 1 unconfirmed finding [1 unconfirmed finding]"
    );
    assert_eq!(
        after(vec![time("a", 1.0)]),
        "unsure: 1 benchmark is missing from the last run [partly measured]"
    );
    assert_eq!(
        status(&Project::with_runs([vec![failed("a")]]), ""),
        "bad: 1 benchmark failed [failing]"
    );
    assert_eq!(
        status(&Project::with_runs(steady(3)), ""),
        "unsure: 2 benchmarks have too short a history [too few runs]"
    );
    assert_eq!(
        status(&Project::with_runs(steady(8)), "--filter a"),
        "unsure: The history is filtered [filtered]"
    );
}

#[test]
fn a_benchmark_that_fails_is_not_also_missing() {
    let memory = || result("a", Metric::PeakMemory, Outcome::Samples(vec![1e8]));
    let failed = vec![result("a", Metric::Time, Outcome::Failed("it crashed".into()))];
    let project =
        Project::with_runs((0..8).map(|_| vec![time("a", 1.0), memory()]).chain([failed]));
    let concerns = project.json("detect", 0)["concerns"].to_string();
    assert!(concerns.contains("1 benchmark failed") && !concerns.contains("missing"), "{concerns}");
}

#[test]
fn old_results_are_stale_until_their_machine_has_long_been_replaced() {
    let project = Project::new();
    let measure = |machine: &str, days_ago: i64| {
        for results in steady(8) {
            project.commit("Change");
            project.store(results, |run| {
                run.measured_at_ms -= days_ago * DAY_MS;
                run.machine_class = machine.to_owned();
            });
        }
    };
    measure("old", 100);
    assert_eq!(status(&project, ""), "unsure: 2 benchmarks are stale [stale]");
    assert!(project.run("detect", 0).0.contains("2 benchmarks are stale"));
    measure("new", 0);
    assert_eq!(status(&project, ""), "good: No open finding [healthy]");
}

#[test]
fn a_step_in_a_young_history_is_found_within_three_points() {
    let ratios = [1.02, 1.04, 1.02, 1.00, 1.11, 1.10, 1.14, 1.11];
    let state = |points: usize| {
        let project = Project::with_runs(ratios[..points].iter().map(|&r| vec![paired("a", r)]));
        let output = project.command("detect --json").output().unwrap();
        let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        found["findings"][0]["state"].as_str().unwrap_or("none").to_owned()
    };
    assert_eq!([4, 6, 7, 8].map(state), ["none", "unconfirmed", "open", "open"]);

    let young = Project::with_runs(ratios[..4].iter().map(|&ratio| vec![paired("a", ratio)]));
    let text = young.run("detect", 0).0;
    assert!(text.contains("A new step must be about 7% for three more runs"), "{text}");
}

#[test]
fn the_next_command_has_the_settings_and_all_benchmarks_until_the_step_is_accepted() {
    let project = Project::new();
    let names = Vec::from_iter((0..8).map(|n| format!("b{n}")));
    for level in [1.0, 1.0, 1.0, 1.5, 1.5, 1.5] {
        project.commit("Change");
        project.store(names.iter().map(|name| time(name, level)).collect(), |run| {
            depend(run, "hash", "1.0.3");
            let settings =
                [("LIST", "a,b c"), ("TOKEN", "***"), ("hash", "1.0"), ("rustflags", "")];
            run.settings.extend(settings.map(|(key, value)| (key.to_owned(), value.to_owned())));
        });
    }
    let next = |code| project.json("detect --threshold 5%", code)["findings"][0]["next"].take();
    let words = shlex::split(next(1).as_str().unwrap()).unwrap();
    let expected = [
        ["--dep", "hash=1.0"],
        ["--env", r"LIST=a\,b c"],
        ["--env", "TOKEN=$TOKEN"],
        ["--rustflags", ""],
        ["--threshold", "5%"],
        ["--filter", "^(b0|b1|b2|b3|b4|b5|b6|b7)$"],
    ];
    assert_eq!(
        (&*words[1], &words[4..]),
        ("bisect", &expected.concat().iter().map(|it| it.to_string()).collect::<Vec<_>>()[..])
    );

    let entry =
        |name| format!("[[accepted]]\nbenchmark = '{name}'\nsize = '50%'\nreason = 'Known'\n");
    fs::write(project.path("benchgate-accepted.toml"), String::from_iter(names.iter().map(entry)))
        .unwrap();
    assert!(next(0).is_null() && !project.run("detect", 0).0.contains("bisect"));
}

#[test]
fn blame_updates_the_dependencies_only_if_the_run_did() {
    for (locked, is_updated) in [("1.1.0", false), ("1.0.0", true)] {
        let project = Project::new();
        fs::write(project.path("Cargo.lock"), format!("name = \"hash\"\nversion = \"{locked}\"\n"))
            .unwrap();
        project.git(&["add", "Cargo.lock"]);
        for (level, version) in [[(1.0, "1.0.0"); 3], [(1.5, "1.1.0"); 3]].concat() {
            project.commit("Change");
            project.store(vec![time("a", level)], |run| depend(run, "hash", version));
        }
        let next = project.json("detect", 1)["findings"][0]["next"].to_string();
        assert!(next.contains(" blame ") && next.contains(" --update ") == is_updated, "{next}");
    }
}

#[test]
fn memory_that_grows_from_nothing_is_given_in_bytes() {
    let peak = |bytes| {
        let pairs = Outcome::Pairs(vec![Sample::of([0.0, bytes], 1.0); 8]);
        vec![result("a", Metric::PeakMemory, pairs)]
    };
    let project = Project::with_runs([0.0, 0.0, 0.0, 64.0, 64.0, 4e6, 4e6, 4e6].map(peak));
    let text = project.run("compare HEAD~5 HEAD~4", 0).0;
    assert!(text.contains("0 to 64 B") && !text.contains('×'), "{text}");
}

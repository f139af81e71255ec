//! The metrics that a benchmark measures itself.

use serde_json::{Value, json};

use crate::fixture::{BENCH, Fixture, Run};

/// A benchmark whose iterations sleep alike, and whose metrics grow with `N`.
const PROGRAM: &str = r#"
use std::time::Duration;
use benchgate_probe::{Reading, Suite};

fn main() {
    let n: u64 = std::env::var("N").map_or(1, |n| n.parse().unwrap());
    let name = std::env::var("METRIC").unwrap_or("calls".into());
    let mut suite = Suite::new();
    suite.add("job", |bencher| {
        let calls = std::cell::Cell::new(0);
        let read = || vec![
            Reading::bytes("held", n << 20),
            Reading::seconds("spill", Duration::from_millis(n - 1)),
            Reading::count(&name, calls.take()),
        ];
        bencher.report(read).iter(|| {
            calls.set(calls.get() + 1);
            std::thread::sleep(Duration::from_millis(1));
        });
    });
    suite.run();
}
"#;

/// So wide that only a reported metric could regress.
const LAX: [&str; 2] = ["--threshold=900%", "--budget=200ms"];

fn reporting() -> Fixture {
    let fixture = Fixture::new();
    fixture.write(BENCH, PROGRAM);
    fixture.commit("Report");
    fixture
}

fn run(fixture: &Fixture, command: &str, args: &[&str]) -> Run {
    Run::of(fixture.benchgate(&[command]).args(LAX).args(args))
}

fn outline(run: &Run, name: &str) -> Value {
    let fields = |own: &Value| json!(["metric", "unit", "a", "b"].map(|key| &own[key]));
    run.row(name, "time")["reported"].as_array().unwrap().iter().map(fields).collect()
}

#[test]
fn they_cover_one_iteration_are_shown_everywhere_and_fail_nothing() {
    let fixture = reporting();
    let matrix = run(&fixture, "ab", &["--env=N=1,1,64", "--strict", "--json"]).exits(0);
    let expected = json!([
        ["held", "B", 1_048_576.0, 67_108_864.0],
        ["spill", "s", 0.0, 0.063],
        ["calls", "", 1.0, 1.0]
    ]);
    assert_eq!(outline(&matrix, "job [N=64]"), expected);
    let own = &matrix.row("job [N=64]", "time")["reported"];
    assert_eq!(own[0]["ratio"].as_f64().unwrap().round(), 64.0);
    assert!(own[1]["ratio"].is_null());

    let text = run(&fixture, "ab", &["--env=N=1,64", "--out=out"]).exits(0).stdout;
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(
        words.contains("held 1.00 MiB 64.0 MiB ×64.0 ×64.0 to ×64.0 spill 0 63.0 ms calls"),
        "{text}"
    );
    let page = std::fs::read_to_string(fixture.root.join("out/report.html")).unwrap();
    assert!(page.contains(r#"<td>spill</td><td class="number">0</td><td class="number">63.0 ms"#));
}

#[test]
fn a_side_without_them_is_still_compared() {
    let fixture = reporting();
    fixture.edit(BENCH, ".report(read)", "");
    let lost = run(&fixture, "ab", &["HEAD", "--json"]).exits(0);
    assert_eq!(outline(&lost, "job")[0], json!(["held", "B", 1_048_576.0, null]));
    assert_eq!(lost.json()["results"].as_array().unwrap().len(), 1);
}

#[test]
fn an_unusable_name_fails_with_the_fix() {
    let fixture = reporting();
    let names = "--env=METRIC=calls,two words,time,held";
    let run = run(&fixture, "ab", &[names, "--json"]).exits(3);
    for (name, fix) in [("two words", "letters"), ("time", "Benchgate's own"), ("held", "twice")] {
        let reason = run.verdict(&format!("job [METRIC={name}]"), "failed");
        assert!(reason.contains(fix), "{reason}");
    }
}

#[test]
fn the_history_keeps_them_though_the_reference_has_none_and_finds_no_regression_in_them() {
    let fixture = reporting();
    fixture.edit(BENCH, ".report(read)", "");
    fixture.commit("Report nothing");
    run(&fixture, "run", &[]).exits(0);
    for n in [1, 64] {
        fixture.write(BENCH, &PROGRAM.replace("map_or(1,", &format!("map_or({n},")));
        fixture.commit("Report");
        for _ in 0..6 {
            run(&fixture, "run", &["--again"]).exits(0);
        }
    }

    let benchgate = |args: &[&str]| Run::of(&mut fixture.benchgate(args)).exits(0);
    let export = benchgate(&["history", "export", "--format=json"]).json();
    let spill = &export["runs"][12]["results"][2];
    assert_eq!(spill["metric"], json!({"name": "spill", "unit": "s", "higher_is_better": false}));
    assert_eq!(spill["samples"][0], 0.063);

    let found = benchgate(&["detect", "--json", "--strict", "--threshold=900%"]).json();
    let series = found["series"].as_array().unwrap();
    assert!(series.iter().any(|series| series["metric"] == "held" && series["points"] == 12));
    assert_eq!(found["findings"], json!([]));
    benchgate(&["report", "--out=site"]);
}

//! Each kind of change gets its verdict and its exit code.

use std::fs;

use crate::fixture::{APPLY, BENCH, Fixture, LIB, Run};

#[test]
fn a_join_that_is_quadratic_in_the_groups_is_regressed() {
    let fixture = Fixture::new();
    fixture.make_join_quadratic();
    let commit = fixture.commit("Join with <b>concat</b>");

    let run = fixture.ab(&["HEAD~1", "HEAD"]).exits(1);
    run.verdict(APPLY, "regressed");
    let row = run.row(APPLY, "time");
    let [low, ratio, high] = ["low", "ratio", "high"].map(|key| row[key].as_f64().unwrap());
    assert!(1.0 < low && low <= ratio && ratio <= high && ratio > 1.4);
    let report = fs::read_to_string(fixture.root.join("target/benchgate/report.html")).unwrap();
    assert!(report.contains("B has regressed") && report.contains(&commit));
    assert!(!report.contains("<b>concat"));

    let backwards = Run::of(&mut fixture.command(&["HEAD", "HEAD~1"])).exits(0);
    let mut lines = backwards.stdout.lines();
    assert!(lines.any(|line| line.starts_with(APPLY) && line.ends_with("improved")));
}

#[test]
fn a_commit_that_drops_rows_is_a_wrong_answer() {
    let fixture = Fixture::new();
    fixture.edit(LIB, "in groups.into_values()", "in groups.into_values().step_by(2)");
    fixture.commit("Go faster");
    let run = fixture.ab(&["HEAD~1", "HEAD"]).exits(3);
    let reason = run.verdict(APPLY, "wrong-answer");
    assert!(reason.contains("A has 8000 rows and B has 4000"), "{reason}");
    assert!(run.row(APPLY, "time").get("ratio").unwrap().is_null());
}

#[test]
fn an_answer_that_is_wrong_from_the_second_call_on_is_found() {
    let fixture = Fixture::new();
    let routine = "|| fixture::apply(&table, fixture::two_largest)";
    let once = "{ let mut left = table.clone(); \
                move || fixture::apply(&std::mem::take(&mut left), fixture::two_largest) }";
    fixture.edit(BENCH, routine, once);
    assert!(fixture.ab(&[]).exits(3).verdict(APPLY, "wrong-answer").contains("later call"));
}

#[test]
fn a_slow_call_now_and_then_counts_in_full() {
    let fixture = Fixture::new();
    for (name, period) in [("fifth", 5), ("hundredth", 100)] {
        let body = format!(
            "let mut calls = 0;
             bencher.iter(|| {{
                 calls += 1;
                 let millis = if calls % {period} == 0 {{ 1 + {period} * EXTRA }} else {{ 1 }};
                 std::thread::sleep(std::time::Duration::from_millis(millis));
             }})"
        );
        fixture.add_benchmark(name, &body);
    }
    fixture.edit(BENCH, "fn main", "const EXTRA: u64 = 0;\nfn main");
    fixture.commit("Add benchmarks");
    fixture.edit(BENCH, "u64 = 0", "u64 = 1");
    let run =
        Run::of(&mut fixture.command(&["--json", "--filter=th$", "--threshold=30%"])).exits(1);
    run.verdict("fifth", "regressed");
    run.verdict("hundredth", "regressed");
}

#[test]
fn the_same_code_is_really_measured_and_rows_may_change_order() {
    let fixture = Fixture::new();
    let same = fixture.ab(&["HEAD", "HEAD"]).exits(0).row(APPLY, "time");
    let samples = same["samples"].as_array().unwrap();
    assert!(samples.len() >= 8 && samples.iter().any(|sample| sample["a"] != sample["b"]));

    fixture.edit(LIB, "groups.into_values()", "groups.into_values().rev()");
    fixture.ab(&[]).exits(0);
}

#[test]
fn more_work_is_a_changed_workload_and_a_lone_benchmark_is_missing() {
    let fixture = Fixture::new();
    fixture.add_benchmark("common", "bencher.iter(|| fixture::table(1000))");
    fixture.add_benchmark("a/b", "bencher.iter(|| ())");
    fixture.commit("Add benchmarks");
    fixture.edit(BENCH, "\"a/b\"", "\"A_B\"");
    fixture.edit(BENCH, "16_000", "32_000");

    let run = fixture.ab(&[]).exits(0);
    assert!(run.verdict(APPLY, "workload-changed").contains("32000"));
    assert_eq!(run.verdict("a/b", "missing"), "only A has it");
    assert_eq!(run.verdict("A_B", "missing"), "only B has it");
    assert!(run.row("common", "time")["ratio"].is_number());

    let nothing_compared = fixture.ab(&["--filter", "^groupby"]).exits(3);
    assert_eq!(nothing_compared.json()["results"].as_array().unwrap().len(), 1);
    let no_match = fixture.ab(&["--filter", "nothing"]);
    no_match.exits(3).says("no benchmark matches");
}

#[test]
fn a_higher_peak_of_memory_is_regressed() {
    let fixture = Fixture::new();
    // The setup's memory does not count, and neither do buffers that follow each other.
    fixture.add_benchmark(
        "buffers",
        "let _setup = std::hint::black_box(vec![0_u8; 1 << 26]);
         bencher.iter(|| for _ in 0..3 { std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)); })",
    );
    fixture.commit("Add buffers");
    fixture.edit(BENCH, "2 << 20", "5 << 20");

    let run = fixture.ab(&[]).exits(1);
    let row = run.row("buffers", "peak_memory");
    assert_eq!(row["verdict"], "regressed");
    assert_eq!([&row["a"], &row["b"]], [2_097_152.0, 5_242_880.0]);
    assert_eq!(run.row(APPLY, "peak_memory")["verdict"], "unchanged");
}

#[test]
fn nanoseconds_waits_and_chatter_are_all_measured() {
    let fixture = Fixture::new();
    fixture
        .add_benchmark("tiny", "bencher.iter(|| for i in 0..4_u32 { std::hint::black_box(i); })");
    // Slower than the whole budget allows, so the fewest pairs must do.
    fixture.add_benchmark(
        "waits",
        r#"bencher.iter(|| {
            print!("ok nanos=1\nready");
            eprintln!("chatter");
            std::thread::sleep(std::time::Duration::from_millis(30));
        })"#,
    );
    fixture.commit("Add benchmarks");
    fixture.edit(BENCH, "0..4_u32", "0..100_u32");
    fixture.edit(BENCH, "from_millis(30)", "from_millis(300)");

    let run = fixture.ab(&["--filter", "tiny|waits"]).exits(1);
    run.verdict("tiny", "regressed");
    run.verdict("waits", "regressed");
    assert!(run.row("tiny", "time")["a"].as_f64().unwrap() < 1e-6);
}

#[test]
fn a_benchmark_with_threads_keeps_all_its_cpus() {
    let fixture = Fixture::new();
    // Fails if it is ever confined to fewer CPUs than it started with.
    fixture.add_benchmark(
        "threads",
        "let cpus = || std::thread::available_parallelism().unwrap();
         let at_start = cpus();
         bencher.iter(|| {
             assert_eq!(cpus(), at_start);
             std::thread::spawn(|| fixture::table(100_000)).join().unwrap()
         })",
    );
    fixture.commit("Add threads");
    let run = fixture.ab(&["--filter", "threads"]).exits(0);
    assert!(run.row("threads", "time")["ratio"].is_number());
}

#[test]
fn inconclusive_fails_only_under_strict() {
    let fixture = Fixture::new();
    // Each process counts itself, and the pairs take turns at favouring a side.
    fixture.write("side", "0");
    fixture.add_benchmark(
        "erratic",
        r#"let mut marks = std::fs::read("side").unwrap();
           marks.push(b'.');
           std::fs::write("side", &marks).unwrap();
           let millis = if marks.len() % 2 == 0 { 1 } else { 40 };
           bencher.iter(|| std::thread::sleep(std::time::Duration::from_millis(millis)))"#,
    );
    fixture.commit("Add an erratic benchmark");
    fixture.edit(BENCH, "% 2 == 0", "% 2 == 1");
    let args = ["--json", "--filter=erratic", "--budget=1ms"];
    let run = Run::of(&mut fixture.command(&args)).exits(0);
    assert!(run.verdict("erratic", "inconclusive").contains(" slower"));
    Run::of(fixture.command(&args).arg("--strict")).exits(4);
}

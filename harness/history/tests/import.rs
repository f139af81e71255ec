//! Each format's traps, in small files made here.

use std::fs;
use std::path::Path;

use benchgate_history::import::read;
use benchgate_history::import::series::read_lines;
use benchgate_stats::imported::Evidence;

const GO: &str = "goos: linux\npkg: a\nBenchmarkSum-4 \t 10\t 2000 ns/op\t 5 MB/s\t 0 allocs/op\n\
    BenchmarkSum-4 \t 10\t 4000 ns/op\t 7 MB/s\t 0 allocs/op\n--- FAIL: BenchmarkBad\nFAIL\npkg: b\n\
    BenchmarkSum-4 \t chatter\n 10\t 1000 ns/op\t 3 hits/s\n--- SKIP: BenchmarkOff-4\n\
    x_test.go:9: recovered from panic: boom\nPASS\n";
const LIBTEST: &str = "running 4 tests\ntest unit ... ignored\ntest a b ... bench: 1,500.00 ns/iter (+/- 500) = 9 MB/s\n\
    test late ... \nwarning\nbench: 2000 ns/iter (+/- 0)\ntest bad ... FAILED\n\ntest result: FAILED.\n";
const GOOGLE: &str = r#"{"benchmarks": [
    {"name": "a", "run_type": "iteration", "real_time": 2, "time_unit": "ms", "counter": NaN},
    {"name": "a", "run_type": "iteration", "real_time": 4, "time_unit": "ms"},
    {"name": "a_mean", "run_name": "a", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 3},
    {"name": "a_BigO", "run_name": "a", "run_type": "aggregate", "aggregate_name": "BigO"},
    {"name": "b_mean", "real_time": 2, "time_unit": "s"}, {"name": "b_stddev", "real_time": 1, "time_unit": "s"},
    {"name": "rolling_mean", "real_time": 1000},
    {"name": "NaN", "error_occurred": true, "real_time": 0}, {"name": "d", "skipped": true}]}"#;
const PYTEST: &str = r#"{"commit_info": {"id": "abcdef0", "time": "1970-01-02T09:30:00+09:30"}, "benchmarks": [
    {"fullname": "t.py::a", "name": "a", "stats": {"iterations": 100, "data": [1, 2]}},
    {"fullname": "t.py::b", "stats": {"median": 2, "q1": 1, "q3": 3}}]}"#;
const HYPERFINE: &str = r#"{"results": [{"command": "a", "times": [0, 0.5], "exit_codes": [0, 0]},
    {"command": "b", "mean": 1, "stddev": null}, {"command": "c", "times": [1, 1], "exit_codes": [0, null]}]}"#;
const JMH: &str = r#"[
    {"benchmark": "a", "mode": "thrpt", "params": {"n": "5"}, "primaryMetric": {"scoreUnit": "ops/ms", "rawData": [[1, 3], [4, 4]]}},
    {"benchmark": "a", "mode": "avgt", "primaryMetric": {"scoreUnit": "s/op", "scoreError": "NaN", "rawData": [[1, 3]]}},
    {"benchmark": "a", "mode": "sample", "primaryMetric": {"scoreUnit": "s/op", "rawDataHistogram": [[[[1, 3], [5, 1]]], [[[3, 1]]]]}}]"#;
const ASV: &str = r#"{"version": 2, "result_columns": ["result", "params", "version", "samples"], "results": {
    "m.peakmem_a": [[64]],
    "m.time_b": [[1, null, NaN, 4], [["1", "2"], ["'x'", "'y'"]], "v1", [null, null, null, [3, 5]]]}}"#;

fn rows(path: &Path) -> Result<Vec<String>, String> {
    let readings = read(path).map_err(|error| error.to_string())?.remove(0).readings;
    let shown = readings.iter().map(|reading| {
        let evidence = match &reading.evidence {
            Evidence::Summary { value, spread } => format!("{value} {spread:?}"),
            Evidence::Failed(_) => "failed".to_owned(),
            Evidence::Skipped(_) => "skipped".to_owned(),
            samples => format!("{samples:?}"),
        };
        let direction = if reading.metric.higher_is_better() { "↑" } else { "" };
        format!("{} {}{direction} {evidence}", reading.name, reading.metric.name())
    });
    Ok(shown.collect())
}

fn rows_of(content: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("results"), content).unwrap();
    rows(&folder.path().join("results"))
}

#[test]
fn go_lines_are_samples_within_their_package() {
    let expected = [
        "a.BenchmarkSum-4 time Samples([2e-6, 4e-6])",
        "a.BenchmarkSum-4 bytes_per_second↑ Samples([5000000.0, 7000000.0])",
        "a.BenchmarkSum-4 allocations Samples([0.0, 0.0])",
        "a.BenchmarkBad-4 time failed",
        "b.BenchmarkSum-4 time 0.000001 None",
        "b.BenchmarkSum-4 hits/s↑ 3 None",
        "b.BenchmarkOff-4 time skipped",
    ];
    assert_eq!(rows_of(GO).unwrap(), expected);
}

#[test]
fn the_events_of_go_give_the_same_rows_as_its_text() {
    let event = |package: &str, output: &str| {
        format!(
            "{}\n",
            serde_json::json!({ "Action": "output", "Package": package, "Output": output })
        )
    };
    let (a, b) = GO.split_at(GO.find("pkg: b").unwrap());
    // A benchmark's name comes before its numbers, and another package's event may come between.
    let (name, numbers) = a.split_at(a.find(" 10").unwrap());
    let start = "go: downloading b\n{\"Action\":\"start\",\"Package\":\"a\"}\n".to_owned();
    let events = [start, event("a", name), event("b", b), event("a", numbers)].concat();
    assert_eq!(rows_of(&events), rows_of(GO));
    assert!(
        rows_of(&events[..events.len() - 9]).unwrap_err().contains("line 5: the file is cut off")
    );
}

#[test]
fn hyperfine_rows_that_differ_only_in_a_parameter_stay_apart() {
    let text = r#"{"results": [{"command": "a", "mean": 1, "parameters": {"n": "1"}},
        {"command": "a", "mean": 2, "parameters": {"n": "2"}}, {"command": "b 2", "mean": 3, "parameters": {"n": "2"}}]}"#;
    assert_eq!(
        rows_of(text).unwrap(),
        ["a (n=1) time 1 None", "a (n=2) time 2 None", "b 2 time 3 None"]
    );
}

#[test]
fn libtest_has_only_summaries() {
    let rows = rows_of(LIBTEST).unwrap();
    assert!(
        rows[1].starts_with("a b time 0.0000015 Some((")
            && rows[2].starts_with("late time 0.000002 ")
    );
    assert_eq!([&rows[0], &rows[3]], ["unit time skipped", "bad time failed"]);
}

#[test]
fn google_aggregates_are_no_samples() {
    let expected = [
        "a time Samples([0.002, 0.004])",
        "b time 2 Some((1.0, 3.0))",
        "rolling_mean time 0.000001 None",
        "NaN time failed",
        "d time skipped",
    ];
    assert_eq!(rows_of(GOOGLE).unwrap(), expected);
}

#[test]
fn pytest_rounds_are_one_process_and_already_divided() {
    assert_eq!(
        rows_of(PYTEST).unwrap(),
        ["t.py::a time Iterations([1.0, 2.0])", "t.py::b time 2 Some((1.0, 3.0))"]
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, PYTEST).unwrap();
    assert_eq!(read(file.path()).unwrap()[0].committed_at, Some(86_400));
}

#[test]
fn hyperfine_times_count_only_if_every_run_succeeded() {
    assert_eq!(
        rows_of(HYPERFINE).unwrap(),
        ["a time Samples([0.0, 0.5])", "b time 1 None", "c time failed"]
    );
}

#[test]
fn a_jmh_fork_is_one_sample() {
    let expected = [
        "a (thrpt, n=5) throughput↑ Samples([2000.0, 4000.0])",
        "a (avgt) time 2 Some((1.0, 3.0))",
        "a (sample) time Samples([2.0, 3.0])",
    ];
    assert_eq!(rows_of(JMH).unwrap(), expected);
}

#[test]
fn asv_results_are_spread_over_their_parameters() {
    let expected = [
        "m.peakmem_a peak_memory 64 None",
        "m.time_b(1, 'x') time 1 None",
        "m.time_b(1, 'y') time failed",
        "m.time_b(2, 'x') time skipped",
        "m.time_b(2, 'y') time Iterations([3.0, 5.0])",
    ];
    assert_eq!(rows_of(ASV).unwrap(), expected);
    let first = r#"{"version": 1, "results": {"time_a": 2, "time_b": {"params": [["1"]], "result": null}}}"#;
    assert_eq!(rows_of(first).unwrap(), ["time_a time 2 None", "time_b(1) time failed"]);
}

#[test]
fn criterion_is_read_from_new_under_its_full_name() {
    let root = tempfile::tempdir().unwrap();
    for (folder, name, sample) in [
        ("a/new", "a/long", r#"{"iters": [1, 2], "times": [1e9, 4e9]}"#),
        ("a/base", "a/long", r#"{"iters": [1, 2], "times": [5, 5]}"#),
        ("b/new", "old", "[[1, 2], [3e9, 8e9]]"),
    ] {
        let folder = root.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("benchmark.json"), format!(r#"{{"full_id": "{name}"}}"#)).unwrap();
        fs::write(folder.join("sample.json"), sample).unwrap();
    }
    assert_eq!(
        rows(root.path()).unwrap(),
        ["a/long time Iterations([1.0, 2.0])", "old time Iterations([3.0, 4.0])"]
    );
    assert_eq!(
        rows(&root.path().join("a/base")).unwrap(),
        ["a/long time Iterations([5e-9, 2.5e-9])"]
    );
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    for text in [GO, LIBTEST, GOOGLE, PYTEST, HYPERFINE, JMH, ASV] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(rows_of(&saved), rows_of(text));
        assert_eq!(
            rows_of(Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes))),
            rows_of(text)
        );
    }
}

#[test]
fn a_cut_off_or_unknown_file_is_refused_with_its_name_and_line() {
    let go = "goos: linux\nBenchmarkA 10 25 ns/op 8 B/op\nBenchmarkA 10 26 ns/op 8 B/op";
    let libtest = &LIBTEST[..LIBTEST.find("FAILED").unwrap() + 6];
    for text in [GOOGLE, PYTEST, HYPERFINE, JMH, ASV, go, libtest] {
        // Go's format has no end mark, so a cut between two lines cannot be told.
        let between_lines = |end: usize| {
            text == go && (text[..end].ends_with('\n') || text[end..].starts_with('\n'))
        };
        let first = if text == go { go.rfind('\n').unwrap() } else { 0 };
        for end in (first..text.len()).filter(|&end| !between_lines(end)) {
            let error = rows_of(&text[..end]).expect_err(&text[..end]);
            assert!(error.contains("results, line "), "{error}");
        }
    }
    for unknown in ["name,time\na,1\n", "{\"a\": 1}", "[]", &"[{\"a\":".repeat(100_000)] {
        assert!(rows_of(unknown).unwrap_err().contains("results, line 1: "));
    }
}

#[test]
fn revisions_align_lines_and_a_bad_line_is_named() {
    let text = r#"{"name": "a", "values": [1, 1], "revisions": ["x", "z"]}
        {"name": "b", "values": [1, null, 1], "revisions": ["x", "y", "z"]}
        {"name": "c", "values": [1]}"#;
    let (environments, origins) = read_lines(text.as_bytes(), |_| true).unwrap();
    assert_eq!(
        (environments.len(), &environments[0].series[0].points, &origins[1].places),
        (2, &vec![0, 2], &vec![0, 2])
    );
    for bad in [
        r#"{"name": "d", "values": [1, "#,
        r#"{"name": "d", "values": [-1]}"#,
        r#"{"name": "d", "values": [1], "revisions": []}"#,
    ] {
        let error = read_lines(format!("{text}\n{bad}").as_bytes(), |_| true).unwrap_err();
        assert!(error.to_string().starts_with("line 4: "), "{error}");
    }
}

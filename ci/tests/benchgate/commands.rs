//! Shell commands, settings, `benchgate.toml` and `calibrate`.

use crate::fixture::{BRIEF, Fixture, Run};

/// `ab` in a folder that is no repository.
fn ab(args: &[&str]) -> Run {
    let fixture = Fixture::empty();
    let mut command = fixture.benchgate(&["ab"]);
    Run::of(command.args(args).args(BRIEF).current_dir(fixture.dir.path()))
}

#[test]
fn a_command_that_waits_longer_is_regressed_in_turns_and_at_once() {
    let commands = ["--cmd=sleep 0.06", "--cmd=sleep 0.1"];
    for (flags, sampling) in [(&[][..], "turns"), (&["--concurrent"], "shared-cpu")] {
        let row = ab(&[&commands, flags].concat()).exits(1).row("command", "time");
        assert_eq!([&row["verdict"], &row["sampling"]], ["regressed", sampling]);
    }
}

#[test]
fn a_slow_run_now_and_then_counts_in_full() {
    let every_fifth = "--cmd=n=0; [ -f n ] && read n < n; echo $((n + 1)) > n; \
                       [ $((n % 5)) = 4 ] && exec sleep 0.17; exec sleep 0.02";
    let fixture = Fixture::empty();
    let args = ["--json", "--budget=20s", "--cmd=exec sleep 0.02", every_fifth];
    let row = Run::of(&mut fixture.command(&args)).exits(1).row("command", "time");
    assert!(row["ratio"].as_f64().unwrap() > 1.7, "{row}");
}

#[test]
fn what_a_command_leaves_running_is_waited_for() {
    let run = ab(&["--cmd=sleep 0.01 &", "--cmd=sleep 0.2 &"]).exits(1);
    assert!(run.row("command", "time")["b"].as_f64().unwrap() >= 0.2);
    let server = ab(&["--cmd=true", "--cmd=sleep 600 &", "--timeout=2s"]).exits(3);
    assert!(server.verdict("command", "failed").contains("running"));
}

#[test]
fn commands_never_overlap_unless_asked() {
    let exclusive = "--cmd=mkdir busy && sleep 0.05 && rmdir busy";
    ab(&[exclusive, exclusive]).exits(0);
    ab(&[exclusive, exclusive, "--concurrent"]).exits(3);
}

#[test]
fn a_childs_peak_memory_counts() {
    let read = |mib| format!("--cmd=dd if=/dev/zero of=/dev/null bs={mib}M count=1; true");
    let row = ab(&[&read(20), &read(60)]).exits(1).row("command", "peak_memory");
    assert_eq!(row["verdict"], "regressed");
    let growth = row["b"].as_f64().unwrap() - row["a"].as_f64().unwrap();
    assert!((38.0..42.0).contains(&(growth / 1048576.0)), "{row}");
}

#[test]
fn a_command_that_fails_or_hangs_is_neither_a_pass_nor_a_regression() {
    let failed = ab(&["--cmd=true", "--cmd=echo no input >&2; exit 7"]).exits(3);
    assert_eq!(failed.verdict("command", "failed"), "B failed (exit status: 7)\nno input");
    let hung = ab(&["--cmd=true", "--cmd=sleep 600", "--timeout=2s"]).exits(3);
    assert!(hung.verdict("command", "failed").starts_with("B timed out"));
    ab(&["--cmd=true"]).exits(2).says("give --cmd twice");
}

#[test]
fn settings_are_compared_with_the_first_and_may_hold_commas() {
    let run = ab(&["--cmd=sleep ${NAP%,*}", r"--env=NAP=0.05,0.15\,x,0.005"]).exits(1);
    run.verdict("command [NAP=0.15,x]", "regressed");
    run.verdict("command [NAP=0.005]", "improved");
}

#[test]
fn settings_share_one_build() {
    let fixture = Fixture::new();
    fixture.add_benchmark(
        "nap",
        r#"let millis = std::env::var("NAP").unwrap().parse().unwrap();
           bencher.iter(|| std::thread::sleep(std::time::Duration::from_millis(millis)))"#,
    );
    let run = fixture.quick("ab", &["--env=NAP=10,30", "--filter=nap"]).exits(1);
    assert_eq!(run.stderr.matches("Building ").count(), 1);
    assert_eq!(run.json()["b"]["label"], "work tree with NAP=30");
}

#[test]
fn a_project_in_another_language_has_its_own_thresholds() {
    let fixture = Fixture::empty();
    fixture.write("app/seconds", "0.02");
    fixture.commit("Start");
    fixture.write("app/seconds", "0.08");
    let config = "\u{feff}threshold = '30%'\r\nbudget = '1s'\r\n\
        [commands]\r\nbuild = 'echo building; cp seconds built'\r\n\
        benchmarks = { strict = 'sleep $(cat built)', lax = 'sleep $(cat built)' }\r\n\
        [[benchmark]]\r\nmatch = '^lax$'\r\ntime = '2000%'\r\npeak-memory = '500%'\r\n";
    fixture.write("app/benchgate.toml", config);

    let run = Run::of(fixture.command(&["--json"]).current_dir(fixture.root.join("app"))).exits(1);
    run.verdict("strict", "regressed");
    run.verdict("lax", "unchanged");
    assert_eq!(run.row("lax", "peak_memory")["threshold"], 5.0);
    assert!(!fixture.root.join("app/built").exists());
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let fixture = Fixture::empty();
    for (text, advice) in [
        ("\ntreshold = '2%'", "unknown field `treshold`"),
        ("\nthreshold = '2'", "such as 2%"),
        ("[[benchmark]]\nmatch = '('", "unclosed group"),
    ] {
        fixture.write("benchgate.toml", text);
        fixture.ab(&[]).exits(2).says("benchgate.toml").says("line 2").says(advice);
    }
}

#[test]
fn calibration_spends_its_budget_and_asks_more_for_a_finer_threshold() {
    let fixture = Fixture::empty();
    // Every third run is much slower, whichever side makes it.
    let erratic = "--cmd=echo >> runs; [ $(($(wc -l < runs) % 3)) = 0 ] && sleep 0.05; true";
    let needs = |threshold| {
        let args = ["calibrate", "--json", "--budget=1s", erratic, threshold];
        let row = Run::of(&mut fixture.benchgate(&args)).exits(0).json()["benchmarks"][0].clone();
        assert!(row["resolution"].as_f64().unwrap() > 0.02, "{row}");
        row["budget_seconds"].as_f64().unwrap()
    };
    assert!(needs("--threshold=0.1%") > 100.0 * needs("--threshold=500%"));
}

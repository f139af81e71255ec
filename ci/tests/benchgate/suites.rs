//! What a whole suite gets: link orders, a total, other metrics, and no time for what is the same.

use std::collections::HashSet;
use std::fs;

use crate::fixture::{BENCH, Fixture, LIB, Run};

#[test]
fn each_pair_has_a_link_order_and_a_heap_of_its_own() {
    let fixture = Fixture::new();
    let log = fixture.dir.path().join("places");
    let body = format!(
        r#"let distance = (main as fn() as usize).wrapping_sub(fixture::table as fn(_) -> _ as usize);
           let line = format!("{{distance}} {{}}\n", Box::leak(Box::new([0_u8; 999])).as_ptr() as usize % 4096);
           let mut log = std::fs::File::options().create(true).append(true).open({log:?}).unwrap();
           std::io::Write::write_all(&mut log, line.as_bytes()).unwrap();
           bencher.iter(|| fixture::table(100))"#
    );
    fixture.add_benchmark("places", &body);
    fixture.commit("Note where things are");
    let variety = |flags: &[&str]| {
        let run = fixture.quick("ab", &[&["--filter=places"], flags].concat()).exits(0);
        let text = fs::read_to_string(&log).unwrap();
        fs::remove_file(&log).unwrap();
        let column =
            |at| text.lines().map(|line| line.split(' ').nth(at)).collect::<HashSet<_>>().len();
        ([column(0), column(1)], run)
    };
    let ([orders, heaps], run) = variety(&[]);
    assert!(orders >= 6 && heaps >= 6, "{orders} {heaps}");
    assert_eq!(run.json()["method"]["shuffled"], true);

    let ([orders, heaps], run) = variety(&["--no-shuffle"]);
    assert!(orders == 1 && heaps <= 2, "{orders} {heaps}");
    let row = run.row("places", "time");
    assert!(row["high"].as_f64().unwrap() / row["low"].as_f64().unwrap() > 1.04, "{row}");
}

#[test]
fn own_crates_get_one_codegen_unit_unless_the_profile_names_a_number() {
    let fixture = Fixture::new();
    let (wrapper, log) = (fixture.dir.path().join("wrapper"), fixture.dir.path().join("log"));
    fs::write(&wrapper, format!("#!/bin/sh\necho \"$@\" >> {log:?}\nexec \"$@\"\n")).unwrap();
    fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let units = |flags: &[&str]| {
        Run::of(fixture.command(&["--list"]).args(flags).env("RUSTC_WRAPPER", &wrapper)).exits(0);
        let text = fs::read_to_string(&log).unwrap();
        let line = text.lines().rfind(|line| line.contains("--crate-name fixture ")).unwrap();
        let units = line.split(' ').filter_map(|word| word.strip_prefix("codegen-units="));
        Vec::from_iter(units).join(" ")
    };
    assert_eq!(units(&[]), "1");
    assert_eq!(units(&["--keep-codegen-units"]), "");
    fixture.edit("Cargo.toml", "[[bench]]", "[profile.release]\ncodegen-units = 4\n[[bench]]");
    assert_eq!(units(&[]), "4");
}

#[test]
fn the_same_program_is_not_timed_unless_it_reads_what_changed() {
    let fixture = Fixture::new();
    fixture.write("README", "Old");
    fixture.write("data/naps/1", "");
    fixture.write("data/millis", "2");
    fixture.add_benchmark(
        "reads",
        r#"let read = |name| std::fs::read_to_string(name).map_or(20, |text| text.parse().unwrap());
           let naps = std::fs::read_dir("data/naps").unwrap().count() as u64;
           let nap = std::time::Duration::from_millis(read("data/millis") * naps * naps);
           bencher.iter(|| std::thread::sleep(nap))"#,
    );
    fixture.add_benchmark("nothing", "bencher.iter(|| ())");
    fixture.commit("Read files");
    fixture.write("README", "New");
    fixture.write("data/notes", "New");
    let same = fixture.quick("gate", &["--filter=nothing|reads"]).exits(0);
    assert!(same.verdict("nothing", "unchanged").contains("the same program"));
    assert_eq!(same.row("nothing", "time")["calls"], 0);

    let is_caught =
        || fixture.quick("gate", &["--filter=reads"]).exits(1).verdict("reads", "regressed");
    fixture.write("data/millis", "20");
    is_caught();
    fs::remove_file(fixture.root.join("data/millis")).unwrap();
    is_caught();
    fixture.write("data/millis", "2");
    fixture.write("data/naps/2", "");
    fixture.write("data/naps/3", "");
    is_caught();
}

#[test]
fn a_benchmark_that_only_asks_whether_a_file_exists_is_caught() {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "commands.benchmarks.nap = 'sh nap'");
    fixture.write("nap", "[ -f slow ] && exec sleep 0.3; exec sleep 0.02");
    fixture.commit("Start");
    fixture.write("slow", "");
    fixture.quick("gate", &[]).exits(1);
}

#[test]
fn a_total_that_runs_out_leaves_the_gate_in_doubt() {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "commands.benchmarks = { x = 'sh nap', y = 'sh nap' }");
    fixture.write("nap", "exec sleep 0.1");
    fixture.commit("Start");
    fixture.write("nap", "exec sleep 0.10");
    let run = Run::of(&mut fixture.benchgate(&["gate", "--json", "--total=1s"])).exits(4);
    assert!(run.verdict("y", "inconclusive").starts_with("the time ran out"));
}

#[test]
fn other_metrics_explain_the_time_and_block_only_by_a_rule() {
    let fixture = Fixture::new();
    let nap = "std::thread::sleep(std::time::Duration::from_millis(5))";
    let boxes = "for i in 0..BOXES { std::hint::black_box(Box::new(i)); }";
    fixture
        .add_benchmark("naps", &format!("bencher.iter(|| {{ fixture::table(100_000); {nap} }})"));
    fixture.add_benchmark("boxes", &format!("bencher.iter(|| {boxes})"));
    fixture.edit(BENCH, "fn main", "const BOXES: u32 = 1000;\nfn main");
    fixture.edit(LIB, "pub fn table", "#[inline(never)]\npub fn table");
    fixture.commit("Add benchmarks");
    fixture.edit(BENCH, "millis(5)", "millis(25)");
    fixture.edit(BENCH, "u32 = 1000", "u32 = 3000");

    let metrics = "--metrics=cpu_time,allocations,instructions";
    let run = fixture.ab(&["--filter=naps|boxes", metrics]).exits(1);
    assert!(run.verdict("naps", "regressed").contains("with the same instructions"));
    let allocations = run.row("boxes", "allocations");
    assert_eq!([&allocations["a"], &allocations["b"]], [1000.0, 3000.0]);
    assert!((2.9..3.1).contains(&run.row("boxes", "instructions")["ratio"].as_f64().unwrap()));
    assert!(run.row("naps", "cpu_time")["b"].as_f64().unwrap() < 0.02);

    fixture.write("benchgate.toml", "[[benchmark]]\nmatch = ''\ntime = '2000%'\n");
    fixture.ab(&["--filter=boxes", "--metrics=allocations"]).exits(0);
    fixture.edit("benchgate.toml", "time", "allocations = '50%'\ntime");
    fixture.ab(&["--filter=boxes"]).exits(1);
    fixture.ab(&["--metrics=cycles"]).exits(2).says("expected one of time");
}

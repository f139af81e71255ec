//! `import`, `compare`, `detect` and `history`.

use std::fs;

use serde_json::json;

use crate::{MARKUP, Project};

#[test]
fn an_imported_regression_is_found_at_its_commit_and_recovers() {
    let project = Project::new();
    assert!(project.run("detect", 2).1.contains("there is no history"));
    let measure = |message, times: &[f64]| {
        times.iter().for_each(|&time| project.measure(message, &[("parse", time), ("calm", 1.0)]));
    };
    measure("Tidy", &[1.0, 1.01, 0.99, 1.0]);
    measure("Validate twice", &[1.4]);
    assert_eq!(project.json("detect --strict", 4)["series"][1]["changes"], json!([]));
    measure("Tidy", &[1.41, 1.39]);

    let text = project.run("detect --out .", 1).0;
    assert!(text.contains("Validate twice") && text.contains("benchgate bisect "), "{text}");
    assert!(fs::read_to_string(project.path("findings.md")).unwrap().contains("`Validate twice`"));
    assert_eq!(project.json("detect", 1)["series"][1]["changes"][0]["index"], 4);
    project.run("detect --filter calm", 0);
    project.run("detect --threshold 50%", 0);
    project.run("detect --branch HEAD~3", 0);
    assert!(project.run("detect --github o/r", 2).1.contains("GITHUB_TOKEN"));

    measure("Validate once", &[1.0, 1.01, 0.99]);
    assert_eq!(project.json("detect", 0)["findings"][0]["state"], "recovered");
}

#[test]
fn a_file_is_imported_once_and_a_bad_one_stops_them_all() {
    let project = Project::new();
    project.measure("First", &[("a", 1.0)]);
    assert_eq!(project.json("import times.json", 0)["added"], 0);
    project.write("good.json", &[("a", 2.0)]);
    fs::write(project.path("cut.json"), "{\n\"results\": [").unwrap();
    assert!(
        project
            .run("import good.json cut.json", 2)
            .1
            .contains("cut.json, line 2: the file is cut off")
    );
    assert_eq!(project.json("import good.json", 0)["added"], 1);
}

#[test]
fn a_runner_with_a_new_host_name_and_clock_has_the_same_history() {
    let project = Project::new();
    for (host, clock) in [("ci-1", "2.80GHz"), ("ci-2", "2.801GHz")] {
        let machine = json!({ "node": host, "cpu": { "brand_raw": format!("Xeon @ {clock}") } });
        let rows = json!([{ "fullname": "a", "stats": { "mean": clock.len() } }]);
        fs::write(
            project.path("f"),
            json!({ "machine_info": machine, "benchmarks": rows }).to_string(),
        )
        .unwrap();
        project.run("import f", 0);
    }
    assert_eq!(project.json("detect", 0)["series"][0]["points"], 2);
}

#[test]
fn series_from_a_file_keep_their_order_and_count_their_gaps() {
    let project = Project::new();
    let lines = r#"{"name": "z", "values": [1, null, 1, 1, 1, 2, 2, 2, 2]}
        {"name": "a", "values": [4, 4, 4, 4, 2, 2, 2, 2]}"#;
    fs::write(project.path("lines"), lines).unwrap();
    let series = &project.json("detect --series lines", 1)["series"];
    let change = |n: usize| {
        (
            series[n]["changes"][0]["index"].as_u64(),
            (series[n]["changes"][0]["ratio"].as_f64().unwrap() * 100.0).round(),
        )
    };
    assert_eq!([change(0), change(1)], [(Some(5), 200.0), (Some(4), 50.0)]);
    project.run("detect --series lines --filter a", 0);
}

#[test]
fn compare_gives_verdicts_and_keeps_names_as_text() {
    let project = Project::new();
    let name = &format!("{MARKUP}\u{1}\n# heading");
    project.write("old", &[(name, 1.0), ("calm", 1.0), ("gone", 1.0)]);
    project.write("new", &[(name, 1.5), ("calm", 1.0)]);
    let rows = project.json("compare old new --out out", 1)["results"].take();
    assert_eq!(
        [0, 1, 2].map(|n| rows[n]["verdict"].clone()),
        ["regressed", "unchanged", "missing"]
    );
    assert!((rows[0]["ratio"].as_f64().unwrap() - 1.5).abs() < 1e-6);
    project.run("compare new old", 0);

    let markdown = fs::read_to_string(project.path("out/report.md")).unwrap();
    let quoted =
        format!("| `` {}  # heading `` | time | **regressed** |", MARKUP.replace('|', "\\|"));
    assert!(markdown.contains(&quoted), "{markdown}");
    let junit = fs::read_to_string(project.path("out/junit.xml")).unwrap();
    assert!(junit.contains(r#"tests="3" failures="1" errors="0" skipped="1""#));
    assert!(!junit.contains("<script") && !junit.contains("\"a\"") && !junit.contains('\u{1}'));
}

#[test]
fn compare_says_how_little_single_values_show_and_fails_on_a_failure() {
    let project = Project::new();
    for (file, text) in [
        ("old", "BenchmarkA 1 100 ns/op\n"),
        ("new", "BenchmarkA 1 150 ns/op\n"),
        ("bad", "--- FAIL: BenchmarkA\n"),
    ] {
        fs::write(project.path(file), text).unwrap();
    }
    assert!(project.run("compare old new", 0).0.contains("could be noise"));
    assert_eq!(project.json("compare old new --strict", 4)["results"][0]["low"], json!(null));
    project.run("compare old bad", 3);
}

#[test]
fn a_throwaway_clone_pulls_renames_and_exports() {
    let (first, second) = (Project::new(), Project::new());
    first.measure("First", &[("old", 1.0)]);
    first.git(&["init", "-q", "--bare", "remote"]);
    assert_eq!(first.json("history push ./remote", 0)["runs"], 1);
    second.git(&["remote", "add", "origin", first.path("remote").to_str().unwrap()]);
    assert_eq!(second.json("history pull", 0)["runs"], 1);
    second.run("history rename old new", 0);
    second.run("history export all.csv", 0);
    assert_eq!(
        fs::read_to_string(second.path("all.csv")).unwrap().matches(",new,time,s,ok,").count(),
        5
    );
    second.run("history export all.xls", 2);
    second.run("history pull ./nowhere", 3);
}

#[test]
fn detection_keeps_to_the_configured_thresholds() {
    let project = Project::new();
    for time in [1.0, 1.0, 1.0, 1.0, 1.2, 1.2, 1.2, 1.2] {
        project.measure("Change", &[("io", time)]);
    }
    project.run("detect", 1);
    for config in ["threshold = '30%'", "[[benchmark]]\nmatch = 'io'\ntime = '30%'"] {
        std::fs::write(project.path("benchgate.toml"), config).unwrap();
        project.run("detect", 0);
    }
}

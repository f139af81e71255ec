//! `compare` on two points of the history.

use benchgate_history::{Measurement, Outcome};
use benchgate_stats::Metric;
use serde_json::Value;

use crate::Project;
use crate::runs::{depend, paired, result, time};

fn verdicts(result: &Value) -> Vec<String> {
    let line = |row: &Value| format!("{} {}", row["name"], row["verdict"]).replace('"', "");
    result["results"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn two_tags_are_compared_worst_first_with_the_noise_of_separate_runs() {
    let project = Project::new();
    for n in 0..12 {
        let (is_new, swing) = (n >= 6, [1.0, 1.2, 0.9, 1.1][n % 4]);
        let level = |new: f64| if is_new { new } else { 1.0 };
        let mut results = vec![
            time("calm", 1.0),
            time("slow", level(1.1)),
            time("slowest", level(2.0)),
            time("fast", level(0.5)),
            time("noisy", swing),
            Measurement { workload: Some(is_new.to_string()), ..time("other", level(3.0)) },
        ];
        results.extend(is_new.then(|| time("new", 1.0)));
        project.commit("Change");
        project.store(results, |_| ());
    }
    project.git(&["tag", "v1", "HEAD~9"]);
    project.git(&["tag", "-a", "-m", "Two", "v2", "HEAD~2"]);

    let result = project.json("compare v1 v2 --out out", 1);
    let expected = "slowest regressed, slow regressed, fast improved, noisy inconclusive, \
                    other workload-changed, new missing, calm unchanged";
    assert_eq!(verdicts(&result).join(", "), expected);
    assert!(result["results"][3]["ratio"].as_f64() > Some(1.3));
    let words = shlex::split(result["next"][0].as_str().unwrap()).unwrap();
    assert_eq!([&words[1], &words[5]], ["ab", "^(fast|noisy|slow|slowest)$"]);
    assert!(result["a"]["commit"].as_str().unwrap().starts_with(&words[2]));
    assert!(project.path("out/report.html").is_file());
    project.run("compare v1 v2 --filter noisy", 0);
    project.run("compare v1 v2 --filter noisy --strict", 4);
    project.run("compare v1 v2 --filter nothing", 2);
    assert!(project.run("compare v1 v1", 2).1.contains("the same run"));
    assert!(project.run("compare v1 v2 --machine x", 2).1.contains("no machine \"x\", only"));
}

#[test]
fn a_side_can_be_a_dependency_set_a_setting_or_another_branch() {
    let project = Project::new();
    project.commit("First");
    project.store(vec![paired("a", 1.0)], |run| depend(run, "hash", "1.0.4"));
    project.store(vec![paired("a", 1.2)], |run| depend(run, "hash", "1.1.0"));
    let result = project.json("compare HEAD --dep hash=1.0,1.1", 1);
    assert_eq!(result["moved"][0]["to"], "1.1.0");
    assert!(result["next"][0].as_str().unwrap().contains(" --dep hash=1.0.4,1.1.0 "), "{result}");

    for (threads, ratio) in [("1", 1.0), ("4", 0.3)] {
        let setting = [("THREADS".to_owned(), threads.to_owned())];
        project.store(vec![paired("a", ratio)], |run| run.settings = setting.into());
    }
    let result = project.json("compare HEAD --setting THREADS=4,1", 1);
    assert!(result["next"][0].as_str().unwrap().contains(" --env THREADS=4,1 "), "{result}");

    for (branch, ratio) in [("left", 1.0), ("right", 1.5)] {
        project.git(&["checkout", "-q", "-b", branch, "main"]);
        project.commit(branch);
        project.store(vec![paired("a", ratio)], |_| ());
    }
    project.git(&["checkout", "-q", "main"]);
    assert_eq!(verdicts(&project.json("compare left right", 1)), ["a regressed"]);
}

#[test]
fn what_cannot_be_compared_is_named() {
    let crash = result("a", Metric::Time, Outcome::Failed("it crashed".into()));
    let project = Project::with_runs([vec![time("a", 1.0)], vec![time("a", 2.0)], vec![crash]]);
    assert!(
        project.run("compare HEAD~2 HEAD~1", 0).0.contains("one value a side gives no interval")
    );
    assert!(project.run("compare HEAD~1 HEAD", 3).0.contains("in B, it crashed"));
    project.commit("Not measured");
    assert!(project.run("compare HEAD~1 HEAD", 2).1.contains("`benchgate run HEAD`"));
    project.store(vec![time("a", 1.0)], |run| run.machine_class = "another".into());
    assert!(project.run("compare HEAD~2 HEAD", 2).1.contains("and HEAD on another"));
    assert!(
        project.run("compare old.txt HEAD", 2).1.contains("old.txt is no file, and no revision")
    );
}

#[test]
fn two_libtest_logs_give_no_interval() {
    let project = Project::new();
    for (file, figures) in
        [("old", "1,000 ns/iter (+/- 2,000)"), ("new", "1,100 ns/iter (+/- 600)")]
    {
        std::fs::write(project.path(file), format!("test a ... bench: {figures}\n")).unwrap();
    }
    let text = project.run("compare old new", 0).0;
    assert!(
        text.contains("one value a side gives no interval") && !text.contains("% to"),
        "{text}"
    );
}

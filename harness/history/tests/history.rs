//! The history, with real files and real git.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use benchgate_history::*;
use benchgate_stats::timeline::Environment;
use benchgate_stats::{Machine, Metric, Sample};
use parquet::file::reader::SerializedFileReader;
use parquet::record::RowAccessor;
use tempfile::{TempDir, tempdir};

const ORIGIN: Remote<'_> = Remote { name: "origin", branch: "history" };

fn git(folder: &Path, line: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]).args(line.split(' '));
    let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

struct Project {
    folder: TempDir,
    checkout: Checkout,
    history: History,
}

impl Project {
    fn new() -> Self {
        let folder = tempdir().unwrap();
        git(folder.path(), "init -q -b main");
        let checkout = Checkout::discover(folder.path()).unwrap().unwrap();
        Self { history: History::open(&checkout.history_path()).unwrap(), folder, checkout }
    }

    fn sharing(remote: &TempDir) -> Self {
        git(remote.path(), "init -q --bare");
        let project = Self::new();
        project.git(&format!("remote add origin {}", remote.path().display()));
        project
    }

    fn git(&self, line: &str) {
        git(self.folder.path(), line);
    }

    fn commit(&self, name: &str) -> Commit {
        fs::write(self.folder.path().join(name), name).unwrap();
        self.git("add .");
        self.git(&format!("commit -qm {name}"));
        self.checkout.commit("HEAD").unwrap()
    }

    fn add(&mut self, run: Run) {
        assert_eq!(self.history.add(&[run]).unwrap(), 1);
    }

    fn environment(&self) -> Environment {
        self.history.environments(Some(&self.checkout), None).unwrap().environments.remove(0)
    }
}

fn run(commit: Option<&Commit>, name: &str, value: f64) -> Run {
    let outcome = Outcome::Samples(vec![value]);
    let results =
        vec![Measurement { name: name.into(), metric: Metric::Time, workload: None, outcome }];
    Run { results, ..Run::new("test", commit.cloned(), Machine::default()) }
}

/// The first format of a run, which every later version must read.
fn frozen() -> Run {
    serde_json::from_str(include_str!("run-1.json")).unwrap()
}

#[test]
fn a_run_comes_back_whole_and_is_stored_once() {
    let mut project = Project::new();
    project.add(frozen());
    assert_eq!(project.history.add(&[Run { measured_at_ms: 5, ..frozen() }]).unwrap(), 0);
    let [id] = &project.history.run_ids().unwrap()[..] else { panic!() };
    assert_eq!(project.history.run(id).unwrap(), Some(frozen()));
    assert_eq!(project.history.latest("big", &frozen().settings).unwrap(), Some(frozen()));
    assert!(project.history.add(&[run(None, "a", 1.0), run(None, "a", f64::NAN)]).is_err());
    assert_eq!(project.history.run_ids().unwrap().len(), 1);
}

#[test]
fn a_newer_or_foreign_file_is_refused_unchanged() {
    let project = Project::new();
    let [newer, database, text] = [
        project.checkout.history_path(),
        project.folder.path().join("db"),
        project.folder.path().join("text"),
    ];
    rusqlite::Connection::open(&newer).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    rusqlite::Connection::open(&database).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    fs::write(&text, "my notes").unwrap();
    for (path, message) in
        [(newer, "upgrade Benchgate"), (database, "not a Benchgate"), (text, "not a Benchgate")]
    {
        let before = fs::read(&path).unwrap();
        assert!(matches!(History::open(&path), Err(Error::Refused(why)) if why.contains(message)));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
fn a_rebased_commit_keeps_its_results_and_a_dropped_one_stays() {
    let mut project = Project::new();
    let root = project.commit("root");
    project.git("checkout -qb topic");
    let (kept, dropped) = (project.commit("kept"), project.commit("dropped"));
    project.git("checkout -qb other main");
    let elsewhere = project.commit("elsewhere");
    for (commit, value) in [(&dropped, 3.0), (&kept, 2.0), (&root, 1.0), (&elsewhere, 9.0)] {
        project.add(run(Some(commit), "a", value));
    }
    project.git("checkout -q main");
    project.commit("upstream");
    project.git("checkout -q topic");
    project.git("reset -q --hard HEAD~");
    project.git("rebase -q main");

    let rebased = project.checkout.commit("HEAD").unwrap();
    let environment = project.environment();
    let (here, gone): (Vec<_>, Vec<_>) =
        environment.points.iter().zip(&environment.series[0].values).partition(|(p, _)| !p.gone);
    assert_eq!((here.len(), *here[0].1, *here[1].1, *gone[0].1), (2, 1.0, 2.0, 3.0));
    assert_eq!(here[1].0.rebased_from, Some(kept.id));
    assert_eq!(Vec::from_iter(here[1].0.commits.iter().map(|c| &c.summary)), ["upstream", "kept"]);
    let wanted = Wanted {
        commit: &rebased,
        machine_class: "",
        settings: &Settings::new(),
        dependencies: None,
    };
    assert_eq!(Vec::from_iter(project.history.measured(wanted).unwrap()), ["a"]);
    assert!(
        project.history.measured(Wanted { machine_class: "big", ..wanted }).unwrap().is_empty()
    );
    let dependencies = Some(&frozen().dependencies);
    assert!(project.history.measured(Wanted { dependencies, ..wanted }).unwrap().is_empty());
}

#[test]
fn parts_of_a_suite_make_one_point_and_an_upgrade_another() {
    let mut project = Project::new();
    let commit = project.commit("still");
    for (name, value, version) in
        [("a", 1.0, "1.0"), ("b", 2.0, "1.0"), ("a", 1.1, "1.0"), ("b", 3.0, "1.1")]
    {
        let dependencies = [("hash".into(), [version.into()].into())].into();
        project.add(Run { dependencies, ..run(Some(&commit), name, value) });
    }
    let environment = project.environment();
    assert_eq!(
        (&environment.series[0].points, &environment.series[1].points),
        (&vec![0, 1], &vec![0, 2])
    );
    assert!(environment.points[2].commits.is_empty());
    assert_eq!(environment.points[2].moved[0].to_string(), "hash 1.0 → 1.1");
}

#[test]
fn ratios_make_one_series_across_references_and_machine_drift() {
    let mut project = Project::new();
    let commits = ["c0", "c1", "c2", "c3", "c4"].map(|name| project.commit(name));
    // The commit, its reference, the ratio, and what the reference took that day.
    let measurements = [
        (0, "first", 1.0, 8.0),
        (1, "first", 1.5, 8.0),
        (2, &*commits[1].id, 2.0, 99.0),
        (2, "third", 4.0, 1.0),
        (3, "third", 2.0, 77.0),
        (4, "stranger", 1.0, 50.0),
    ];
    for (commit, reference, ratio, a) in measurements {
        let mut run = run(Some(&commits[commit]), "a", 0.0);
        run.reference = Some(Build { commit: reference.into(), ..Build::default() });
        run.results[0].outcome = Outcome::Pairs(vec![Sample { a, b: a * ratio, ratio }]);
        project.add(run);
    }
    let series = &project.environment().series[0];
    assert_eq!(series.values, [8.0, 12.0, 24.0, 24.0, 12.0, 50.0]);
    assert_eq!(series.unbridged, [5]);
}

#[test]
fn a_renamed_benchmark_keeps_its_past_in_every_clone() {
    let remote = tempdir().unwrap();
    let (mut first, mut second) = (Project::sharing(&remote), Project::sharing(&remote));
    first.history.add(&[run(None, "old", 1.0), run(None, "new", 2.0)]).unwrap();
    assert!(first.history.rename("unknown", "new").is_err());
    first.history.rename("old", "new").unwrap();
    first.history.push(&first.checkout, ORIGIN).unwrap();
    second.history.pull(&second.checkout, ORIGIN).unwrap();
    let [series] = &second.environment().series[..] else { panic!() };
    assert_eq!((&*series.name, series.values.len()), ("new", 2));
}

#[test]
fn runners_that_push_at_once_all_keep_their_runs() {
    let remote = tempdir().unwrap();
    let runners = [0, 1, 2, 3].map(|_| Project::sharing(&remote));
    std::thread::scope(|scope| {
        for (mut runner, number) in runners.into_iter().zip(0..) {
            scope.spawn(move || {
                for round in 0..2 {
                    runner.add(run(None, "a", f64::from(number * 2 + round) / 7.0));
                    assert_eq!(runner.history.push(&runner.checkout, ORIGIN).unwrap(), 1);
                }
            });
        }
    });
    let mut reader = Project::sharing(&remote);
    assert_eq!(reader.history.pull(&reader.checkout, ORIGIN).unwrap().runs, 8);
    assert_eq!(reader.history.pull(&reader.checkout, ORIGIN).unwrap().runs, 0);
    assert_eq!(reader.history.push(&reader.checkout, ORIGIN).unwrap(), 0);
    assert_eq!(reader.history.add(&[run(None, "a", 3.0 / 7.0)]).unwrap(), 0);
}

#[test]
fn a_branch_of_code_or_of_a_newer_format_is_refused_and_a_damaged_file_left_out() {
    let remote = tempdir().unwrap();
    let mut project = Project::sharing(&remote);
    let root = project.folder.path().to_owned();
    let publish = |project: &Project, name: &str| {
        project.commit(name);
        project.git("push -q origin HEAD:history");
    };
    publish(&project, "code");
    assert!(matches!(project.history.push(&project.checkout, ORIGIN), Err(Error::Refused(_))));
    fs::write(root.join("benchgate-history.json"), r#"{"format": 2}"#).unwrap();
    publish(&project, "newer");
    assert!(matches!(project.history.pull(&project.checkout, ORIGIN), Err(Error::Refused(_))));
    fs::write(root.join("benchgate-history.json"), r#"{"format": 1}"#).unwrap();
    fs::create_dir(root.join("runs")).unwrap();
    fs::write(root.join(format!("runs/{}.json", "a".repeat(32))), "{").unwrap();
    fs::write(root.join(format!("runs/{}.json", "b".repeat(32))), include_str!("run-1.json"))
        .unwrap();
    publish(&project, "damaged");
    let pulled = project.history.pull(&project.checkout, ORIGIN).unwrap();
    assert_eq!((pulled.runs, pulled.damaged.len()), (1, 1));
}

#[test]
fn exports_hold_every_sample_and_no_formula() {
    let mut project = Project::new();
    project.add(frozen());
    let path = project.folder.path().join("export");
    let export = |format| project.history.export(format, File::create(&path).unwrap()).unwrap();

    export(Format::Json);
    let json: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(serde_json::from_value::<Run>(json["runs"][0].clone()).unwrap(), frozen());

    export(Format::Csv(Table::Samples));
    let rows: Vec<_> =
        csv::Reader::from_path(&path).unwrap().records().map(Result::unwrap).collect();
    assert_eq!(
        (rows.len(), &rows[0][3], &rows[0][8], &rows[1][14]),
        (5, "'=1+1, \"quoted\"", "'@sum", "0.2")
    );
    export(Format::Csv(Table::Dependencies));
    assert_eq!(fs::read_to_string(&path).unwrap().matches(",hash,").count(), 2);

    export(Format::Parquet(Table::Samples));
    let reader = SerializedFileReader::new(File::open(&path).unwrap()).unwrap();
    let rows: Vec<_> = reader.into_iter().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &**rows[0].get_string(8).unwrap()), (5, "@sum"));
    assert_eq!(
        (rows[2].get_double(16).unwrap(), &**rows[3].get_string(11).unwrap()),
        (1.5, "failed")
    );
}

#[test]
fn a_series_can_rise_from_a_reference_of_zero() {
    let mut project = Project::new();
    let mut run = run(Some(&project.commit("allocates")), "a", 0.0);
    run.reference = Some(Build::default());
    run.results[0].outcome = Outcome::Pairs(vec![Sample { a: 0.0, b: 1e9, ratio: 1e9 }]);
    project.add(run);
    assert_eq!(project.environment().series[0].values, [1e9]);
}

#[test]
fn a_backport_is_not_the_commit_that_it_copies() {
    let mut project = Project::new();
    let (root, fix) = (project.commit("root"), project.commit("fix"));
    project.git("checkout -qb release HEAD~");
    project.commit("older");
    project.git("cherry-pick main");
    let backport = project.checkout.commit("HEAD").unwrap();
    let backport = Commit { committed_at: fix.committed_at + 60, ..backport };
    project.git("checkout -q main");
    project.add(run(Some(&root), "a", 1.0));
    project.add(run(Some(&backport), "a", 9.0));
    assert_eq!(project.environment().series[0].values, [1.0]);
}

//! Whatever git can check out is measured, and both sides get their files in the same way.

use std::fs;

use crate::fixture::{BRIEF, Fixture, Run};

/// Its benchmark sleeps for the seconds that the files in `data` add up to.
const CONFIG: &str = "commands.benchmarks.nap = 'sh nap'";
const NAP: &str = "nap";

/// Two commits, of which the second is three times as slow.
fn two_commits(fixture: Fixture) -> Fixture {
    fixture.write("benchgate.toml", CONFIG);
    fixture.write("data/large", "0.03");
    for (own, message) in [("0.01", "Start"), ("0.09", "Slow down")] {
        fixture.write(NAP, &format!("exec sleep {own} $(cat data/large 2>/dev/null)"));
        fixture.commit(message);
    }
    fixture
}

#[track_caller]
fn is_three_times_as_slow(fixture: &Fixture) {
    let run = fixture.quick("ab", &["HEAD~1"]).exits(1);
    let row = run.row(NAP, "time");
    assert!(row["a"].as_f64().unwrap() > 0.04 && row["b"].as_f64().unwrap() > 0.12, "{row}");
    assert_eq!(run.json()["b"]["dirty"], false);
}

#[test]
fn a_sparse_checkout_has_all_its_files_on_both_sides() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let fixture = two_commits(Fixture::empty());
        fixture.git(&["sparse-checkout", "set", index, "elsewhere"]);
        assert!(!fixture.root.join("data").exists());
        is_three_times_as_slow(&fixture);
        assert!(!fixture.root.join("data").exists());
    }
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let mut fixture = two_commits(Fixture::empty());
        fixture.git(&["config", "uploadpack.allowFilter", "true"]);
        fixture.git(&["clone", filter, &fixture.url(), "../partial"]);
        fixture.root = fixture.dir.path().join("partial");
        fixture.quick("run", &["HEAD"]).exits(0);
        is_three_times_as_slow(&fixture);
    }
}

#[test]
fn a_repository_with_sha_256_ids_is_measured() {
    let fixture = Fixture::empty();
    fs::remove_dir_all(fixture.root.join(".git")).unwrap();
    fixture.git(&["init", "--initial-branch=main", "--object-format=sha256"]);
    is_three_times_as_slow(&two_commits(fixture));
}

#[test]
fn a_commit_and_its_clean_work_tree_have_the_same_bytes() {
    let fixture = Fixture::empty();
    fixture.git(&["config", "filter.coded.clean", "tr a-z A-Z"]);
    fixture.git(&["config", "filter.coded.smudge", "tr A-Z a-z"]);
    fixture.write(".gitattributes", "*.txt eol=crlf\n*.bin filter=coded\n");
    fixture.write("lines.txt", "one\r\n");
    fixture.write("large.bin", "real");
    let seen = fixture.dir.path().join("seen");
    let build = format!("cat lines.txt large.bin >> '{}'", seen.display());
    fixture.write(
        "benchgate.toml",
        &format!("[commands]\nbuild = {build:?}\nbenchmarks.idle = 'true'"),
    );
    fixture.commit("Start");
    assert_eq!(fixture.git(&["show", "HEAD:large.bin"]), "REAL");
    Run::of(&mut fixture.command(&["--budget=100ms", "--threshold=500%"])).exits(0);
    assert_eq!(fs::read_to_string(seen).unwrap(), "one\r\nreal".repeat(2));
}

#[test]
fn a_second_work_tree_waits_for_the_first() {
    let fixture = Fixture::empty();
    let busy = fixture.dir.path().join("busy");
    let build = format!("mkdir '{0}' && sleep 0.5 && rmdir '{0}'", busy.display());
    fixture.write(
        "benchgate.toml",
        &format!("[commands]\nbuild = {build:?}\nbenchmarks.idle = 'true'"),
    );
    fixture.commit("Start");
    fixture.git(&["worktree", "add", "--detach", "../second"]);
    let in_folder = |folder: &str| {
        let mut command = fixture.command(&["--budget=100ms", "--threshold=500%"]);
        Run::of(command.current_dir(fixture.root.join(folder))).exits(0).stderr
    };
    let said = std::thread::scope(|scope| {
        let first = scope.spawn(|| in_folder("."));
        in_folder("../second") + &first.join().unwrap()
    });
    assert!(said.contains("Waiting for another benchgate"), "{said}");
}

#[test]
fn the_variables_of_a_git_hook_do_not_lead_to_the_users_index() {
    let fixture = two_commits(Fixture::empty());
    let before = fixture.state();
    let mut command = fixture.command(&BRIEF);
    command.env("GIT_DIR", fixture.root.join(".git")).env("GIT_INDEX_FILE", ".git/index");
    Run::of(command.arg("HEAD~1")).exits(1);
    assert_eq!(fixture.state(), before);
}

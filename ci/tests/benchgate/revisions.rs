//! Which two states of the source are compared.

use crate::fixture::{APPLY, Fixture, LIB, QUICK, Run};

#[test]
fn every_push_of_a_branch_is_compared_with_the_merge_base() {
    let fixture = Fixture::new();
    let base = fixture.git(&["rev-parse", "HEAD"]);
    fixture.write("notes", "main moves on");
    fixture.commit("Take notes");
    fixture.git(&["switch", "--create", "topic", &base]);
    fixture.make_join_quadratic();
    fixture.commit("Slow down");
    fixture.write("more", "nothing that matters");
    fixture.commit("Push again");

    let run = fixture.ab(&[]).exits(1);
    assert_eq!(run.json()["a"]["commit"], base);
    assert_eq!(run.json()["b"]["dirty"], false);
}

#[test]
fn the_work_tree_counts_as_it_is_and_is_left_alone() {
    let fixture = Fixture::new();
    fixture.write("doomed", "deleted, but not staged");
    fixture.commit("Add a file");
    std::fs::remove_file(fixture.root.join("doomed")).unwrap();
    fixture.make_join_quadratic();
    fixture.git(&["add", LIB]);
    fixture.edit(LIB, "pub type Row", "mod untracked;\npub type Row");
    fixture.write("src/untracked/mod.rs", "");
    let before = fixture.state();

    let subfolder = fixture.root.join("src/untracked");
    let run = Run::of(fixture.command(&QUICK).current_dir(subfolder)).exits(1);
    run.verdict(APPLY, "regressed");
    assert_eq!(run.json()["b"]["dirty"], true);
    assert_eq!(fixture.state(), before);
}

#[test]
fn an_unknown_revision_is_bad_input() {
    let fixture = Fixture::new();
    let run = fixture.ab(&["main", "no-such-branch"]).exits(2);
    assert!(run.json()["error"].is_string());
    run.says("unknown revision `no-such-branch`");
    fixture.ab(&["main..main"]).exits(2).says("two arguments");
}

#[test]
fn a_folder_that_is_no_repository_is_bad_input() {
    let fixture = Fixture::new();
    let run = Run::of(fixture.command(&[]).current_dir(fixture.dir.path()));
    run.exits(2).says("is not in a git repository");
}

#[test]
fn a_repository_without_cargo_is_bad_input() {
    let fixture = Fixture::new();
    fixture.git(&["rm", "Cargo.toml"]);
    fixture.ab(&[]).exits(2).says("work tree has no Cargo.toml");
}

#[test]
fn a_shallow_clone_is_told_the_command_that_deepens_it() {
    let mut fixture = Fixture::new();
    fixture.git(&["switch", "--create", "topic"]);
    fixture.make_join_quadratic();
    fixture.commit("Slow down");
    fixture.git(&["switch", "main"]);
    let url = format!("file://{}", fixture.root.display());
    fixture.git(&["clone", "--depth=1", "--branch=topic", &url, "../shallow"]);
    fixture.root = fixture.dir.path().join("shallow");

    fixture.ab(&["HEAD~1"]).exits(2).says("shallow clone");
    let run = fixture.ab(&[]).exits(2).says("shallow clone");
    let advice = run.stderr.split('`').find(|text| text.starts_with("git "));
    let words = advice.unwrap().split(' ').skip(1);
    fixture.git(&words.map(|word| word.trim_matches('\'')).collect::<Vec<_>>());
    fixture.ab(&[]).exits(1);
}

#[test]
fn a_bad_flag_is_refused_with_an_example() {
    let fixture = Fixture::new();
    for (flag, advice) in [
        ("--threshold=2", "such as 2%"),
        ("--threshold=NaN%", "such as 2%"),
        ("--budget=15", "15s"),
        ("--timeout=0s", "above zero"),
        ("--filter=(", "unclosed group"),
        ("--out=Cargo.toml/x", "cannot use --out"),
    ] {
        Run::of(&mut fixture.command(&[flag])).exits(2).says(advice);
    }
}

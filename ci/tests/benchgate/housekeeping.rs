//! The cache's limit, `benchgate clean` and `benchgate init`.

use std::fs;

use serde_json::Value;

use crate::fixture::{Fixture, Run};

fn cached(fixture: &Fixture) -> Vec<String> {
    let folders = fs::read_dir(fixture.dir.path().join("the cache/benchgate")).unwrap().flatten();
    let built = folders.filter(|folder| folder.path().join("trees/common").exists());
    let mut names =
        Vec::from_iter(built.map(|it| format!("{:.3}", it.file_name().to_string_lossy())));
    names.sort();
    names
}

#[test]
fn the_cache_drops_what_was_used_longest_ago_and_can_be_emptied() {
    let fixture = Fixture::sleeping();
    fixture.write("large", &"x".repeat(40_000_000));
    fixture.commit("Start");
    let build = |name: &str, limit| {
        let folder = fixture.dir.path().join(name);
        if !folder.exists() {
            fixture.git(&["clone", ".", folder.to_str().unwrap()]);
        }
        Run::of(
            fixture.command(&["--list"]).current_dir(folder).env("BENCHGATE_CACHE_LIMIT", limit),
        )
    };
    for name in ["one", "two", "one", "six"] {
        build(name, "115MB").exits(0);
    }
    assert_eq!(cached(&fixture), ["one", "six"]);
    build("one", "lots").exits(2).says("like 20GB");

    let cleaned = Run::of(&mut fixture.benchgate(&["clean", "--json"])).exits(0).json();
    assert!(cleaned["bytes"].as_u64().unwrap() > 80_000_000);
    assert_eq!(fs::read_dir(fixture.dir.path().join("the cache/benchgate")).unwrap().count(), 0);
    build("one", "1MB").exits(0).says("are not kept");
    assert!(cached(&fixture).is_empty());
}

fn yaml(fixture: &Fixture, path: &str) -> Value {
    serde_norway::from_str(&fs::read_to_string(fixture.root.join(path)).unwrap()).unwrap()
}

#[test]
fn init_writes_the_workflows_for_github_and_replaces_none() {
    let fixture = Fixture::empty();
    fixture.write("my app/Cargo.toml", "[workspace]");
    fixture.commit("Start");
    let init =
        || Run::of(&mut fixture.benchgate(&["init", "--source=https://github.com/team/gate.git"]));
    init().exits(2).says("--host");

    fixture.git(&["remote", "add", "origin", "git@github.com:team/gitlab-tools.git"]);
    fixture.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]);
    init().exits(0);
    let workflow = yaml(&fixture, ".github/workflows/benchgate.yml");
    let step = &workflow["jobs"]["gate"]["steps"][1];
    assert_eq!(step["uses"], format!("team/gate@v{}", env!("CARGO_PKG_VERSION")));
    assert_eq!(step["with"]["working-directory"], "my app");
    assert_eq!(workflow["on"]["push"]["branches"][0], "trunk");

    fixture.write(".github/workflows/benchgate-comment.yml", "mine");
    init().exits(2).says("exists already");
    assert_eq!(yaml(&fixture, ".github/workflows/benchgate-comment.yml"), "mine");
}

#[test]
fn init_leaves_a_gitlab_pipeline_that_is_there_alone() {
    let fixture = Fixture::empty();
    fixture.git(&["remote", "add", "origin", "https://gitlab.example.org/team/app.git"]);
    Run::of(&mut fixture.benchgate(&["init"])).exits(0).says("Replace OWNER/benchgate");
    assert_eq!(yaml(&fixture, ".gitlab-ci.yml")["benchgate"]["stage"], "test");

    fixture.write(".gitlab-ci.yml", "stages: [check]");
    Run::of(&mut fixture.benchgate(&["init"])).exits(0).says("- local: .gitlab/benchgate.yml");
    assert_eq!(yaml(&fixture, ".gitlab-ci.yml")["stages"][0], "check");
    let own = yaml(&fixture, ".gitlab/benchgate.yml");
    assert!(own["include"][0]["remote"].is_string() && own["benchgate"].is_null());
}

//! The action, the workflows that use it, and the one that builds releases.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, VERSION, copy_benchgate};
use crate::services::actions::{Actions, Event};
use crate::services::{Job, copy_folder, source, yaml};

fn template(name: &str) -> Value {
    yaml(&format!("ci/templates/github/{name}.yml")).remove(0)
}

/// The pull-request template, as someone would write it who trusts every default.
fn careless(event: &str) -> Value {
    let mut workflow = template("pull-request");
    workflow.as_object_mut().unwrap().remove("permissions");
    workflow["on"] = json!({ event: null });
    workflow["jobs"]["gate"]["steps"][0]["with"] = json!({});
    workflow
}

fn pull_request(project: &Project, owner: &str, target: &str) -> Event {
    let commit = project.request(owner, target);
    let head = project.server.state().requests[0].commit.clone();
    // GitHub does not keep this one current.
    let stale = project.clone.git(&["rev-list", "--max-parents=0", "HEAD"]);
    let request =
        json!({ "number": 1, "head": { "sha": head }, "base": { "ref": target, "sha": stale } });
    Event {
        name: "pull_request",
        git_ref: "refs/pull/1/merge".into(),
        commit,
        payload: json!({ "pull_request": request }),
    }
}

/// An event on the commit that the developer has checked out.
fn at_head(project: &Project, name: &'static str, git_ref: &str, payload: Value) -> Event {
    Event {
        name,
        git_ref: git_ref.into(),
        commit: project.clone.git(&["rev-parse", "HEAD"]),
        payload,
    }
}

/// Runs the comment's workflow after the latest run.
fn comment(project: &Project, actions: &mut Actions<'_>) -> Job {
    let workflow = template("comment");
    assert_eq!(workflow["on"]["workflow_run"]["workflows"][0], template("pull-request")["name"]);
    let request = project.server.state().requests[0].clone();
    let run = json!({
        "id": actions.run_id, "event": "pull_request", "head_sha": request.commit,
        "head_branch": request.branch, "head_repository": { "owner": { "login": request.owner } },
        "html_url": format!("{}/runs/{}", project.server.url, actions.run_id), "pull_requests": [],
    });
    let event =
        at_head(project, "workflow_run", "refs/heads/trunk", json!({ "workflow_run": run }));
    actions.run(&workflow, &event).remove("comment").unwrap()
}

#[test]
fn a_fork_s_slowdown_is_blocked_gets_one_comment_and_passes_once_it_is_accepted() {
    let project = Project::new();
    let (mut actions, workflow) = (Actions::new(&project), template("pull-request"));
    project.clone.git(&["switch", "--create", "slow#$(x)"]);
    project.slow_down_by_40_percent();
    project.commit("slow");
    actions.run(&workflow, &pull_request(&project, "fork", "trunk"))["gate"].exits(1);
    assert!(fs::read_to_string(project.path("runner/summary")).unwrap().contains("regressed"));
    assert!(actions.artifact(1, "benchgate").join("report.html").is_file());
    let toolchain = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");
    assert_eq!(
        project.take("installs"),
        [format!("{toolchain} in {} with flags ''", source().display())]
    );
    comment(&project, &mut actions).exits(0);
    assert!(project.comment().contains("**regressed**"), "{}", project.comment());
    assert!(actions.restored.is_empty(), "a job with a token restored a cache");

    project.accept();
    let accepted = project.commit("accepted");
    project.take("installs");
    let first_caches = actions.caches.clone();
    actions.run(&workflow, &pull_request(&project, "fork", "trunk"))["gate"].exits(0);
    assert!(project.take("installs").is_empty());
    assert_eq!((&actions.restored, first_caches.len()), (&first_caches, 2));
    assert_eq!(actions.caches.len(), 3, "the builds were not saved again");
    comment(&project, &mut actions).exits(0);
    assert!(project.comment().contains(&accepted) && !project.comment().contains("**regressed**"));
    project.assert_that_its_code_saw_no_token();

    // A run that left no artifact must not leave the pass standing.
    actions.run_id += 1;
    comment(&project, &mut actions).exits(0);
    assert!(project.comment().contains("left no summary"));
}

#[test]
fn shards_are_decided_as_one_and_share_the_comment() {
    let project = Project::new();
    let (mut actions, workflow) = (Actions::new(&project), template("sharded"));
    assert_eq!(workflow["name"], template("pull-request")["name"]);
    project.clone.edit("benchgate.toml", "[commands]", "[commands]\nbenchmarks.rest = 'sleep 0.1'");
    project.commit("two benchmarks");
    project.clone.git(&["switch", "--create", "slow"]);
    project.slow_down_by_40_percent();
    project.commit("slow");
    actions.run(&workflow, &pull_request(&project, "team", "trunk"))["gate"].exits(1);
    comment(&project, &mut actions).exits(0);
    let comment = project.comment();
    assert!(
        ["`nap`", "**regressed**", "`rest`"].iter().all(|it| comment.contains(it)),
        "{comment}"
    );
}

#[test]
fn a_pull_request_is_compared_with_the_branch_that_it_goes_into() {
    let project = Project::new();
    let mut actions = Actions::new(&project);
    project.clone.git(&["switch", "--create", "stable"]);
    project.commit("forked");
    project.clone.git(&["branch", "change"]);
    project.commit("moved on");
    project.clone.git(&["switch", "change"]);
    let head = project.commit("change");
    let (mut workflow, event) =
        (careless("pull_request"), pull_request(&project, "team", "stable"));
    actions.run(&workflow, &event)["gate"].exits(0);
    assert_eq!(project.built(), ["change", "moved on"]);

    workflow["jobs"]["gate"]["steps"][0]["with"]["ref"] = head.into();
    actions.run(&workflow, &event)["gate"].exits(0);
    assert_eq!(project.built(), ["change", "forked"]);
    project.assert_that_its_code_saw_no_token();
}

#[test]
fn a_merge_queue_and_a_push_each_find_their_base() {
    let project = Project::new();
    let (mut actions, workflow) = (Actions::new(&project), template("pull-request"));
    let mut built = |name, git_ref, payload| {
        actions.run(&workflow, &at_head(&project, name, git_ref, payload))["gate"].exits(0);
        project.built()
    };
    let before = project.commit("before");
    project.commit("middle");
    let rewritten = project.commit("pushed");
    assert_eq!(
        built("push", "refs/heads/trunk", json!({ "before": before })),
        ["before", "pushed"]
    );

    project.clone.git(&["reset", "--hard", "HEAD~"]);
    project.commit("forced");
    assert_eq!(
        built("push", "refs/heads/trunk", json!({ "before": rewritten })),
        ["forced", "pushed"]
    );

    project.clone.git(&["switch", "--create", "topic"]);
    let first = project.commit("first");
    project.commit("second");
    assert_eq!(built("push", "refs/heads/topic", json!({ "before": first })), ["forced", "second"]);

    let queue = "refs/heads/gh-readonly-queue/trunk/pr-2";
    assert_eq!(
        built("merge_group", queue, json!({ "merge_group": { "base_sha": first } })),
        ["first", "second"]
    );
}

#[test]
fn a_tag_is_compared_with_the_release_before_it() {
    let project = Project::new();
    let mut actions = Actions::new(&project);
    let release = |name: &str| {
        project.clone.git(&["tag", "--annotate", "--message=Release", name]);
        project.clone.git(&["push", "origin", name]);
        at_head(&project, "push", &format!("refs/tags/{name}"), json!({}))
    };
    actions.run(&template("release"), &release("v1.0.0"))["gate"].exits(0);
    project.slow_down_by_40_percent();
    project.commit("slow");
    project.commit("released");
    let event = release("v1.1.0");
    for workflow in [template("release"), careless("push")] {
        project.built();
        actions.run(&workflow, &event)["gate"].exits(1);
        assert_eq!(project.built(), ["released", "start"]);
    }
}

#[test]
fn the_manual_s_workflow_runs_and_takes_a_folder_and_quoted_flags() {
    let project = Project::new();
    fs::create_dir(project.clone.root.join("a part")).unwrap();
    project.clone.git(&["mv", "benchgate.toml", "nap", "build", "a part"]);
    project.commit("moved");
    project.clone.git(&["switch", "--create", "change"]);
    project.commit("change");
    let manual = fs::read_to_string(source().join("docs/benchgate/ci.md")).unwrap();
    let example = manual.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    let mut workflow: Value = serde_norway::from_str(example).unwrap();
    workflow["jobs"]["gate"]["steps"][1]["with"] =
        json!({ "working-directory": "a part", "args": "--filter '^(nap|a b)$'\n--budget 4s" });
    Actions::new(&project).run(&workflow, &pull_request(&project, "team", "trunk"))["gate"]
        .exits(0)
        .says("nap");
}

#[test]
fn code_under_test_is_refused_where_the_token_can_write() {
    let project = Project::new();
    let mut actions = Actions::new(&project);
    let event = at_head(&project, "pull_request_target", "refs/heads/trunk", json!({}));
    actions.run(&careless("pull_request_target"), &event)["gate"].exits(2).says("use pull_request");
    assert!(project.built().is_empty());

    let mut workflow = careless("push");
    let publish = template("nightly")["jobs"]["publish"]["steps"][1].clone();
    workflow["jobs"]["gate"]["steps"].as_array_mut().unwrap().push(publish);
    project.commit("next");
    let event = at_head(&project, "push", "refs/heads/trunk", json!({}));
    actions.run(&workflow, &event)["gate"].exits(2).says("give publish its own job");
}

#[test]
fn the_nightly_jobs_measure_a_project_of_commands_and_publish_its_history() {
    let project = Project::new();
    let (mut actions, workflow) = (Actions::new(&project), template("nightly"));
    assert_eq!(workflow["jobs"]["measure"].get("permissions"), None);
    assert_eq!(workflow["permissions"], json!({ "contents": "read" }));
    for night in 1..=2 {
        project.commit(&format!("day {night}"));
        let jobs =
            actions.run(&workflow, &at_head(&project, "schedule", "refs/heads/trunk", json!({})));
        jobs["measure"].exits(0);
        jobs["publish"].exits(0);
        assert_eq!(project.stored_runs(), night);
        assert!(fs::read_to_string(project.path("pages/index.html")).unwrap().contains("nap"));
    }
    assert_eq!(project.built(), ["day 1", "day 2"]);
    project.assert_that_its_code_saw_no_token();

    // A night on which the benchmark fails is part of the history too.
    project.clone.write("nap", "exit 1");
    project.commit("broken");
    let jobs =
        actions.run(&workflow, &at_head(&project, "schedule", "refs/heads/trunk", json!({})));
    jobs["measure"].exits(3);
    jobs["publish"].exits(0);
    assert_eq!(project.stored_runs(), 3);
}

#[test]
fn a_cargo_project_s_builds_are_cached_and_its_night_has_fresh_dependencies() {
    let project = Project::new();
    let mut actions = Actions::new(&project);
    let dependency = project.use_cargo();
    project.mark_dependency(&dependency, "fresh");
    project.clone.git(&["switch", "--create", "change"]);
    for (mark, built) in [("first", &["locked"][..]), ("second", &[])] {
        project.commit(mark);
        let event = pull_request(&project, "fork", "trunk");
        actions.run(&template("pull-request"), &event)["gate"].exits(0).says("nap");
        assert_eq!(project.built(), built);
    }

    project.clone.git(&["switch", "trunk"]);
    let nightly = template("nightly");
    let night = at_head(&project, "schedule", "refs/heads/trunk", json!({}));
    let jobs = actions.run(&nightly, &night);
    jobs["measure"].exits(0);
    jobs["publish"].exits(0);
    assert_eq!((project.built(), project.stored_runs()), (vec!["fresh".to_owned()], 1));
}

#[test]
fn a_release_s_archive_is_where_binstall_and_the_action_look_for_it() {
    let project = Project::new();
    let (mut actions, workflow) =
        (Actions::new(&project), &yaml(".github/workflows/release.yml")[0]);
    copy_benchgate(&project.clone.root);
    project.commit("release");
    project.script("bin/gh", &format!("cp -R archives {:?}", project.path("released")));
    actions.run(workflow, &at_head(&project, "push", "refs/tags/v9.9.9", json!({})))["build"]
        .exits(2);
    let jobs = actions
        .run(workflow, &at_head(&project, "push", &format!("refs/tags/{VERSION}"), json!({})));
    jobs["build"].exits(0);
    jobs["publish"].exits(0);
    let repository = project.server.root.join("OWNER/benchgate");
    copy_folder(&project.path("released"), &repository.join("releases/download").join(VERSION));

    let manifest = fs::read_to_string(source().join("harness/Cargo.toml")).unwrap();
    let binstall = &manifest.parse::<toml::Table>().unwrap()["package"]["metadata"]["binstall"];
    let rustc = std::process::Command::new("rustc").arg("--print=host-tuple").output().unwrap();
    let archive = (binstall["pkg-url"].as_str().unwrap())
        .replace("{ repo }", repository.to_str().unwrap())
        .replace("{ version }", &VERSION[1..])
        .replace("{ name }", "benchgate")
        .replace("{ target }", String::from_utf8_lossy(&rustc.stdout).trim());
    let programs = ["benchgate", "cargo-benchgate"]
        .map(|name| binstall["bin-dir"].as_str().unwrap().replace("{ bin }{ binary-ext }", name));
    assert!(
        project
            .on_runner("tar")
            .args(["-xzf", &archive])
            .args(programs)
            .status()
            .unwrap()
            .success()
    );

    project.take("installs");
    let event = at_head(&project, "push", "refs/heads/trunk", json!({}));
    actions.run(&template("pull-request"), &event)["gate"].exits(0);
    assert!(project.take("installs").is_empty(), "it was built, and not downloaded");
}

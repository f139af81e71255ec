//! The include for GitLab.

use std::fs;

use serde_json::{Value, json};

use crate::project::Project;
use crate::services::pipelines::Pipelines;
use crate::services::server::WRITE_TOKEN;

fn pipelines(project: &Project) -> Pipelines<'_> {
    project.serve_benchgate();
    let mut pipelines = Pipelines::new(project);
    pipelines.variables = vec![
        ["BENCHGATE_COMMENT_TOKEN", "benchgate-comment", WRITE_TOKEN],
        ["BENCHGATE_TOKEN", "benchgate-publish", WRITE_TOKEN],
    ];
    pipelines
}

fn branch(project: &Project, source: &str) -> Value {
    let name = project.clone.git(&["branch", "--show-current"]);
    json!({
        "CI_PIPELINE_SOURCE": source, "CI_COMMIT_BRANCH": name, "CI_COMMIT_REF_NAME": name,
        "CI_COMMIT_SHA": project.clone.git(&["rev-parse", "HEAD"]),
    })
}

fn merge_request(project: &Project, target: &str, merged_result: bool) -> Value {
    let merge = project.request("team", target);
    let request = project.server.state().requests[0].clone();
    let if_merged = |commit: &str| if merged_result { commit.to_owned() } else { String::new() };
    json!({
        "CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_REF_NAME": request.branch,
        "CI_COMMIT_SHA": if merged_result { &merge } else { &request.commit },
        "CI_MERGE_REQUEST_IID": 1, "CI_MERGE_REQUEST_PROJECT_ID": 1,
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": request.branch,
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": project.clone.git(&["merge-base", "HEAD", target]),
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": if_merged(&request.commit),
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": if_merged(&project.clone.git(&["rev-parse", target])),
    })
}

#[test]
fn a_slowdown_is_blocked_gets_one_comment_and_passes_once_it_is_accepted() {
    let project = Project::new();
    let pipelines = pipelines(&project);
    project.clone.git(&["switch", "--create", "slow"]);
    project.slow_down_by_40_percent();
    project.commit("slow");
    let jobs = pipelines.run(&merge_request(&project, "trunk", false));
    jobs["benchgate"].exits(1);
    jobs["benchgate-comment"].exits(0);
    assert!(project.comment().contains("**regressed**"));
    assert!(project.path("artifacts/benchgate/benchgate-report/junit.xml").is_file());
    assert_eq!(project.take("installs").len(), 2);

    project.accept();
    let accepted = project.commit("accepted");
    let jobs = pipelines.run(&merge_request(&project, "trunk", true));
    jobs["benchgate"].exits(0);
    jobs["benchgate-comment"].exits(0);
    assert!(project.comment().contains(&accepted) && !project.comment().contains("**regressed**"));
    assert_eq!(
        project.take("installs").len(),
        1,
        "only the job with a token goes without the cache"
    );
    project.assert_that_its_code_saw_no_token();
}

#[test]
fn the_include_joins_the_project_s_pipelines_and_starts_none() {
    let project = Project::new();
    let mut pipelines = Pipelines::new(&project);
    let names = |pipelines: &Pipelines<'_>, event: &Value| {
        let mut names: Vec<_> = pipelines.plan(event).into_iter().map(|(name, _)| name).collect();
        names.sort();
        names
    };
    let request = json!({ "CI_PIPELINE_SOURCE": "merge_request_event" });
    let push = json!({ "CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "b", "CI_OPEN_MERGE_REQUESTS": "team/project!1" });
    let all = ["benchgate", "benchgate-comment", "test"];

    pipelines.own_jobs = json!({ "test": {} });
    assert!(names(&pipelines, &request).is_empty());
    assert_eq!(names(&pipelines, &push), all);
    assert_eq!(names(&pipelines, &branch(&project, "schedule")), ["test"]);

    pipelines.own_jobs =
        json!({ "test": { "rules": [{ "if": "$CI_PIPELINE_SOURCE == 'merge_request_event'" }] } });
    assert_eq!(names(&pipelines, &request), all);
    assert!(names(&pipelines, &push).is_empty());
}

#[test]
fn each_kind_of_pipeline_finds_its_base() {
    let project = Project::new();
    let mut pipelines = pipelines(&project);
    pipelines.variables.clear();
    let built = |event: &Value| {
        pipelines.run(event).values().for_each(|job| _ = job.exits(0));
        project.built()
    };
    project.clone.git(&["tag", "v1.0.0"]);
    let before = project.commit("before");
    project.commit("middle");
    project.clone.git(&["branch", "change"]);
    let pushed = project.commit("pushed");
    let mut push = branch(&project, "push");
    push["CI_COMMIT_BEFORE_SHA"] = before.into();
    assert_eq!(built(&push), ["before", "pushed"]);

    project.clone.git(&["tag", "v1.1.0"]);
    project.clone.git(&["push", "--tags", "origin"]);
    let tag =
        json!({ "CI_PIPELINE_SOURCE": "push", "CI_COMMIT_TAG": "v1.1.0", "CI_COMMIT_SHA": pushed });
    assert_eq!(built(&tag), ["pushed", "start"]);

    project.clone.git(&["switch", "change"]);
    project.commit("change");
    assert_eq!(built(&branch(&project, "push")), ["change", "middle"]);
    assert_eq!(built(&merge_request(&project, "trunk", true)), ["change", "pushed"]);
}

#[test]
fn a_branch_s_pipeline_comments_on_its_merge_request() {
    let project = Project::new();
    project.clone.git(&["switch", "--create", "change"]);
    let commit = project.commit("change");
    project.request("team", "trunk");
    let mut push = branch(&project, "push");
    push["CI_OPEN_MERGE_REQUESTS"] = "team/project!1".into();
    pipelines(&project).run(&push)["benchgate-comment"].exits(0);
    assert!(project.comment().contains(&commit) && project.comment().contains("nap"));
}

#[test]
fn a_token_that_every_job_gets_stops_the_gate() {
    let project = Project::new();
    let mut pipelines = pipelines(&project);
    pipelines.variables = vec![["BENCHGATE_TOKEN", "*", WRITE_TOKEN]];
    pipelines.run(&branch(&project, "push"))["benchgate"].exits(2).says("limit the variable");
    assert!(project.built().is_empty());
}

#[test]
fn the_nightly_jobs_measure_a_project_of_commands_and_publish_its_history() {
    let project = Project::new();
    let pipelines = pipelines(&project);
    let mut schedule = branch(&project, "schedule");
    schedule["BENCHGATE_NIGHTLY"] = "true".into();
    for night in 1..=2 {
        let jobs = pipelines.run(&schedule);
        for name in ["benchgate-nightly", "benchgate-publish", "benchgate-detect"] {
            jobs[name].exits(0);
        }
        assert_eq!(project.stored_runs(), night);
    }
    assert!(fs::read_to_string(project.path("pages/index.html")).unwrap().contains("nap"));
    project.assert_that_its_code_saw_no_token();
}

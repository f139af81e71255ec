//! `benchgate comment`, on both services.

use std::fs;

use crate::fixture::Run;
use crate::project::Project;
use crate::services::server::{BOT, Comment, OpenRequest, READ_TOKEN, WRITE_TOKEN};

const COMMIT: &str = "0123456789012345678901234567890123456789";
const GITHUB: [&str; 2] = ["--github=team/project", "--branch=fork:a&b"];
const GITLAB: [&str; 2] = ["--gitlab=team/project", "--branch=a&b"];

fn with_a_request() -> Project {
    let project = Project::new();
    let request = OpenRequest {
        number: 1,
        owner: "fork".into(),
        branch: "a&b".into(),
        commit: COMMIT.into(),
    };
    project.server.state().requests.push(request);
    project
}

fn comment(project: &Project, service: [&str; 2], token: &str, flags: &[&str]) -> Run {
    let mut command = project.clone.benchgate(&["comment", ".", "--commit", COMMIT]);
    command.env("GITHUB_API_URL", format!("{}/api/v3", project.server.url));
    command.env("CI_API_V4_URL", format!("{}/api/v4", project.server.url));
    Run::of(command.env("GITHUB_TOKEN", token).env("GITLAB_TOKEN", token).args(service).args(flags))
}

#[test]
fn only_its_own_comment_is_edited_on_whichever_page_it_is() {
    for (service, personal_tokens) in [(GITHUB, false), (GITHUB, true), (GITLAB, true)] {
        let project = with_a_request();
        let copied = "<!-- benchgate comment benchgate --> by someone else";
        let comments = vec![Comment { request: 1, author: BOT + 1, body: copied.into() }; 5];
        project.server.state().comments = comments;
        project.server.state().personal_tokens = personal_tokens;
        for (summary, name, state) in [
            ("one", "benchgate", "written"),
            ("two", "arm", "written"),
            ("three", "benchgate", "updated"),
            ("three", "benchgate", "up to date"),
        ] {
            project.clone.write("summary.md", summary);
            let run = comment(&project, service, WRITE_TOKEN, &["--name", name]).exits(0);
            assert!(run.stdout.contains(state), "{}", run.stdout);
        }
        let comments = project.server.state().comments.clone();
        let last_words: Vec<_> =
            comments.iter().filter_map(|c| c.body.split_whitespace().last()).collect();
        assert_eq!(last_words, ["else", "else", "else", "else", "else", "three", "two"]);
    }
}

#[test]
fn a_request_at_another_commit_or_from_another_branch_gets_no_comment() {
    for service in [GITHUB, GITLAB] {
        let project = with_a_request();
        let ours = project.server.state().requests.remove(0);
        project.server.state().requests = vec![
            OpenRequest { commit: "f".repeat(40), ..ours.clone() },
            OpenRequest { number: 2, branch: "other".into(), ..ours },
        ];
        for flags in [&[][..], &["--number=2"]] {
            assert!(
                comment(&project, service, WRITE_TOKEN, flags).exits(0).stdout.contains("No open")
            );
        }
        assert!(project.server.state().comments.is_empty());
    }
}

#[test]
fn a_summary_is_text_of_a_bounded_size_from_a_plain_file() {
    let project = with_a_request();
    let rows = "\n\nand so on".repeat(100_000);
    project.clone.write("summary.md", &format!("/merge\n\n@all [look](https://a.example){rows}"));
    comment(&project, GITLAB, WRITE_TOKEN, &[]).exits(0);
    assert!(project.comment().contains("\n`/merge`\n\n`@all` look\n"));
    assert!(project.comment().ends_with("The rest is in the full report."));

    let summary = project.clone.root.join("summary.md");
    fs::remove_file(&summary).unwrap();
    std::os::unix::fs::symlink("nap", summary).unwrap();
    comment(&project, GITLAB, WRITE_TOKEN, &[]).exits(0);
    assert!(project.comment().ends_with("left no summary"));
}

#[test]
fn a_refusal_names_what_the_token_lacks() {
    let project = with_a_request();
    comment(&project, GITHUB, READ_TOKEN, &[]).exits(3).says("pull-requests: write");
    comment(&project, GITLAB, "expired", &[]).exits(3).says("check GITLAB_TOKEN");
    comment(&project, GITLAB, "", &[]).exits(2).says("GITLAB_TOKEN");
    comment(&project, [GITHUB[0], GITLAB[1]], WRITE_TOKEN, &[]).exits(2).says("OWNER:BRANCH");
}

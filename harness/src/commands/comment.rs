//! `benchgate comment`: a gate's summary, on its pull request or merge request.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::github::{Comment, Commented, Head, Service};
use anyhow::{Context, Result, bail};
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{BadInput, Exit, print};

use super::hosting;

/// Several times what a comment holds.
const MAX_READ_BYTES: u64 = 256 << 10;
const MAX_NAME: usize = 100;

/// Keep one comment with a gate's summary on its pull request or merge request
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("service").required(true),
    after_help = "\
Examples:
  benchgate comment report --github owner/name --branch fork:topic --commit $(git rev-parse HEAD)
  benchgate comment report --gitlab group/name --branch topic --commit $(git rev-parse HEAD)

Exit codes: 0 done, or no open request is at that commit, 2 bad usage or input, 3 the service failed"
)]
pub(super) struct Args {
    /// The folder that `gate --out` wrote. Its content is not trusted
    #[arg(value_name = "DIR")]
    report: PathBuf,
    /// The repository, with the token in GITHUB_TOKEN
    #[arg(long, value_name = "OWNER/NAME", group = "service", value_parser = hosting::repository)]
    github: Option<String>,
    /// The project's path or id, with the token in GITLAB_TOKEN
    #[arg(long, value_name = "PROJECT", group = "service")]
    gitlab: Option<String>,
    /// The request's source branch. On GitHub, OWNER:BRANCH
    #[arg(long)]
    branch: String,
    /// The full id of the branch's commit that the gate measured
    #[arg(long, value_name = "ID", value_parser = commit)]
    commit: String,
    /// Only this request, if the branch has several
    #[arg(long)]
    number: Option<u64>,
    /// The address of the gate's run
    #[arg(long, value_name = "URL", value_parser = link)]
    link: Option<String>,
    /// Tells this gate's comment from another's
    #[arg(long, default_value = "benchgate", value_parser = name)]
    name: String,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let (service, repository) = match (&args.github, &args.gitlab) {
        (Some(repository), _) => (Service::GitHub, repository),
        (None, project) => (Service::GitLab, project.as_ref().context("no service is named")?),
    };
    if service == Service::GitHub && !args.branch.contains(':') {
        bail!(BadInput("with --github, give --branch as OWNER:BRANCH".into()));
    }
    let tracker = hosting::tracker(service, repository)?;
    let path = args.report.join("summary.md");
    let summary = read_summary(&path)
        .map_err(|error| BadInput(format!("cannot read {}: {error}", path.display())))?;
    let head = Head { branch: &args.branch, commit: &args.commit, number: args.number };
    let comment =
        Comment { name: &args.name, summary: summary.as_deref(), link: args.link.as_deref() };
    let done = tracker.comment(service, &head, &comment).context("cannot comment")?;
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "requests": done }).to_string(),
        false => text(&done, &args.commit),
    })?;
    Ok(Exit::Pass)
}

/// Only a plain file counts: a link could lead to this job's secrets.
fn read_summary(path: &Path) -> std::io::Result<Option<String>> {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() => {}
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => return Ok(None),
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

fn text(Commented { created, updated, unchanged }: &Commented, commit: &str) -> String {
    let mut lines = Vec::new();
    for (state, numbers) in [("written", created), ("updated", updated), ("up to date", unchanged)]
    {
        lines.extend(
            numbers.iter().map(|number| format!("The comment on request {number} is {state}.")),
        );
    }
    match lines.is_empty() {
        true => format!("No open request from that branch is at {commit:.10}."),
        false => lines.join("\n"),
    }
}

fn commit(text: &str) -> Result<String, &'static str> {
    let is_id = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| text.to_lowercase()).ok_or("expected a commit's full id")
}

fn link(text: &str) -> Result<String, &'static str> {
    let on_the_web = text.starts_with("https://") || text.starts_with("http://");
    let is_whole = !text.contains(|c: char| c.is_whitespace() || "<>\\".contains(c));
    (on_the_web && is_whole)
        .then(|| text.to_owned())
        .ok_or("expected an address that starts with https://")
}

fn name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    (is_plain && (1..=MAX_NAME).contains(&text.len())).then(|| text.to_owned()).ok_or_else(|| {
        format!("expected up to {MAX_NAME} letters, digits, dots, hyphens and underscores")
    })
}

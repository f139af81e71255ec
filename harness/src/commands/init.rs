//! `benchgate init`: sets the gate up in CI.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use benchgate_build::{Repository, workspace_near};
use benchgate_stats::FORMAT_VERSION;
use benchgate_system::{BadInput, Exit, print, say};

use crate::config::Config;
use crate::project::current_folder;

const PULL_REQUEST: &str = include_str!("../../templates/github/pull-request.yml");
const COMMENT: &str = include_str!("../../templates/github/comment.yml");
/// What the templates have in the place of Benchgate's own repository.
const PLACEHOLDER: &str = "OWNER/benchgate";
const GITLAB_MAIN: &str = ".gitlab-ci.yml";
const GITLAB_OWN: &str = ".gitlab/benchgate.yml";

/// Write the files that run the gate in this repository's CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  benchgate init --source https://github.com/OWNER/benchgate
  benchgate init --host gitlab

No file is replaced.")]
pub(super) struct Args {
    /// The repository's host [default: by the address of `origin`, or the CI files that are there]
    #[arg(long)]
    host: Option<Host>,
    /// The web address of the repository that CI gets Benchgate from
    #[arg(long, value_name = "URL", value_parser = source)]
    source: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Host {
    Github,
    Gitlab,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let folder = current_folder()?.canonicalize()?;
    let repository = Repository::discover(&folder)?;
    let root = repository.root();
    let unknown = || BadInput("the host is not known; give --host github or --host gitlab".into());
    let host = args.host.or_else(|| host_of(&repository)).ok_or_else(unknown)?;
    let own_source = source(env!("CARGO_PKG_REPOSITORY")).ok();
    let source = args.source.clone().or(own_source);
    let commands_folder = Config::find(&folder)?.commands_folder().map(Path::to_owned);
    let project = commands_folder.unwrap_or_else(|| workspace_near(&repository, &folder));
    let project = project.strip_prefix(root).map(Path::to_string_lossy).unwrap_or_default();

    let files = match host {
        Host::Github => github_files(&repository, source.as_deref(), &project),
        Host::Gitlab => gitlab_files(root, source.as_deref(), &project),
    };
    let differs = |(path, text): &&(&str, String)| {
        fs::read_to_string(root.join(path)).is_ok_and(|old| old != *text)
    };
    if let Some((path, _)) = files.iter().find(differs) {
        bail!(BadInput(format!("{path} exists already; remove it to write a new one")));
    }
    for (path, text) in &files {
        let file = root.join(path);
        (fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, text)))
            .with_context(|| format!("cannot write {path}"))?;
    }

    let paths = Vec::from_iter(files.iter().map(|&(path, _)| path));
    if source.is_none() {
        say!("Replace {PLACEHOLDER} there by the repository that you get Benchgate from.");
    }
    if paths == [GITLAB_OWN] {
        say!("Add `- local: {GITLAB_OWN}` under `include:` in {GITLAB_MAIN}.");
    }
    print(&match json {
        true => serde_json::json!({ "format": FORMAT_VERSION, "files": paths }).to_string(),
        false => format!("Wrote {}.", paths.join(" and ")),
    })?;
    Ok(Exit::Pass)
}

fn source(text: &str) -> Result<String, &'static str> {
    let address = text.trim_end_matches('/').trim_end_matches(".git");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/:".contains(c);
    (address.strip_prefix("https://"))
        .filter(|rest| rest.split('/').count() >= 3 && rest.chars().all(is_plain))
        .map(|_| address.to_owned())
        .ok_or("expected an address such as https://github.com/OWNER/benchgate")
}

fn host_of(repository: &Repository) -> Option<Host> {
    let address = repository.remote_url("origin").unwrap_or_default();
    let authority = address.split_once("://").map_or(&*address, |(_, rest)| rest);
    let authority = authority.split('/').next()?.rsplit('@').next()?;
    let server = authority.split(':').next()?;
    let has = |path| repository.root().join(path).exists();
    let signs = [
        (server.contains("github"), Host::Github),
        (server.contains("gitlab"), Host::Gitlab),
        (has(GITLAB_MAIN), Host::Gitlab),
        (has(".github"), Host::Github),
    ];
    signs.into_iter().find_map(|(is_there, host)| is_there.then_some(host))
}

fn github_files(
    repository: &Repository,
    source: Option<&str>,
    project: &str,
) -> Vec<(&'static str, String)> {
    let action = source.and_then(|address| address.splitn(4, '/').last()).unwrap_or(PLACEHOLDER);
    let filled = |template: &str| {
        template.replace("Copy to .github/workflows/. ", "").replace(PLACEHOLDER, action)
    };
    let mut gate = filled(PULL_REQUEST);
    if let Some(branch) = repository.default_branch() {
        gate = gate.replace("[main, master]", &format!("[{}]", quoted(&branch)));
    }
    if !project.is_empty() {
        gate += &format!("        with:\n          working-directory: {}\n", quoted(project));
    }
    vec![
        (".github/workflows/benchgate.yml", gate),
        (".github/workflows/benchgate-comment.yml", filled(COMMENT)),
    ]
}

fn gitlab_files(root: &Path, source: Option<&str>, project: &str) -> Vec<(&'static str, String)> {
    let source = source.map_or_else(|| format!("https://HOST/{PLACEHOLDER}"), String::from);
    let release = format!("v{}", env!("CARGO_PKG_VERSION"));
    let raw = if source.starts_with("https://github.com/") { "raw" } else { "-/raw" };
    let mut text = format!(
        "include:\n  - remote: {source}/{raw}/{release}/ci/templates/gitlab.yml\n    \
         inputs:\n      source: {source}.git\n\n\
         # GitLab starts a pipeline only if a job has an ordinary stage.\nbenchgate:\n  stage: test\n"
    );
    let has_pipeline =
        fs::read_to_string(root.join(GITLAB_MAIN)).is_ok_and(|it| !it.starts_with(&text));
    if has_pipeline {
        // It may have no stage of that name.
        text.truncate(text.find("\n\n").map_or(text.len(), |at| at + 1));
    }
    if !project.is_empty() {
        text += &format!("\nvariables:\n  BENCHGATE_DIRECTORY: {}\n", quoted(project));
    }
    vec![(if has_pipeline { GITLAB_OWN } else { GITLAB_MAIN }, text)]
}

/// A string of JSON is one of YAML too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

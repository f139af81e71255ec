//! GitHub Actions: runs a workflow's jobs, with stand-ins for GitHub's own actions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::expression::{entries, evaluate, expand, is_true, items, text};
use super::server::{READ_TOKEN, WRITE_TOKEN};
use super::{Job, copy_folder, empty_folder, source, yaml};
use crate::project::{Project, VERSION};

pub struct Actions<'a> {
    project: &'a Project,
    /// Of the latest run.
    pub run_id: u64,
    /// The keys of the caches, oldest first.
    pub caches: Vec<String>,
    /// What the latest run restored.
    pub restored: Vec<String>,
}

pub struct Event {
    pub name: &'static str,
    pub git_ref: String,
    pub commit: String,
    pub payload: Value,
}

struct Runner<'a, 'b> {
    actions: &'a mut Actions<'b>,
    event: &'a Event,
    env: BTreeMap<String, String>,
    job: Job,
}

impl<'a> Actions<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, run_id: 0, caches: Vec::new(), restored: Vec::new() }
    }

    pub fn artifact(&self, run_id: u64, name: &str) -> PathBuf {
        self.project.path(&format!("artifacts/{run_id}/{name}"))
    }

    /// The jobs that ran, by name.
    pub fn run(&mut self, workflow: &Value, event: &Event) -> BTreeMap<String, Job> {
        let on = &workflow["on"];
        assert!(on == event.name || on.get(event.name).is_some(), "{on} lacks {}", event.name);
        self.run_id += 1;
        self.restored.clear();
        let mut jobs: Vec<_> = entries(&workflow["jobs"]).collect();
        jobs.sort_by_key(|(_, job)| job.get("needs").is_some());
        let mut ended = BTreeMap::<String, Job>::new();
        for (name, job) in jobs {
            // An old repository's token can write, unless the workflow says otherwise.
            let permissions = job.get("permissions").or(workflow.get("permissions"));
            let writes = permissions.is_none_or(|all| entries(all).any(|(_, may)| may == "write"));
            let mut context = self.context(event, if writes { WRITE_TOKEN } else { READ_TOKEN });
            self.project.server.state().permissions = permissions.cloned();
            let has_failed = ended.get(&text(&job["needs"])).is_some_and(|needed| needed.code != 0);
            if !should_run(job, &context, has_failed) {
                continue;
            }
            for cell in matrix(job) {
                context["matrix"] = cell;
                let mut runner = Runner::new(self, event, &context);
                let code = runner.steps(&job["steps"], context.clone());
                let whole = ended.entry(name.clone()).or_default();
                whole.code = whole.code.max(code);
                whole.log += &runner.job.log;
            }
        }
        ended
    }

    fn context(&self, event: &Event, token: &str) -> Value {
        let mut payload = event.payload.clone();
        payload["repository"]["default_branch"] = self.project.default_branch.into();
        let url = &self.project.server.url;
        json!({
            "github": {
                "token": token, "event": payload, "event_name": event.name, "sha": event.commit,
                "ref_name": event.git_ref.splitn(3, '/').last(),
                "ref_type": if event.git_ref.starts_with("refs/tags/") { "tag" } else { "branch" },
                "base_ref": event.payload["pull_request"]["base"]["ref"],
                "run_id": self.run_id, "run_attempt": 1, "repository": "team/project",
                "server_url": url, "api_url": format!("{url}/api/v3"),
                "workspace": self.project.workspace(), "action_path": source(),
                "output": self.project.path("runner/output"), "path": self.project.path("runner/path"),
                "step_summary": self.project.path("runner/summary"),
            },
            "runner": { "temp": self.project.path("runner/temp"), "os": "Linux", "arch": "X64" },
        })
    }
}

/// The cells of a matrix with one axis, or a single empty cell.
fn matrix(job: &Value) -> Vec<Value> {
    match entries(&job["strategy"]["matrix"]).next() {
        Some((axis, values)) => items(values).map(|value| json!({ axis: value })).collect(),
        None => vec![Value::Null],
    }
}

fn should_run(step: &Value, context: &Value, has_failed: bool) -> bool {
    let condition = text(&step["if"]);
    let condition = condition.trim_start_matches("${{").trim_end_matches("}}");
    let minds_status = condition.contains("cancelled()") || condition.contains("always()");
    (minds_status || !has_failed)
        && (condition.is_empty() || is_true(&evaluate(condition, context)))
}

impl<'a, 'b> Runner<'a, 'b> {
    fn new(actions: &'a mut Actions<'b>, event: &'a Event, context: &Value) -> Self {
        actions.project.new_runner();
        let mut env = BTreeMap::new();
        for group in ["github", "runner"] {
            let set =
                entries(&context[group]).filter(|(key, _)| *key != "token" && *key != "event");
            env.extend(
                set.map(|(key, value)| (format!("{group}_{key}").to_uppercase(), text(value))),
            );
        }
        Self { actions, event, env, job: Job::default() }
    }

    /// The exit code of the first that fails.
    fn steps(&mut self, steps: &Value, mut context: Value) -> i32 {
        let mut failure = 0;
        for step in items(steps) {
            let id = text(&step["id"]);
            if !should_run(step, &context, failure != 0) {
                context["steps"][&id] = json!({ "outcome": "skipped" });
                continue;
            }
            let mut outputs = json!({});
            let with: Value =
                entries(&step["with"]).map(|(k, v)| (k, expand(v, &context))).collect();
            let code = match step["uses"].as_str().and_then(|uses| uses.split_once('@')) {
                None => self.shell(step, &context, &mut outputs),
                Some(("OWNER/benchgate", version)) => self.benchgate(version, &with, &context),
                Some((action, _)) => self.stand_in(action, &with, &context, &mut outputs),
            };
            let outcome = if code == 0 { "success" } else { "failure" };
            context["steps"][&id] = json!({ "outcome": outcome, "outputs": outputs });
            if failure == 0 && expand(&step["continue-on-error"], &context) != "true" {
                failure = code;
            }
        }
        failure
    }

    fn shell(&mut self, step: &Value, context: &Value, outputs: &mut Value) -> i32 {
        let project = self.actions.project;
        fs::write(&self.env["GITHUB_OUTPUT"], "").unwrap();
        let mut bash = project.on_runner("bash");
        bash.args([
            "--noprofile",
            "--norc",
            "-eo",
            "pipefail",
            "-c",
            &expand(&step["run"], context),
        ]);
        bash.current_dir(project.workspace().join(expand(&step["working-directory"], context)));
        bash.envs(&self.env).envs(entries(&step["env"]).map(|(k, v)| (k, expand(v, context))));
        let code = self.job.step(&mut bash);
        for line in fs::read_to_string(&self.env["GITHUB_OUTPUT"]).unwrap().lines() {
            let (name, value) = line.split_once('=').unwrap();
            outputs[name] = value.into();
        }
        code
    }

    fn benchgate(&mut self, version: &str, with: &Value, outer: &Value) -> i32 {
        assert_eq!(version, VERSION);
        let action = &yaml("action.yml")[0];
        assert!(entries(with).all(|(name, _)| action["inputs"].get(name).is_some()), "{with}");
        let mut context = json!({ "github": outer["github"], "runner": outer["runner"] });
        context["github"]["action_repository"] = "OWNER/benchgate".into();
        context["github"]["action_ref"] = version.into();
        for (name, input) in entries(&action["inputs"]) {
            let default = expand(&input["default"], &context).into();
            context["inputs"][name] = with.get(name).cloned().unwrap_or(default);
        }
        self.steps(&action["runs"]["steps"], context)
    }

    fn stand_in(
        &mut self,
        action: &str,
        with: &Value,
        context: &Value,
        outputs: &mut Value,
    ) -> i32 {
        let (project, run_id) = (self.actions.project, self.actions.run_id);
        let (path, key) = (project.workspace().join(text(&with["path"])), text(&with["key"]));
        let cache = |key: &str| project.path("caches").join(key);
        let name = text(&with["name"]);
        let may = |scope, write| project.server.state().may(scope, write);
        match action {
            "actions/checkout" => self.check_out(with, &text(&context["github"]["token"])),
            "actions/cache/restore" => {
                let saved = self.actions.caches.iter().rev();
                let prefix = with["restore-keys"].as_str().unwrap_or(&key);
                if let Some(found) = saved
                    .clone()
                    .find(|saved| **saved == key)
                    .or(saved.clone().find(|saved| saved.starts_with(prefix)))
                {
                    copy_folder(&cache(found), &path);
                    outputs["cache-hit"] = (*found == key).to_string().into();
                    self.actions.restored.push(found.clone());
                }
            }
            "actions/cache/save" if self.actions.caches.contains(&key) || !path.exists() => {}
            "actions/cache/save" => {
                copy_folder(&path, &cache(&key));
                self.actions.caches.push(key);
            }
            "actions/upload-artifact" => copy_folder(&path, &self.actions.artifact(run_id, &name)),
            "actions/download-artifact" if name.is_empty() => {
                let prefix = text(&with["pattern"]).replace('*', "");
                let all = fs::read_dir(self.actions.artifact(run_id, "")).unwrap();
                for name in all.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
                    let folder = if with["merge-multiple"] == "true" { "" } else { &name };
                    if name.starts_with(&prefix) {
                        copy_folder(&self.actions.artifact(run_id, &name), &path.join(folder));
                    }
                }
            }
            "actions/download-artifact" => {
                // Without a token it sees its own run alone.
                let has_token = is_true(&with["github-token"]);
                assert!(!has_token || may("actions", false));
                let from = if has_token { text(&with["run-id"]).parse().unwrap() } else { run_id };
                return copy_if_there(&self.actions.artifact(from, &name), &path);
            }
            "actions/upload-pages-artifact" => {
                return copy_if_there(&path, &self.actions.artifact(run_id, "github-pages"));
            }
            "actions/deploy-pages" => {
                assert!(may("pages", true) && may("id-token", true));
                return copy_if_there(
                    &self.actions.artifact(run_id, "github-pages"),
                    &project.path("pages"),
                );
            }
            _ => panic!("{action} has no stand-in"),
        }
        0
    }

    /// One commit, without tags, and with the token left in the configuration unless told otherwise.
    fn check_out(&self, with: &Value, token: &str) {
        let (project, Event { git_ref, commit, .. }) = (self.actions.project, self.event);
        let url = &project.server.url;
        let key = format!("http.{url}/.extraheader");
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        let header = format!("AUTHORIZATION: basic {credentials}");
        let git = |args: &[&str]| project.git_on_runner(args);
        git(&["init"]);
        git(&["remote", "add", "origin", &format!("{url}/team/project")]);
        // Its versions keep it in one or the other.
        let file = project.path("runner/temp/git-credentials.config");
        let file = file.to_str().unwrap();
        let included = self.actions.run_id.is_multiple_of(2);
        let holder = if included { file } else { ".git/config" };
        git(&[
            "config",
            &format!("includeIf.gitdir:{}/.git.path", project.workspace().display()),
            file,
        ]);
        git(&["config", "--file", holder, &key, &header]);
        let local = git_ref
            .replace("refs/heads", "refs/remotes/origin")
            .replace("refs/pull", "refs/remotes/pull");
        let commit = with["ref"].as_str().unwrap_or(commit);
        git(&["fetch", "--no-tags", "--depth=1", "origin", &format!("+{commit}:{local}")]);
        match git_ref.strip_prefix("refs/heads/") {
            Some(branch) => git(&["checkout", "-B", branch, &local]),
            None => git(&["checkout", &local]),
        }
        if with["persist-credentials"] == "false" {
            git(&["config", "--file", holder, "--unset", &key]);
        }
    }
}

fn copy_if_there(from: &Path, to: &Path) -> i32 {
    if !from.exists() {
        return 1;
    }
    empty_folder(to);
    copy_folder(from, to);
    0
}

//! GitLab CI: makes a pipeline of the include and a project's own jobs, and runs it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::expression::{entries, evaluate, expand, is_true, items, text};
use super::server::READ_TOKEN;
use super::{Job, copy_folder, yaml};
use crate::project::Project;

pub struct Pipelines<'a> {
    project: &'a Project,
    /// The jobs of the project's own `.gitlab-ci.yml`, which are never run.
    pub own_jobs: Value,
    /// The project's variables: a name, the environment that it is limited to or `*`, and a value.
    pub variables: Vec<[&'static str; 3]>,
}

impl<'a> Pipelines<'a> {
    pub fn new(project: &'a Project) -> Self {
        let everywhere = json!({ "rules": [{ "if": "$CI_PIPELINE_SOURCE" }] });
        Self { project, own_jobs: json!({ "test": everywhere }), variables: Vec::new() }
    }

    /// The jobs that an event's variables select, each after the one that it needs.
    pub fn plan(&self, event: &Value) -> Vec<(String, Value)> {
        let mut config = yaml("ci/templates/gitlab.yml").remove(1);
        merge(&mut config, &self.own_jobs);
        let mut jobs = Vec::new();
        for (name, _) in entries(&config).filter(|(name, _)| !name.starts_with('.')) {
            let mut job = extended(&config, name);
            let rule =
                items(&job["rules"]).find(|rule| is_true(&evaluate(&text(&rule["if"]), event)));
            let is_in = match job.get("rules") {
                Some(_) => rule.is_some(),
                None => event["CI_PIPELINE_SOURCE"] != "merge_request_event",
            };
            if is_in {
                job["when"] = rule.map(|rule| rule["when"].clone()).unwrap_or_default();
                jobs.push((name.clone(), job));
            }
        }
        if jobs.iter().all(|(_, job)| job["stage"] == ".pre" || job["stage"] == ".post") {
            return Vec::new();
        }
        let mut ordered = Vec::<(String, Value)>::new();
        while !jobs.is_empty() {
            let is_ready =
                |job| need(job).is_none_or(|need| ordered.iter().any(|(name, _)| *name == need));
            let next = jobs.iter().position(|(_, job)| is_ready(job));
            ordered.push(jobs.remove(next.expect("a job needs one that is not in the pipeline")));
        }
        ordered
    }

    /// The jobs that ran, by name.
    pub fn run(&self, event: &Value) -> BTreeMap<String, Job> {
        let mut ended = BTreeMap::<String, Job>::new();
        for (name, job) in
            self.plan(event).into_iter().filter(|(_, job)| job.get("script").is_some())
        {
            let may_start =
                need(&job).is_none_or(|need| ended.get(&need).is_some_and(|job| job.code == 0));
            if may_start || job["when"] == "always" {
                ended.insert(name.clone(), self.run_job(&name, &job, event));
            }
        }
        ended
    }

    fn run_job(&self, name: &str, job: &Value, event: &Value) -> Job {
        let (project, workspace) = (self.project, self.project.workspace());
        project.new_runner();
        self.check_out(&text(&event["CI_COMMIT_SHA"]));
        let cache = project.path("caches").join(text(&job["cache"]["key"]));
        if job.get("cache").is_some() && cache.exists() {
            copy_folder(&cache, &workspace);
        }
        let artifact = |name: &str| project.path("artifacts").join(name);
        if let Some(needed) = job["needs"][0].as_str().map(artifact).filter(|path| path.exists()) {
            copy_folder(&needed, &workspace);
        }

        let mut bash = project.on_runner("bash");
        let script: Vec<_> = items(&job["script"]).map(text).collect();
        bash.args(["-eo", "pipefail", "-c", &script.join("\n")]).envs(self.environment(job, event));
        let mut ended = Job::default();
        ended.code = ended.step(&mut bash);

        for (kept, store) in [(&job["cache"], cache), (&job["artifacts"], artifact(name))] {
            for path in items(&kept["paths"]).map(text).filter(|path| workspace.join(path).exists())
            {
                if ended.code == 0 || kept["when"] == "always" {
                    super::empty_folder(&store.join(&path));
                    copy_folder(&workspace.join(&path), &store.join(&path));
                }
            }
        }
        if job["pages"] == true && ended.code == 0 {
            copy_folder(&artifact(name).join("public"), &project.path("pages"));
        }
        ended
    }

    fn environment(&self, job: &Value, event: &Value) -> BTreeMap<String, String> {
        let url = &self.project.server.url;
        let spec = &yaml("ci/templates/gitlab.yml")[0]["spec"]["inputs"];
        let context = json!({ "inputs": { "source": format!("{url}/OWNER/benchgate.git"), "ref": spec["ref"]["default"] } });
        let mut all = json!({
            "CI_SERVER_URL": url, "CI_API_V4_URL": format!("{url}/api/v4"),
            "CI_PROJECT_ID": 1, "CI_PROJECT_PATH": "team/project", "CI_PROJECT_DIR": self.project.workspace(),
            "CI_DEFAULT_BRANCH": self.project.default_branch, "CI_COMMIT_BEFORE_SHA": "0".repeat(40),
            "CI_JOB_TOKEN": READ_TOKEN, "CI_REGISTRY_PASSWORD": READ_TOKEN, "CI_REPOSITORY_URL": self.clone_url(),
            "CI_PIPELINE_URL": format!("{url}/team/project/-/pipelines/1"),
        });
        merge(&mut all, event);
        entries(&job["variables"])
            .for_each(|(name, value)| all[name] = expand(value, &context).into());
        for [name, scope, value] in &self.variables {
            if *scope == "*" || job["environment"]["name"] == *scope {
                all[name] = (*value).into();
            }
        }
        entries(&all).map(|(name, value)| (name.clone(), text(value))).collect()
    }

    fn clone_url(&self) -> String {
        let credentials = format!("://gitlab-ci-token:{READ_TOKEN}@");
        format!("{}/team/project.git", self.project.server.url.replace("://", &credentials))
    }

    /// Shallow and detached, with the job's token in the remote's address.
    fn check_out(&self, commit: &str) {
        let git = |args: &[&str]| self.project.git_on_runner(args);
        git(&["init"]);
        git(&["remote", "add", "origin", &self.clone_url()]);
        git(&["fetch", "--no-tags", "--depth=1", "origin", &format!("+{commit}:refs/pipelines/1")]);
        git(&["checkout", commit]);
    }
}

fn need(job: &Value) -> Option<String> {
    let need = job["needs"].get(0)?;
    Some(text(need.get("job").unwrap_or(need)))
}

fn extended(config: &Value, name: &str) -> Value {
    let parent = config[name]["extends"].as_str();
    let mut job = parent.map_or(json!({}), |parent| extended(config, parent));
    merge(&mut job, &config[name]);
    job
}

/// Mappings merge, and anything else replaces.
fn merge(into: &mut Value, from: &Value) {
    match into.is_object() && from.is_object() {
        true => entries(from).for_each(|(key, value)| merge(&mut into[key], value)),
        false => into.clone_from(from),
    }
}

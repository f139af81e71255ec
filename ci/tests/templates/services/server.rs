//! A private repository on loopback: git over HTTP, and the REST APIs of GitHub and GitLab.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiny_http::{Header, Request};

pub const READ_TOKEN: &str = "token-that-reads";
pub const WRITE_TOKEN: &str = "token-that-writes";
/// The account of both tokens.
pub const BOT: u64 = 7;
/// Small, so that a few comments need several pages.
const PAGE: usize = 2;

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

#[derive(Default)]
pub struct State {
    pub requests: Vec<OpenRequest>,
    pub comments: Vec<Comment>,
    /// Whether GitHub takes the tokens for a person's, and not for a workflow's.
    pub personal_tokens: bool,
    /// The `permissions` of the workflow's job that is running, if it has any.
    pub permissions: Option<Value>,
}

#[derive(Clone)]
pub struct OpenRequest {
    pub number: u64,
    pub owner: String,
    pub branch: String,
    pub commit: String,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub request: u64,
    pub author: u64,
    pub body: String,
}

pub struct Server {
    pub url: String,
    /// Holds `OWNER/NAME.git`, and the files of releases.
    pub root: PathBuf,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(root: PathBuf) -> Self {
        let http = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", http.server_addr());
        let served = Self { url: url.clone(), root: root.clone(), state: Arc::default() };
        let state = served.state.clone();
        std::thread::spawn(move || {
            for mut request in http.incoming_requests() {
                let response = served.answer(&mut request);
                request.respond(response).unwrap();
            }
        });
        Self { url, root, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn answer(&self, request: &mut Request) -> Response {
        let mut body = Vec::new();
        request.as_reader().read_to_end(&mut body).unwrap();
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let token = token(request);
        let writes = match path.starts_with("/api/") {
            true => request.method().as_str() != "GET",
            false => request.url().contains("git-receive-pack"),
        };
        let is_public = path.starts_with("/OWNER/benchgate");
        if !is_public && token != READ_TOKEN && token != WRITE_TOKEN {
            return refusal(401).with_header(header("www-authenticate: Basic realm=\"git\""));
        } else if writes && token != WRITE_TOKEN
            || !is_public && !self.state().may(scope(path), writes)
        {
            return refusal(403);
        } else if path.contains("/releases/download/") {
            return fs::read(self.root.join(&path[1..])).map_or(refusal(404), Response::from_data);
        } else if !path.starts_with("/api/") {
            return git(&self.root, request, path, query, &body);
        }
        let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let sent = serde_json::from_slice(&body).unwrap_or_default();
        match self.state().api(request.method().as_str(), path, &query, &sent) {
            Ok(Value::Array(all)) => {
                let page = query.get("page").map_or(1, |page| page.parse().unwrap());
                let response =
                    reply(all.iter().skip((page - 1) * PAGE).take(PAGE).cloned().collect());
                let first = request.url().split("&page=").next().unwrap();
                let next = format!("link: <{}{first}&page={}>; rel=\"next\"", self.url, page + 1);
                if page * PAGE < all.len() { response.with_header(header(&next)) } else { response }
            }
            Ok(object) => reply(object),
            Err(status) => refusal(status),
        }
    }
}

impl State {
    pub fn may(&self, scope: &str, write: bool) -> bool {
        let allows = |level: &Value| level == "write" || level == "read" && !write;
        self.permissions.as_ref().is_none_or(|granted| allows(&granted[scope]))
    }

    fn api(
        &mut self,
        method: &str,
        path: &str,
        query: &HashMap<String, String>,
        sent: &Value,
    ) -> Result<Value, u16> {
        let path = path
            .replace("/api/v3/repos/team/project", "github")
            .replace("/api/v4/projects/1/merge_requests", "gitlab")
            .replace("/api/v4/projects/team%2Fproject/merge_requests", "gitlab");
        let body = sent["body"].as_str().unwrap_or_default().to_owned();
        if body.chars().count() > 65_536 {
            return Err(422);
        }
        let user = |id| {
            let is_bot = id == BOT && !self.personal_tokens;
            json!({ "id": id, "type": if is_bot { "Bot" } else { "User" } })
        };
        let requests = self.requests.iter();
        Ok(match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["", "api", "v3", "user"]) if !self.personal_tokens => return Err(403),
            ("GET", ["", "api", _, "user"]) => user(BOT),
            ("GET", ["github", "issues"]) => json!([]),
            ("GET", ["github", "pulls"]) => requests
                .filter(|r| {
                    query["state"] == "open" && query["head"] == format!("{}:{}", r.owner, r.branch)
                })
                .map(|r| json!({ "number": r.number, "head": { "sha": r.commit } }))
                .collect(),
            ("GET", ["gitlab"]) => requests
                .filter(|r| query["state"] == "opened" && query["source_branch"] == r.branch)
                .map(|r| json!({ "id": 900 + r.number, "iid": r.number, "sha": r.commit }))
                .collect(),
            (
                "GET",
                [service @ "github", "issues", number, "comments"]
                | [service @ "gitlab", number, "notes"],
            ) => {
                let author = if *service == "github" { "user" } else { "author" };
                (self.comments.iter().enumerate())
                    .filter(|(_, comment)| comment.request.to_string() == *number)
                    .map(|(id, c)| json!({ "id": id, "body": c.body, author: user(c.author) }))
                    .collect()
            }
            ("POST", ["github", "issues", number, "comments"] | ["gitlab", number, "notes"]) => {
                self.comments.push(Comment { request: number.parse().unwrap(), author: BOT, body });
                json!({ "id": self.comments.len() - 1 })
            }
            ("PATCH", ["github", "issues", "comments", id])
            | ("PUT", ["gitlab", _, "notes", id]) => {
                self.comments[id.parse::<usize>().unwrap()].body = body;
                json!({})
            }
            _ => return Err(404),
        })
    }
}

/// The permission that GitHub asks of a workflow for this path.
fn scope(path: &str) -> &'static str {
    if path.ends_with("/pulls") || path.contains("/comments") {
        "pull-requests"
    } else if path.contains("/issues") {
        "issues"
    } else {
        "contents"
    }
}

/// Empty if there are two, which GitHub refuses.
fn token(request: &Request) -> String {
    let given = request.headers().iter().filter(|header| header.field.equiv("authorization"));
    let [given] = given.collect::<Vec<_>>()[..] else { return String::new() };
    let (scheme, value) = given.value.as_str().split_once(' ').unwrap();
    if scheme == "Bearer" {
        return value.to_owned();
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(value).unwrap()).unwrap();
    pair.split_once(':').unwrap().1.to_owned()
}

fn git(root: &Path, request: &Request, path: &str, query: &str, body: &[u8]) -> Response {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).and_then(|()| input.rewind()).unwrap();
    let mut backend = Command::new("git");
    backend.arg("http-backend").stdin(input).env("GIT_PROJECT_ROOT", root);
    backend.envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REMOTE_USER", "ci"), ("PATH_INFO", path)]);
    backend.envs([("QUERY_STRING", query), ("REQUEST_METHOD", request.method().as_str())]);
    for (name, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        let given = request.headers().iter().filter(|header| header.field.equiv(name));
        backend.envs(given.map(|header| (variable, header.value.as_str())));
    }
    let output = backend.output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&output[..end]);
    head.lines().map(header).fold(Response::from_data(&output[end + 4..]), Response::with_header)
}

fn header(line: &str) -> Header {
    line.parse().unwrap()
}

fn reply(json: Value) -> Response {
    Response::from_string(json.to_string())
}

fn refusal(status: u16) -> Response {
    reply(json!({ "message": "No" })).with_status_code(status)
}

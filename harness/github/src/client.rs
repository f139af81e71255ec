//! The issue endpoints of GitHub's REST API: paging, rate limits, redirects and errors.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request, Response};
use ureq::tls::TlsConfig;

use crate::{Error, Tracker};

const API_VERSION: &str = "2022-11-28";
const TIMEOUT: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 4;
/// GitHub asks for this between requests that write.
const WRITE_PAUSE: Duration = Duration::from_secs(1);
/// A CI job should fail rather than sit out the hourly limit.
const MAX_WAIT_SECONDS: u64 = 300;
/// 100,000 issues.
const MAX_PAGES: usize = 1000;

pub(crate) struct Client<'a> {
    tracker: &'a Tracker,
    agent: ureq::Agent,
    /// The API's root, with its last slash.
    root: String,
    issues: String,
    has_written: bool,
}

impl<'a> Client<'a> {
    pub(crate) fn new(tracker: &'a Tracker) -> Result<Self, Error> {
        let root = format!("{}/", tracker.api.trim_end_matches('/'));
        let address = root.parse::<ureq::http::Uri>().unwrap_or_default();
        let local = matches!(address.host(), Some("127.0.0.1" | "localhost" | "[::1]"));
        if !local && address.scheme_str() != Some("https") {
            return Err(Error(format!(
                "the API's address {:?} must start with https://",
                tracker.api
            )));
        }
        // Its successor is a large C library, which every install of Benchgate would compile.
        #[allow(deprecated)]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("benchgate/", env!("CARGO_PKG_VERSION")));
        let agent = if local { config.proxy(None) } else { config }.build().new_agent();
        let issues = format!("{root}repos/{}/issues", tracker.repository);
        Ok(Self { tracker, agent, root, issues, has_written: false })
    }

    pub(crate) fn list<T: DeserializeOwned>(&mut self, query: &str) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        let mut address = format!("{}{query}", self.issues);
        for _ in 0..MAX_PAGES {
            let page = self.send(Method::GET, address, None)?;
            all.extend(parse::<Vec<T>>(&page)?);
            let next = header(&page, "link").and_then(|links| {
                let link = links.split('<').find(|link| link.contains(r#"rel="next""#))?;
                Some(link.split_once('>')?.0)
            });
            match next {
                Some(next) => address = next.to_owned(),
                None => return Ok(all),
            }
        }
        Err(Error(format!("GitHub's list of issues goes on past {MAX_PAGES} pages")))
    }

    pub(crate) fn create<T: DeserializeOwned>(&mut self, issue: &Value) -> Result<T, Error> {
        parse(&self.send(Method::POST, self.issues.clone(), Some(issue))?)
    }

    pub(crate) fn edit(&mut self, number: u64, fields: &Value) -> Result<(), Error> {
        self.send(Method::PATCH, format!("{}/{number}", self.issues), Some(fields)).map(drop)
    }

    fn send(
        &mut self,
        method: Method,
        mut address: String,
        body: Option<&Value>,
    ) -> Result<Response<String>, Error> {
        if body.is_some() && std::mem::replace(&mut self.has_written, true) {
            (self.tracker.wait)(WRITE_PAUSE)?;
        }
        let mut attempt = 0;
        loop {
            if !address.starts_with(&self.root) {
                return Err(Error(format!(
                    "GitHub pointed to {address}, which is outside {}",
                    self.root
                )));
            }
            // A POST that failed half-way may have made its issue, which the next run will find.
            let backoff = (method != Method::POST).then_some(1 << attempt);
            let (problem, seconds) = match self.exchange(&method, &address, body) {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let seconds = if response.status().is_server_error() {
                        backoff
                    } else if let Some(moved) = header(&response, "location") {
                        moved.clone_into(&mut address);
                        Some(0)
                    } else {
                        rate_limit(&response, attempt)
                    };
                    (self.refusal(&response), seconds)
                }
                Err(error) => (format!("cannot reach {}: {error}", self.root), backoff),
            };
            attempt += 1;
            match seconds.filter(|_| attempt < ATTEMPTS) {
                Some(seconds @ ..=MAX_WAIT_SECONDS) => {
                    (self.tracker.wait)(Duration::from_secs(seconds))?
                }
                Some(seconds) => return Err(Error(format!("{problem}; try again in {seconds} s"))),
                None => return Err(Error(problem)),
            }
        }
    }

    fn exchange(
        &self,
        method: &Method,
        address: &str,
        body: Option<&Value>,
    ) -> Result<Response<String>, ureq::Error> {
        let request = (Request::builder().method(method).uri(address))
            .header("accept", "application/vnd.github+json")
            .header("authorization", format!("Bearer {}", self.tracker.token.trim()))
            .header("x-github-api-version", API_VERSION);
        let response = match body {
            Some(json) => self
                .agent
                .run(request.header("content-type", "application/json").body(json.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let (parts, mut body) = response?.into_parts();
        // A page of 100 issues at their longest, with every character escaped.
        Ok(Response::from_parts(parts, body.with_config().limit(100 << 20).read_to_string()?))
    }

    fn refusal(&self, response: &Response<String>) -> String {
        let said = parse::<Value>(response).unwrap_or_default();
        let status = response.status().as_u16();
        let hint = match status {
            401 => "; check GITHUB_TOKEN".to_owned(),
            403 if rate_limit(response, 0).is_none() => {
                "; the token needs `issues: write`".to_owned()
            }
            404 => format!("; check that the token can see {}", self.tracker.repository),
            410 => "; turn on the repository's issues".to_owned(),
            422 => format!(": {}", said["errors"]),
            _ => String::new(),
        };
        format!(
            "GitHub answered {status} ({}){hint}",
            said["message"].as_str().unwrap_or("no message")
        )
    }
}

/// How many seconds to wait, if the refusal is one of a rate limit.
fn rate_limit(response: &Response<String>, attempt: u32) -> Option<u64> {
    let status = response.status().as_u16();
    let number = |name| header(response, name)?.parse::<u64>().ok();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let secondary =
        (status == 429 || response.body().contains("rate limit")).then_some(60 << attempt);
    let wait = number("retry-after").or(reset.map(|at| at.saturating_sub(now).saturating_add(1)));
    wait.or(secondary).filter(|_| matches!(status, 403 | 429))
}

fn header<'a>(response: &'a Response<String>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn parse<T: DeserializeOwned>(response: &Response<String>) -> Result<T, Error> {
    (serde_json::from_str(response.body()))
        .map_err(|error| Error(format!("cannot understand GitHub's answer: {error}")))
}

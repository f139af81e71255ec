//! The REST APIs of GitHub and GitLab: paging, rate limits, redirects and errors.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustls::CertificateError;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request, Response, StatusCode};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::github::{Error, Service, Tracker};

const API_VERSION: &str = "2022-11-28";
const TIMEOUT: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 4;
/// GitHub asks for this between requests that write.
const WRITE_PAUSE: Duration = Duration::from_secs(1);
/// A CI job should fail rather than sit out the hourly limit.
const MAX_WAIT_SECONDS: u64 = 300;
/// 100,000 issues or comments.
const MAX_PAGES: usize = 1000;

pub(crate) struct Client<'a> {
    tracker: &'a Tracker,
    agent: ureq::Agent,
    service: Service,
    /// What the token must be allowed, for when it is refused.
    permission: &'static str,
    /// The API's root, with its last slash. Paths start from it.
    root: String,
    has_written: bool,
}

impl<'a> Client<'a> {
    pub(crate) fn new(
        tracker: &'a Tracker,
        service: Service,
        permission: &'static str,
    ) -> Result<Self, Error> {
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
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.root_certs(system_roots()).build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("benchgate/", env!("CARGO_PKG_VERSION")));
        let agent = if local { config.proxy(None) } else { config }.build().new_agent();
        Ok(Self { tracker, agent, service, permission, root, has_written: false })
    }

    pub(crate) fn list<T: DeserializeOwned>(&mut self, path: &str) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        let mut address = format!("{}{path}", self.root);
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
        Err(Error(format!("{}'s list goes on past {MAX_PAGES} pages", self.service)))
    }

    pub(crate) fn create<T: DeserializeOwned>(
        &mut self,
        path: &str,
        fields: &Value,
    ) -> Result<T, Error> {
        parse(&self.send(Method::POST, format!("{}{path}", self.root), Some(fields))?)
    }

    pub(crate) fn edit(&mut self, path: &str, fields: &Value) -> Result<(), Error> {
        let method = match self.service {
            Service::GitHub => Method::PATCH,
            Service::GitLab => Method::PUT,
        };
        self.send(method, format!("{}{path}", self.root), Some(fields)).map(drop)
    }

    /// The token's account. GitHub tells none for an app's token, such as a workflow's.
    pub(crate) fn user<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let response = self.last_response(Method::GET, format!("{}user", self.root), None)?;
        let is_forbidden =
            response.status() == StatusCode::FORBIDDEN && rate_limit(&response, 0).is_none();
        if is_forbidden && self.service == Service::GitHub {
            return Ok(None);
        }
        parse(&self.successful(response)?).map(Some)
    }

    fn send(
        &mut self,
        method: Method,
        address: String,
        body: Option<&Value>,
    ) -> Result<Response<String>, Error> {
        let response = self.last_response(method, address, body)?;
        self.successful(response)
    }

    fn successful(&self, response: Response<String>) -> Result<Response<String>, Error> {
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(Error(self.refusal(&response)))
        }
    }

    /// Follows redirects, and tries again for as long as that may help.
    fn last_response(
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
                    "{} pointed to {address}, which is outside {}",
                    self.service, self.root
                )));
            }
            // A POST that failed half-way may have taken effect, which the next run will find.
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
                    if seconds.is_none() {
                        return Ok(response);
                    }
                    (self.refusal(&response), seconds)
                }
                Err(error) if is_untrusted(&error) => {
                    let fix = "add its authority to the system's certificates, or name it in SSL_CERT_FILE";
                    (format!("cannot trust {}: {error}; {fix}", self.root), None)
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
        let mut request = (Request::builder().method(method).uri(address))
            .header("authorization", format!("Bearer {}", self.tracker.token.trim()));
        if self.service == Service::GitHub {
            request = request
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", API_VERSION);
        }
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
            401 => format!("; check {}", self.service.token_variable()),
            403 if rate_limit(response, 0).is_none() => {
                format!("; the token needs {}", self.permission)
            }
            404 => format!("; check that the token can see {}", self.tracker.repository),
            410 => "; turn on the repository's issues".to_owned(),
            422 => format!(": {}", said["errors"]),
            _ => String::new(),
        };
        format!(
            "{} answered {status} ({}){hint}",
            self.service,
            said["message"].as_str().unwrap_or("no message")
        )
    }
}

/// The authorities that the system trusts, among which a company puts its own.
fn system_roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().map(|der| Certificate::from_der(der).to_owned()).into()
}

fn is_untrusted(error: &ureq::Error) -> bool {
    let ureq::Error::Io(error) = error else { return false };
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)))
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
        .map_err(|error| Error(format!("cannot understand the API's answer: {error}")))
}

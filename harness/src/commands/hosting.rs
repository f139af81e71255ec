//! How a command reaches GitHub or GitLab.

use std::time::{Duration, Instant};
use std::{env, thread};

use crate::github::{Error, Service, Tracker};
use anyhow::Result;
use benchgate_system::{BadInput, interrupt, say};

pub(super) fn repository(text: &str) -> Result<String, &'static str> {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let valid = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    valid.then(|| text.to_owned()).ok_or("expected a repository such as rust-lang/cargo")
}

pub(super) fn tracker(service: Service, repository: &str) -> Result<Tracker> {
    let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let (flag, api_variable, public_api) = match service {
        Service::GitHub => ("--github", "GITHUB_API_URL", "https://api.github.com"),
        Service::GitLab => ("--gitlab", "CI_API_V4_URL", "https://gitlab.com/api/v4"),
    };
    let token = service.token_variable();
    let missing = || BadInput(format!("{flag} needs a token that may write, in {token}"));
    Ok(Tracker {
        api: variable(api_variable).unwrap_or_else(|| public_api.to_owned()),
        repository: repository.to_owned(),
        token: variable(token).ok_or_else(missing)?,
        wait,
    })
}

fn wait(time: Duration) -> Result<(), Error> {
    if time.as_secs() > 5 {
        say!("Waiting {} s, as the server asks", time.as_secs());
    }
    let start = Instant::now();
    while start.elapsed() < time {
        thread::sleep(interrupt::POLL_INTERVAL);
        interrupt::check().map_err(|stop| Error(stop.to_string()))?;
    }
    Ok(())
}

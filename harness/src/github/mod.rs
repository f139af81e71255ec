//! What Benchgate writes to a code host: an issue on GitHub for each finding, and one comment on
//! a pull request or a merge request.

mod client;
mod comment;
mod issues;
mod marker;
mod sanitize;

use std::fmt;
use std::time::Duration;

pub use self::comment::{Comment, Commented, Head};
pub use self::issues::{Need, Notice, Searched, Synced};

/// A code host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// Also GitHub Enterprise.
    GitHub,
    /// Also a company's own server.
    GitLab,
}

impl Service {
    /// The environment variable that holds its token.
    pub fn token_variable(self) -> &'static str {
        match self {
            Self::GitHub => "GITHUB_TOKEN",
            Self::GitLab => "GITLAB_TOKEN",
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
        })
    }
}

/// A repository's issues and requests.
pub struct Tracker {
    /// The API's root, such as `https://api.github.com`.
    pub api: String,
    /// As in `owner/name`, or a GitLab project's path or id.
    pub repository: String,
    /// One that may write to them.
    pub token: String,
    /// How to wait; [`std::thread::sleep`] will do. An error ends the work.
    pub wait: fn(Duration) -> Result<(), Error>,
}

/// The service could not be reached, or said no.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

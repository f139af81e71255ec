//! A version of a dependency, as a user writes it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use benchgate_system::BadInput;
use cargo_metadata::Package;
use cargo_metadata::semver::VersionReq;

use super::Dependency;
use super::repin::Destination;

/// `1.2.3`, `1.2`, `git:REV`, `URL#REV` or `locked`.
#[derive(Clone, Debug)]
pub struct Wanted {
    text: String,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Locked,
    Release(VersionReq),
    Git { url: Option<String>, revision: String },
}

impl FromStr for Wanted {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let git = |url: Option<&str>, revision: &str| {
            (!revision.is_empty())
                .then(|| Source::Git { url: url.map(Into::into), revision: revision.into() })
        };
        let is_commit = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let source = match (text.rsplit_once('#'), text.strip_prefix("git:")) {
            _ if text == "locked" => Some(Source::Locked),
            (Some((url, revision)), _) => git(Some(url.trim_start_matches("git+")), revision),
            (_, Some(revision)) => git(None, revision),
            _ if is_commit => git(None, text),
            _ => {
                let version = text.trim_start_matches(['=', 'v']);
                format!("={version}").parse().ok().map(Source::Release)
            }
        };
        let source = source.ok_or_else(|| {
            format!("`{text}` is no version; write 1.2.3, 1.2, git:REV, URL#REV or locked")
        })?;
        Ok(Self { text: text.to_owned(), source })
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Wanted {
    /// None if the package is there already.
    pub(super) fn destination(&self, package: &Package) -> Result<Option<Destination>> {
        let locked = Dependency::of(package);
        Ok(match &self.source {
            Source::Locked => None,
            Source::Release(wanted)
                if wanted.matches(&locked.version) && locked.git_url().is_none() =>
            {
                None
            }
            Source::Release(wanted) => Some(Destination::Release(wanted.clone())),
            Source::Git { url, revision } => {
                // A registry's link often leads to the crate's folder within the repository.
                let home = package.repository.as_deref().and_then(|url| url.split("/tree/").next());
                let url = url.as_deref().or(locked.git_url()).or(home).with_context(|| {
                    BadInput(format!("{} names no repository; write URL#{revision}", package.name))
                })?;
                Some(Destination::Git {
                    url: url.into(),
                    reference: Some(("rev".into(), revision.clone())),
                })
            }
        })
    }
}

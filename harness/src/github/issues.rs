//! Keeps one GitHub issue for each finding: opened once, updated, and closed when it recovers.
//!
//! Nothing is remembered between runs. Each issue carries the label `benchgate`
//! and, in a comment that GitHub does not show, a marker that says what it is about.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use crate::github::client::Client;
use crate::github::marker::Marker;
use crate::github::{Error, Service, Tracker};

const LABEL: &str = "benchgate";
/// A long history's first run must not flood the tracker. The next run opens the next ones.
const MAX_NEW_ISSUES: usize = 10;
/// GitHub's limits, in characters.
const MAX_TITLE: usize = 256;
const MAX_BODY: usize = 65_536;

/// A finding, as an issue tells it. Places and subjects are any short words of
/// letters and digits that stay the same from run to run.
#[derive(Clone, Debug)]
pub struct Notice {
    /// One line.
    pub title: String,
    /// Markdown.
    pub body: String,
    /// What to do about it.
    pub need: Need,
    /// Where in the history it is.
    pub place: String,
    /// Places near enough to be the same finding, since more results can move it a little.
    pub nearby: Vec<String>,
    /// The series that it concerns.
    pub subjects: Vec<String>,
}

/// What a finding asks of the tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// An open issue.
    Raise,
    /// No new issue, but one that exists is kept up to date.
    Update,
    /// Its issue is to be closed.
    Close,
}

/// What was searched for findings. An issue about anything else is left alone.
#[derive(Debug, Default)]
pub struct Searched {
    /// Every place in the history.
    pub places: HashSet<String>,
    /// Every series.
    pub subjects: HashSet<String>,
}

/// What was done, by issue number.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Synced {
    /// New, or open again.
    pub opened: Vec<u64>,
    /// With a new title or text.
    pub updated: Vec<u64>,
    /// Recovered, or no longer found.
    pub closed: Vec<u64>,
    /// How many findings must wait for the next run to get their issue.
    pub postponed: usize,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    title: String,
    body: Option<String>,
    state: String,
    /// The list of issues holds pull requests too.
    pull_request: Option<serde_json::Value>,
    #[serde(default)]
    labels: Vec<serde_json::Value>,
}

impl Tracker {
    /// Makes the issues agree with the notices. A second call changes nothing.
    pub fn sync(&self, notices: &[Notice], searched: &Searched) -> Result<Synced, Error> {
        let mut client = Client::new(self, Service::GitHub, "`issues: write`")?;
        let path = &format!("repos/{}/issues", self.repository);
        let query = format!("{path}?labels={LABEL}&state=all&direction=asc&per_page=100");
        let issues = client.list::<Issue>(&query)?.into_iter().filter(|i| i.pull_request.is_none());
        let mut issues: Vec<_> =
            issues.filter_map(|issue| Some((Marker::read(issue.body.as_ref()?)?, issue))).collect();

        // Exact matches first, so that a finding cannot take the issue of its neighbour.
        let mut own: Vec<_> = notices.iter().map(|_| None).collect();
        for matches in [Marker::is_same, Marker::is_near, Marker::is_at] {
            for (notice, own) in notices.iter().zip(&mut own).filter(|(_, own)| own.is_none()) {
                let found = issues.iter().position(|(marker, _)| matches(marker, notice));
                *own = found.map(|index| issues.remove(index));
            }
        }

        let mut synced = Synced::default();
        for (notice, own) in notices.iter().zip(own) {
            match own {
                Some((marker, issue)) => {
                    update(&mut client, path, notice, &marker, &issue, &mut synced)?
                }
                None if notice.need != Need::Raise => {}
                None if synced.opened.len() >= MAX_NEW_ISSUES => synced.postponed += 1,
                None => synced.opened.push(create(&mut client, path, notice)?),
            }
        }
        for (marker, issue) in issues {
            if issue.state == "open" && marker.was_searched(searched) {
                let text = "Benchgate no longer finds this change in the history.";
                let body = body(&Marker { closed: true, ..marker }, text);
                let close =
                    json!({ "state": "closed", "state_reason": "not_planned", "body": body });
                client.edit(&format!("{path}/{}", issue.number), &close)?;
                synced.closed.push(issue.number);
            }
        }
        Ok(synced)
    }
}

fn create(client: &mut Client<'_>, path: &str, notice: &Notice) -> Result<u64, Error> {
    let body = body(&Marker::of(notice), &notice.body);
    let new = json!({ "title": title(notice), "body": body, "labels": [LABEL] });
    let Issue { number, labels, .. } = client.create(path, &new)?;
    if labels.is_empty() {
        // Without its label it would not be found again, and every run would open another.
        client.edit(
            &format!("{path}/{number}"),
            &json!({ "state": "closed", "state_reason": "not_planned" }),
        )?;
        return Err(Error(format!(
            "GitHub dropped the label of issue {number}, so it was closed; use a token that may label issues"
        )));
    }
    Ok(number)
}

fn update(
    client: &mut Client<'_>,
    path: &str,
    notice: &Notice,
    marker: &Marker,
    issue: &Issue,
    synced: &mut Synced,
) -> Result<(), Error> {
    let (title, body) = (title(notice), body(&Marker::of(notice), &notice.body));
    // An edit in the browser changes the line ends.
    let same =
        issue.title == title && issue.body.as_ref().is_some_and(|b| b.lines().eq(body.lines()));
    let mut edit = json!({ "title": title, "body": body });
    let list = match (issue.state == "open", notice.need) {
        (true, Need::Close) => {
            (edit["state"], edit["state_reason"]) = ("closed".into(), "completed".into());
            &mut synced.closed
        }
        (true, _) if !same => &mut synced.updated,
        // One that a person closed stays closed.
        (false, Need::Raise) if marker.closed => {
            edit["state"] = "open".into();
            &mut synced.opened
        }
        _ => return Ok(()),
    };
    client.edit(&format!("{path}/{}", issue.number), &edit)?;
    list.push(issue.number);
    Ok(())
}

fn title(notice: &Notice) -> String {
    let words: Vec<_> = notice.title.split_whitespace().collect();
    format!("{:.MAX_TITLE$}", words.join(" ")).trim_end().to_owned()
}

fn body(marker: &Marker, text: &str) -> String {
    let mut body = format!("{marker}\n\n{}", text.trim());
    if body.len() > MAX_BODY {
        // At the end of a line, so that no name is left half quoted.
        body.truncate(body[..body.floor_char_boundary(MAX_BODY)].rfind('\n').unwrap_or(0));
    }
    body
}

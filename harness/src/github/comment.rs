//! Keeps one comment on a pull request or a merge request.
//!
//! The request is found by its branch and commit, which the service vouches for. The summary comes
//! from a job that ran the request's code, and so decides nothing but the comment's words.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::github::client::Client;
use crate::github::sanitize::sanitize;
use crate::github::{Error, Service, Tracker};

/// GitHub takes 65,536 characters. The rest is for the marker and the last lines.
const MAX_SUMMARY_BYTES: usize = 63_000;

/// What a gate measured.
#[derive(Debug)]
pub struct Head<'a> {
    /// The request's source branch. On GitHub it is `OWNER:BRANCH`.
    pub branch: &'a str,
    /// Its full id. A request that has moved on is left to the later gate.
    pub commit: &'a str,
    /// Chooses among several requests from that branch.
    pub number: Option<u64>,
}

/// What to say.
#[derive(Debug)]
pub struct Comment<'a> {
    /// A plain word that tells this gate's comment from another's.
    pub name: &'a str,
    /// Markdown, which is not trusted. None if the gate left none.
    pub summary: Option<&'a str>,
    /// The address of the gate's run.
    pub link: Option<&'a str>,
}

/// What was done, by the number of the request.
#[derive(Debug, Default, Serialize)]
pub struct Commented {
    /// Those that got their first comment.
    pub created: Vec<u64>,
    /// Those whose comment has new text.
    pub updated: Vec<u64>,
    /// Those whose comment said this already.
    pub unchanged: Vec<u64>,
}

#[derive(Deserialize)]
struct PullRequest {
    number: u64,
    head: Commit,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    sha: Option<String>,
}

#[derive(Deserialize)]
struct Posted {
    id: u64,
    body: Option<String>,
    #[serde(alias = "author")]
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Tracker {
    /// Writes the comment on each open request at `head`, or edits the one that is there.
    pub fn comment(
        &self,
        service: Service,
        head: &Head<'_>,
        comment: &Comment<'_>,
    ) -> Result<Commented, Error> {
        let (project, permission) = match service {
            Service::GitHub => (format!("repos/{}", self.repository), "`pull-requests: write`"),
            Service::GitLab => {
                (format!("projects/{}", encoded(&self.repository)), "the scope `api`")
            }
        };
        let mut client = Client::new(self, service, permission)?;
        let numbers = requests_at(&mut client, service, &project, head)?;
        let me = client.user::<User>()?;
        let marker = format!("<!-- benchgate comment {} -->", comment.name);
        let body = body(&marker, head, comment);
        let fields = json!({ "body": body });

        let mut done = Commented::default();
        for number in numbers {
            let list = match service {
                Service::GitHub => format!("{project}/issues/{number}/comments"),
                Service::GitLab => format!("{project}/merge_requests/{number}/notes"),
            };
            let posted = client.list::<Posted>(&format!("{list}?per_page=100"))?;
            match posted.iter().find(|posted| posted.is_ours(&marker, me.as_ref())) {
                None => {
                    client.create::<IgnoredAny>(&list, &fields)?;
                    done.created.push(number);
                }
                Some(own) if own.body.as_ref() == Some(&body) => done.unchanged.push(number),
                Some(Posted { id, .. }) => {
                    let path = match service {
                        Service::GitHub => format!("{project}/issues/comments/{id}"),
                        Service::GitLab => format!("{list}/{id}"),
                    };
                    client.edit(&path, &fields)?;
                    done.updated.push(number);
                }
            }
        }
        Ok(done)
    }
}

impl Posted {
    /// Anyone can write the marker, so the author counts too.
    fn is_ours(&self, marker: &str, me: Option<&User>) -> bool {
        let (Some(author), Some(body)) = (&self.user, &self.body) else { return false };
        let is_by_us = match me {
            Some(me) => author.id == me.id,
            None => author.kind.as_deref() == Some("Bot"),
        };
        is_by_us && body.starts_with(marker)
    }
}

fn requests_at(
    client: &mut Client<'_>,
    service: Service,
    project: &str,
    head: &Head<'_>,
) -> Result<Vec<u64>, Error> {
    let branch = encoded(head.branch);
    let open: Vec<_> = match service {
        Service::GitHub => {
            let path = format!("{project}/pulls?state=open&head={branch}&per_page=100");
            let requests = client.list::<PullRequest>(&path)?;
            requests.into_iter().map(|request| (request.number, Some(request.head.sha))).collect()
        }
        Service::GitLab => {
            let path = format!(
                "{project}/merge_requests?state=opened&source_branch={branch}&per_page=100"
            );
            let requests = client.list::<MergeRequest>(&path)?;
            requests.into_iter().map(|request| (request.iid, request.sha)).collect()
        }
    };
    let at_head = open.into_iter().filter(|(_, commit)| commit.as_deref() == Some(head.commit));
    let numbers = at_head.map(|(number, _)| number);
    Ok(numbers.filter(|&number| head.number.is_none_or(|chosen| chosen == number)).collect())
}

fn body(marker: &str, head: &Head<'_>, comment: &Comment<'_>) -> String {
    let mut summary = sanitize(comment.summary.unwrap_or("### The gate left no summary"));
    if summary.len() > MAX_SUMMARY_BYTES {
        // At the end of a line, so that nothing is left half quoted.
        let kept = &summary[..summary.floor_char_boundary(MAX_SUMMARY_BYTES)];
        summary.truncate(kept.rfind('\n').unwrap_or(0));
        summary += "\n\nThe rest is in the full report.";
    }
    let link = comment.link.map(|link| format!(" [The run](<{link}>) has the log and the report."));
    // First, where the summary cannot fold it away.
    let origin = format!("`{}` at {}.{}", comment.name, head.commit, link.unwrap_or_default());
    format!("{marker}\n\n{origin}\n\n{summary}").trim_end().to_owned()
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

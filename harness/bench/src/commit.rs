//! What a build was made from.

use std::process::Command;

use benchgate_stats::Subject;

/// The commit under the work tree, where there is a repository to ask.
pub(super) fn under_this_build() -> Subject {
    let head = git(&["log", "--max-count=1", "--no-show-signature", "--format=%H %s"]);
    let (commit, summary) = head.as_deref().and_then(|line| line.split_once(' ')).unzip();
    Subject {
        label: "this build".to_owned(),
        commit: commit.map(String::from),
        summary: summary.map(|summary| summary.trim_end().to_owned()),
        dirty: git(&["status", "--porcelain"]).is_some_and(|changes| !changes.is_empty()),
    }
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--no-optional-locks").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

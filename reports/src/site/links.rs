//! Where each page is, from the site's root.

use std::collections::HashMap;
use std::path::Path;

use benchgate_stats::timeline::{CommitLine, Timeline};
use sha2::{Digest, Sha256};

const DIGEST_DIGITS: usize = 16;
const MAX_SLUG: usize = 40;

pub(super) struct Links<'a> {
    benchmarks: HashMap<&'a str, String>,
    /// By environment and point.
    runs: Vec<Vec<String>>,
    repository: Option<&'a str>,
}

impl<'a> Links<'a> {
    pub(super) fn new(timeline: &'a Timeline, repository: Option<&'a str>) -> Self {
        let names = timeline
            .environments
            .iter()
            .flat_map(|environment| &environment.series)
            .map(|s| s.name.as_str());
        let runs = timeline.environments.iter().enumerate().map(|(index, environment)| {
            let page = |point: usize| {
                let id = environment.points[point].runs.first().cloned();
                format!("runs/{}.html", digest(&id.unwrap_or_else(|| format!("{index} {point}"))))
            };
            (0..environment.points.len()).map(page).collect()
        });
        let on_the_web =
            |address: &&str| address.starts_with("https://") || address.starts_with("http://");
        Self {
            benchmarks: names
                .map(|name| (name, format!("benchmarks/{}-{}.html", slug(name), digest(name))))
                .collect(),
            runs: runs.collect(),
            repository: repository.filter(on_the_web).map(|address| address.trim_end_matches('/')),
        }
    }

    pub(super) fn benchmark(&self, name: &str) -> &str {
        &self.benchmarks[name]
    }

    pub(super) fn run(&self, environment: usize, point: usize) -> &str {
        &self.runs[environment][point]
    }

    /// Its page on the project's host.
    pub(super) fn commit(&self, commit: &CommitLine) -> Option<String> {
        let is_id = commit.id.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.repository.filter(|_| is_id).map(|root| format!("{root}/commit/{}", commit.id))
    }
}

/// Only for the eye. The digest is what keeps names apart, on any file system.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = format!("{:.MAX_SLUG$}", words.collect::<Vec<_>>().join("-").to_lowercase());
    if slug.is_empty() { "benchmark".to_owned() } else { slug }
}

fn digest(text: &str) -> String {
    Sha256::digest(text)[..DIGEST_DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether a file is named as our pages are.
pub(super) fn is_page(path: &Path) -> bool {
    let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".html"));
    (stem.and_then(|stem| stem.rsplit('-').next()))
        .is_some_and(|end| end.len() == DIGEST_DIGITS && end.bytes().all(|b| b.is_ascii_hexdigit()))
}

//! The history as a static site: an overview, a page for each benchmark, and one for each point.
//!
//! All links are relative and nothing is fetched, so it works from a file as from a host.
//! Pages are written one at a time, so memory does not grow with the site.

mod benchmark;
mod chart;
mod links;
mod overview;
mod run;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use askama::Template;
use benchgate_stats::timeline::{Change, Series, Shape, State, Timeline};

use self::links::Links;
use crate::Error;

const FOLDERS: [&str; 2] = ["benchmarks", "runs"];

/// A series, and the place of its environment.
type Placed<'a> = (usize, &'a Series);

/// Writes the site, and gives its first page. Commits link to `repository/commit/ID`.
///
/// Pages that an earlier site had there and this one lacks are removed. No other file is.
pub fn save_site(
    timeline: &Timeline,
    repository: Option<&str>,
    dir: &Path,
) -> Result<PathBuf, Error> {
    let mut benchmarks = BTreeMap::<&str, Vec<Placed<'_>>>::new();
    for (index, environment) in timeline.environments.iter().enumerate() {
        environment
            .series
            .iter()
            .for_each(|s| benchmarks.entry(&s.name).or_default().push((index, s)));
    }
    let links = Links::new(timeline, repository);
    for folder in FOLDERS.map(|folder| dir.join(folder)) {
        fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, &error))?;
    }
    let mut written = HashSet::new();
    let mut save = |name: &str, text: &str| {
        let path = dir.join(name);
        written.insert(path.clone());
        fs::write(&path, text).map_err(|error| cannot_write(&path, &error))
    };
    save("site.css", include_str!("../../templates/site/site.css"))?;
    save("site.js", include_str!("../../templates/site/site.js"))?;
    for (name, series) in &benchmarks {
        save(links.benchmark(name), &benchmark::page(timeline, name, series, &links)?)?;
    }
    for (index, environment) in timeline.environments.iter().enumerate() {
        run::pages(environment, index, &links, &mut save)?;
    }
    save("index.html", &overview::page(timeline, &benchmarks, &links)?)?;

    let files = FOLDERS.iter().filter_map(|folder| fs::read_dir(dir.join(folder)).ok()).flatten();
    for path in files.flatten().map(|entry| entry.path()) {
        if links::is_page(&path) && !written.contains(&path) {
            fs::remove_file(&path).map_err(|error| cannot_write(&path, &error))?;
        }
    }
    Ok(dir.join("index.html"))
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Error {
    Error(format!("{}: {error}", path.display()))
}

fn render(page: &impl Template) -> Result<String, Error> {
    page.render().map_err(|error| Error(error.to_string()))
}

/// A state by its shape and word as well as its colour. None is an improvement.
#[derive(Clone, Copy)]
struct Badge(Option<State>);

impl Badge {
    fn of(state: &State) -> Self {
        Self(Some(*state))
    }

    fn symbol(self) -> &'static str {
        match self.0 {
            Some(State::Open) => "▲",
            Some(State::Unconfirmed) => "?",
            Some(State::Accepted) => "✓",
            Some(State::Recovered) => "↺",
            Some(State::Retired) => "–",
            None => "▼",
        }
    }

    fn word(self) -> String {
        self.0.map_or_else(|| "improved".to_owned(), |state| state.to_string())
    }
}

/// Safe to put in a page as it is.
impl std::fmt::Display for Badge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, r#"<span class="badge {0}">{1} {0}</span>"#, self.word(), self.symbol())
    }
}

/// `+40.0%`, or `drift +8.0%`.
fn size(change: &Change) -> String {
    let drift = if change.shape == Shape::Drift { "drift " } else { "" };
    format!("{drift}{}", benchgate_stats::change(change.ratio))
}

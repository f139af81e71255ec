//! Arranges the runs for detection: by machine and settings, in the order of a branch.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use benchgate_stats::timeline::{CommitLine, Environment, Point, Series, TOOLCHAIN, Tag};
use benchgate_stats::{Metric, Move};
use rusqlite::Connection;

use crate::checkout::{Log, Place};
use crate::reference::{self, BuildKey, Paired};
use crate::run::current_name;
use crate::store::{self, Header, Summary};
use crate::{Checkout, Dependencies, History, Result, Run};

/// The history of one branch.
#[derive(Debug)]
pub struct Environments {
    /// One for each class of machine and cell of the matrix.
    pub environments: Vec<Environment>,
    /// How many runs were left out, since their commits are only on other branches.
    pub on_other_branches: usize,
}

/// A series as it was stored, and the name that it has now.
struct Stored {
    name: String,
    metric: Metric,
    /// Its place among all names and metrics.
    slot: usize,
    renamed: Option<(String, usize)>,
}

impl History {
    /// The series of `branch`, or of HEAD.
    ///
    /// A rebased commit takes its new place. A commit that the repository does not
    /// have on any branch, as after a force push or in a shallow clone, is placed by its date.
    pub fn environments(
        &self,
        checkout: Option<&Checkout>,
        branch: Option<&str>,
    ) -> Result<Environments> {
        self.environments_with(checkout, branch, None)
    }

    /// The same, and the runs of one more commit, even if it is on another branch.
    pub fn environments_with(
        &self,
        checkout: Option<&Checkout>,
        branch: Option<&str>,
        commit: Option<&str>,
    ) -> Result<Environments> {
        let headers = self.reading(store::headers)?;
        let commits: Vec<_> = headers.iter().filter_map(|run| run.commit.as_ref()).collect();
        let log = checkout.map(|git| git.log(branch, &commits));
        let mut log = log.transpose()?.unwrap_or_default();
        log.places.retain(|id, place| matches!(place, Place::Here(_)) || Some(&**id) != commit);

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let mut on_other_branches = 0;
        let mut first_measured = HashMap::new();
        for run in &headers {
            let id = run.commit.as_ref().map(|commit| &commit.id);
            let order = match id.and_then(|id| log.places.get(id)) {
                Some(Place::OtherBranch) => {
                    on_other_branches += 1;
                    continue;
                }
                Some(&Place::Here(index)) => (index, i64::MAX, i64::MAX),
                None => {
                    let time =
                        run.commit.as_ref().map_or(run.measured_at_ms / 1000, |c| c.committed_at);
                    let before = log.commits.partition_point(|&(_, latest)| latest < time);
                    (before, time, *first_measured.entry(id).or_insert(run.measured_at_ms))
                }
            };
            groups.entry((&run.machine_class, &run.settings)).or_default().push((order, run));
        }

        let environments = self.reading(|db| {
            let stored = stored_series(db)?;
            let environment =
                |((machine, settings), mut runs): ((&String, &BTreeMap<_, _>), Vec<(_, _)>)| {
                    // Stable, so that the runs of one commit stay in the order measured.
                    runs.sort_by_key(|&(order, _)| order);
                    let mut builder = Builder::new(checkout, &log, &stored);
                    runs.into_iter().try_for_each(|(_, run)| builder.add(db, run))?;
                    let (machine, settings) = (machine.clone(), settings.clone());
                    Ok(Environment { machine, settings, ..builder.finish() })
                };
            groups.into_iter().map(environment).collect()
        })?;
        Ok(Environments { environments, on_other_branches })
    }
}

fn stored_series(db: &Connection) -> rusqlite::Result<HashMap<i64, Stored>> {
    let renames = store::renames(db)?;
    let mut slots = HashMap::new();
    let mut slot = |name: &str, metric| {
        let next = slots.len();
        *slots.entry((name.to_owned(), metric)).or_insert(next)
    };
    let stored = store::series(db)?.into_iter().map(|(key, (name, metric))| {
        let current = current_name(&name, &renames);
        let renamed = (current != name).then(|| (current.to_owned(), slot(current, metric)));
        (key, Stored { slot: slot(&name, metric), name, metric, renamed })
    });
    Ok(stored.collect())
}

struct Growing {
    series: Series,
    paired: Vec<Paired>,
    workload: Option<String>,
}

struct Builder<'a> {
    checkout: Option<&'a Checkout>,
    log: &'a Log,
    stored: &'a HashMap<i64, Stored>,
    points: Vec<Point>,
    series: HashMap<usize, Growing>,
    builds: HashMap<(&'a str, &'a str, i64), BuildKey>,
    /// The last point's first run, and the series that it has so far.
    last: Option<&'a Header>,
    filled: HashSet<usize>,
    /// The first that are known, and the last.
    versions: BTreeMap<String, String>,
    dependencies: Dependencies,
    /// How far into the log the points have come.
    reached: Option<usize>,
}

impl<'a> Builder<'a> {
    fn new(checkout: Option<&'a Checkout>, log: &'a Log, stored: &'a HashMap<i64, Stored>) -> Self {
        Self {
            checkout,
            versions: BTreeMap::new(),
            log,
            stored,
            points: Vec::new(),
            series: HashMap::new(),
            builds: HashMap::new(),
            last: None,
            dependencies: Dependencies::new(),
            filled: HashSet::new(),
            reached: None,
        }
    }

    fn add(&mut self, db: &Connection, run: &'a Header) -> rusqlite::Result<()> {
        let results = store::summaries(db, run.key)?;
        let stored = self.stored;
        // A series is missing only from a damaged file, whose other results still count.
        let results: Vec<_> =
            results.into_iter().filter_map(|r| Some((stored.get(&r.series)?, r))).collect();
        let mut taken: HashSet<_> = results.iter().map(|(series, _)| series.slot).collect();
        // Where one run has both names, they are two benchmarks, and the old keeps its own.
        let named: Vec<_> = (results.into_iter())
            .map(|(series, result)| match &series.renamed {
                Some((name, slot)) if taken.insert(*slot) => (*slot, name, series.metric, result),
                _ => (series.slot, &series.name, series.metric, result),
            })
            .collect();

        let continues = self.last.is_some_and(|last| build_of(last) == build_of(run))
            && !named.iter().any(|(slot, ..)| self.filled.contains(slot));
        if !continues {
            self.start_point(db, run)?;
        }
        let point = self.points.len() - 1;
        self.points[point].runs.push(run.id.clone());

        let build = self.number(build_of(run));
        let reference = run.reference.as_ref().map(|(c, t, d)| self.number((c, t, *d)));
        for (slot, name, metric, result) in named {
            self.filled.insert(slot);
            let growing = self.series.entry(slot).or_insert_with(|| Growing {
                series: Series::new(name, metric),
                paired: Vec::new(),
                workload: None,
            });
            // Benchgate measures no other metric itself, so the benchmark must have.
            growing.series.is_reported =
                run.tool == Run::OWN_TOOL && matches!(metric, Metric::Other(_));
            growing.push(point as u32, result, build, reference);
        }
        Ok(())
    }

    fn number(&mut self, build: (&'a str, &'a str, i64)) -> BuildKey {
        let next = self.builds.len() as BuildKey;
        *self.builds.entry(build).or_insert(next)
    }

    fn start_point(&mut self, db: &Connection, run: &'a Header) -> rusqlite::Result<()> {
        let mut point = Point {
            measured_at: Some(run.measured_at_ms / 1000),
            committed_at: run.commit.as_ref().map(|commit| commit.committed_at),
            toolchain: run.toolchain.clone(),
            tool: run.tool.clone(),
            reference: run.reference.as_ref().map(|(commit, ..)| commit.clone()),
            ..Point::default()
        };
        if let Some(commit) = &run.commit {
            if let Some(&Place::Here(index)) = self.log.places.get(&commit.id) {
                let line = &self.log.commits[index].0;
                point.rebased_from = (line.id != commit.id).then(|| commit.id.clone());
                point.commit = Some(line.clone());
                let since = self.reached.replace(index).map_or(index, |reached| reached + 1);
                let between = &self.log.commits[since..index + 1];
                point.commits = between.iter().map(|(line, _)| line.clone()).collect();
            } else {
                let line = CommitLine { id: commit.id.clone(), summary: commit.summary.clone() };
                if self.points.last().is_none_or(|last| last.commit.as_ref() != Some(&line)) {
                    point.commits.push(line.clone());
                }
                (point.commit, point.gone) = (Some(line), true);
            }
        }
        for CommitLine { id, .. } in &point.commits {
            let exact = point.commit.as_ref().is_some_and(|own| own.id == *id);
            let names = self.log.tags.get(id).into_iter().flatten();
            point.tags.extend(names.map(|name| Tag { name: name.clone(), exact }));
        }
        if self.last.is_none_or(|last| last.dependencies != run.dependencies) {
            self.follow(store::dependencies(db, run.dependencies)?, &mut point);
        }
        if let Some(last) = self.last.filter(|last| last.toolchain != run.toolchain)
            && !(last.toolchain.is_empty() || run.toolchain.is_empty())
        {
            let (from, to) = (Some(last.toolchain.clone()), Some(run.toolchain.clone()));
            point.moved.push(Move { name: TOOLCHAIN.to_owned(), from, to });
        }
        self.points.push(point);
        self.last = Some(run);
        self.filled.clear();
        Ok(())
    }

    fn follow(&mut self, dependencies: Dependencies, point: &mut Point) {
        // An imported run knows none, which is not the same as having dropped them.
        if dependencies.is_empty() {
            return;
        }
        if self.dependencies.is_empty() {
            self.versions =
                dependencies.iter().map(|(name, it)| (name.clone(), list(it))).collect();
        } else {
            point.moved = moved(&self.dependencies, &dependencies);
            let commit = self.checkout.zip(point.commit.as_ref());
            let lock = commit.and_then(|(git, commit)| git.lock_file(&commit.id));
            point.is_updated =
                lock.is_some_and(|lock| !point.moved.iter().all(|it| locks(&lock, it)));
        }
        self.dependencies = dependencies;
    }

    fn finish(self) -> Environment {
        let resolved = self.series.into_values().map(|Growing { mut series, paired, .. }| {
            series.unbridged = reference::resolve(&mut series.values, &paired);
            series.is_paired = paired.len() == series.values.len();
            series
        });
        let mut series: Vec<_> = resolved.collect();
        series.sort_by(|a, b| (&a.name, a.metric).cmp(&(&b.name, b.metric)));
        Environment {
            versions: self.versions,
            later_commits: self.reached.map_or(0, |reached| self.log.commits.len() - reached - 1),
            points: self.points,
            series,
            ..Environment::default()
        }
    }
}

impl Growing {
    fn push(&mut self, point: u32, result: Summary, build: BuildKey, reference: Option<BuildKey>) {
        let series = &mut self.series;
        let Some(value) = result.value else {
            return series.failures.push((point, result.failure.unwrap_or_default()));
        };
        let index = series.values.len();
        if let Some(workload) = result.workload {
            if self.workload.as_ref().is_some_and(|last| *last != workload) {
                series.restarts.push(index);
            }
            self.workload = Some(workload);
        }
        if let (Some(reference), Some(reference_value)) = (reference, result.reference_value) {
            self.paired.push(Paired { index: index as u32, build, reference, reference_value });
        }
        series.points.push(point);
        series.values.push(value);
        series.errors.push(result.error as f32);
    }
}

fn build_of(run: &Header) -> (&str, &str, i64) {
    (run.commit.as_ref().map_or("", |commit| &commit.id), &run.toolchain, run.dependencies)
}

fn list(versions: &BTreeSet<String>) -> String {
    Vec::from_iter(versions.clone()).join(", ")
}

/// Whether a lock file has a crate's new versions. One from git has its commit after a `#`.
fn locks(lock: &str, Move { name, to, .. }: &Move) -> bool {
    to.iter().flat_map(|versions| versions.split(", ")).all(|version| {
        match version.split_once('#') {
            Some((_, commit)) => lock.contains(commit),
            None => lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"")),
        }
    })
}

fn moved(old: &Dependencies, new: &Dependencies) -> Vec<Move> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    (names.into_iter())
        .filter(|&name| old.get(name) != new.get(name))
        .map(|name| Move {
            name: name.clone(),
            from: old.get(name).map(list),
            to: new.get(name).map(list),
        })
        .collect()
}

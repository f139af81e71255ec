//! Where the history is, and the flags of every command that searches it.

use std::path::PathBuf;

use anyhow::Result;
use benchgate_history::{Checkout, Environments, Error, History};
use benchgate_stats::decision::Accepted;
use benchgate_stats::timeline::{Environment, Series, Timeline};
use benchgate_stats::{Metric, percent};
use benchgate_system::{BadInput, interrupt, say};
use regex::Regex;

use crate::accepted;
use crate::config::Config;
use crate::project::current_folder;
use crate::units::Percentage;

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The history's file [default: benchgate/history.sqlite in the repository's git folder]
    #[arg(long, value_name = "FILE", global = true)]
    history: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Search {
    /// Look only at the benchmarks whose names match
    #[arg(long, value_name = "REGEX")]
    pub(crate) filter: Option<Regex>,
    /// The smallest change that matters, except for peak memory [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percentage>,
    /// The branch, tag or commit whose past is wanted [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    branch: Option<String>,
    #[command(flatten)]
    location: Location,
}

/// A refusal is the user's to mend, and gets that exit code.
pub(crate) fn blamed(error: Error) -> anyhow::Error {
    match error {
        Error::Refused(why) => BadInput(why).into(),
        other => other.into(),
    }
}

/// The repository around the current folder.
pub(crate) fn checkout() -> Result<Option<Checkout>> {
    Checkout::discover(&current_folder()?).map_err(blamed)
}

impl Location {
    fn path(&self, checkout: Option<&Checkout>) -> PathBuf {
        let own = self.history.clone().or_else(|| checkout.map(Checkout::history_path));
        own.unwrap_or_else(|| ".benchgate/history.sqlite".into())
    }

    pub(crate) fn open_or_create(&self, checkout: Option<&Checkout>) -> Result<History> {
        History::open(&self.path(checkout)).map_err(blamed)
    }

    /// A job that forgot to pull must not pass for one that found nothing.
    pub(crate) fn open(&self, checkout: Option<&Checkout>) -> Result<History> {
        let path = self.path(checkout);
        if !path.exists() {
            let fix =
                "start one with `benchgate run`, `benchgate import` or `benchgate history pull`";
            return Err(
                BadInput(format!("there is no history at {}; {fix}", path.display())).into()
            );
        }
        self.open_or_create(checkout)
    }
}

impl Search {
    /// The history of the branch, with its findings.
    pub(crate) fn timeline(&self, checkout: Option<&Checkout>) -> Result<Timeline> {
        if self.branch.is_some() && checkout.is_none() {
            return Err(
                BadInput("--branch needs a git repository; run this inside one".into()).into()
            );
        }
        let history = self.location.open(checkout)?;
        let Environments { mut environments, on_other_branches } =
            history.environments(checkout, self.branch.as_deref()).map_err(blamed)?;
        if on_other_branches > 0 {
            say!("Runs left out, since their commits are on other branches: {on_other_branches}");
        }
        environments
            .iter_mut()
            .for_each(|environment| environment.series.retain(|series| self.selects(&series.name)));
        environments.retain(|environment| !environment.series.is_empty());
        let accepted = checkout.and_then(Checkout::root).map(accepted::read).transpose()?;
        self.detect(environments, accepted.unwrap_or_default())
    }

    pub(crate) fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
    }

    pub(crate) fn detect(
        &self,
        environments: Vec<Environment>,
        accepted: Vec<Accepted>,
    ) -> Result<Timeline> {
        if let Some(filter) =
            self.filter.as_ref().filter(|_| environments.iter().all(|l| l.series.is_empty()))
        {
            return Err(BadInput(format!("no benchmark matches --filter '{filter}'")).into());
        }
        detect(environments, accepted, self.filter.as_ref(), self.threshold)
    }
}

/// With the thresholds of `benchgate.toml`, unless one is given.
pub(crate) fn detect(
    environments: Vec<Environment>,
    accepted: Vec<Accepted>,
    filter: Option<&Regex>,
    threshold: Option<Percentage>,
) -> Result<Timeline> {
    interrupt::check()?;
    let flags = threshold.map(|share| ["--threshold".to_owned(), percent(share.0)]);
    let mut settings = benchgate_stats::detect::Settings {
        accepted,
        today: crate::units::Day::today().0,
        now: jiff::Timestamp::now().as_second(),
        filter: filter.map(ToString::to_string),
        flags: flags.into_iter().flatten().collect(),
        ..Default::default()
    };
    let config = Config::find(&current_folder()?)?;
    settings.threshold = threshold.or(config.threshold).map_or(settings.threshold, |t| t.0);
    for Series { name, metric, .. } in environments.iter().flat_map(|it| &it.series) {
        let mut rules = config.rules.iter().filter(|rule| rule.pattern.0.is_match(name));
        let own =
            rules.find_map(|r| if *metric == Metric::PeakMemory { r.peak_memory } else { r.time });
        settings.exceptions.extend(own.map(|share| ((name.clone(), *metric), share.0)));
    }
    let timeline = benchgate_stats::detect::detect(environments, &settings);
    interrupt::check()?;
    Ok(timeline)
}

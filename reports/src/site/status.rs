//! The state of the whole history, for the banner and the badge.

use std::collections::BTreeSet;

use askama::Template;
use benchgate_stats::status::{Concern, Kind};
use benchgate_stats::timeline::{State, Timeline};

use super::render;
use crate::Error;

/// The mean width of a letter in the badge, and the room around each of its two texts.
const LETTER_WIDTH: f64 = 6.6;
const PADDING: usize = 12;

pub(super) struct Status<'a> {
    pub(super) tone: &'static str,
    pub(super) headline: &'a str,
    pub(super) concerns: &'a [Concern],
    pub(super) notes: Vec<String>,
}

#[derive(Template)]
#[template(path = "site/badge.svg", escape = "html")]
struct Badge<'a> {
    message: &'a str,
    colour: &'static str,
    left: usize,
    right: usize,
}

impl<'a> Status<'a> {
    pub(super) fn of(timeline: &'a Timeline) -> Self {
        let (tone, headline) = match timeline.concerns.first() {
            Some(Concern { kind: Kind::Open | Kind::Failed, headline, .. }) => ("bad", &**headline),
            Some(Concern { headline, .. }) => ("unsure", &**headline),
            None => ("good", "No open finding"),
        };
        let environments = || timeline.environments.iter();
        let names =
            BTreeSet::from_iter(environments().flat_map(|it| &it.series).map(|it| &it.name));
        let points: usize = environments().map(|it| it.points.len()).sum();
        let accepted = timeline.findings.iter().filter(|it| it.state == State::Accepted).count();
        let later = environments().map(|it| it.later_commits).min().unwrap_or(0);
        let mut counts = format!("Benchmarks: {}. Points in the history: {points}.", names.len());
        for (what, count) in
            [("Accepted findings", accepted), ("Commits since the last run", later)]
        {
            counts.extend((count > 0).then(|| format!(" {what}: {count}.")));
        }
        let notes = timeline.note_on_young_series().into_iter().chain([counts]).collect();
        Self { tone, headline, concerns: &timeline.concerns, notes }
    }

    pub(super) fn badge(&self) -> Result<String, Error> {
        let message = match self.concerns.first() {
            None => "healthy",
            Some(concern) => match concern.kind {
                Kind::Open | Kind::Unconfirmed => &concern.headline,
                Kind::Failed => "failing",
                Kind::Stale => "stale",
                Kind::Missing => "partly measured",
                Kind::TooShort => "too few runs",
                Kind::Filtered => "filtered",
                Kind::Empty => "no results",
            },
        };
        let colour = match self.tone {
            "good" => "#067647",
            "bad" => "#b42318",
            _ => "#935f0d",
        };
        let width = |text: &str| (text.len() as f64 * LETTER_WIDTH) as usize + PADDING;
        render(&Badge { message, colour, left: width("benchmarks"), right: width(message) })
    }
}

//! Which regressions still stand, and which of them are accepted.

use std::collections::HashMap;

use crate::decision::Accepted;
use crate::status::ABSENCE;
use crate::timeline::{Change, Environment, Series, State};

use crate::detect::Settings;

/// Two estimates of one step differ, so sizes within this share of it count as equal.
const TOLERANCE: f64 = 0.15;

pub(crate) fn assign(environment: &mut Environment, settings: &Settings) {
    let mut accepted = HashMap::<_, Vec<_>>::new();
    for entry in settings.accepted.iter().filter(|entry| entry.change.is_none()) {
        let point = entry.commit.as_deref().and_then(|commit| last_point_of(environment, commit));
        accepted.entry((&*entry.benchmark, &*entry.metric)).or_default().push((entry, point));
    }
    for series in &mut environment.series {
        let threshold = series.threshold.ln_1p();
        let has_ended =
            series.last_point().is_some_and(|last| last + ABSENCE < environment.points.len());
        let harms = Vec::from_iter(series.changes.iter().map(|it| series.metric.harm(it.ratio)));
        for index in (0..harms.len()).filter(|&index| harms[index] > 0.0) {
            series.changes[index].state =
                Some(standing(series, &harms, index, threshold, has_ended));
        }
        let mut entries =
            accepted.get(&(&*series.name, series.metric.name())).cloned().unwrap_or_default();
        // An acceptance that was renewed comes before the one that expired.
        let expired = |entry: &Accepted| !entry.holds_on(&settings.today);
        entries.sort_by_key(|(entry, _)| expired(entry));
        for (entry, point) in entries {
            for index in covered(series, &harms, entry, point, threshold) {
                let change = &mut series.changes[index];
                change.accepted = Some(entry.clone());
                if !expired(entry) && !change.state.is_some_and(State::is_over) {
                    change.state = Some(State::Accepted);
                }
            }
        }
    }
}

/// The last point that measured the commit, or else the first that came after it.
fn last_point_of(environment: &Environment, commit: &str) -> Option<usize> {
    environment.points.iter().rposition(|point| {
        let ids = point.commits.iter().chain(&point.commit).map(|line| &line.id);
        ids.chain(&point.rebased_from).any(|id| id.starts_with(commit))
    })
}

fn standing(
    series: &Series,
    harms: &[f64],
    index: usize,
    threshold: f64,
    has_ended: bool,
) -> State {
    let Change { confirmed, index: at, .. } = series.changes[index];
    let restart = series.restarts.iter().copied().find(|&restart| restart > at);
    let comparable = |c: &&Change| c.confirmed && restart.is_none_or(|restart| c.index < restart);
    let mut left = harms[index];
    for (_, harm) in
        series.changes[index + 1..].iter().take_while(comparable).zip(&harms[index + 1..])
    {
        left += harm;
        if *harm < 0.0 && left <= threshold.max(TOLERANCE * harms[index]) {
            return State::Recovered;
        }
    }
    match confirmed {
        _ if has_ended || restart.is_some() => State::Retired,
        true => State::Open,
        false => State::Unconfirmed,
    }
}

/// The regressions that an acceptance stands for: the one nearest its size, and,
/// since a release is accepted as a whole, earlier ones that fit in what is left.
fn covered(
    series: &Series,
    harms: &[f64],
    entry: &Accepted,
    point: Option<usize>,
    threshold: f64,
) -> Vec<usize> {
    let size = entry.size.ln_1p();
    let slack = threshold.max(TOLERANCE * size);
    // A pull request is accepted before it is merged, so its step comes one point later.
    let in_time =
        |change: &Change| point.is_none_or(|p| series.points[change.span.0 - 1] as usize <= p);
    let free = |&index: &usize| {
        let change = &series.changes[index];
        change.state.is_some() && change.accepted.is_none() && in_time(change)
    };
    let fitting: Vec<_> =
        (0..harms.len()).filter(free).filter(|&i| harms[i] <= size + slack).collect();
    let equal = fitting.iter().copied().filter(|&index| harms[index] >= size - slack);
    let largest = || fitting.iter().copied().max_by(|&a, &b| harms[a].total_cmp(&harms[b]));
    // Without a commit, the first: the same slowdown a second time is news.
    let Some(main) = (if point.is_some() { equal.max() } else { equal.min() }).or_else(largest)
    else {
        return Vec::new();
    };
    let mut covered = vec![main];
    if point.is_some() && harms[main] < size - slack {
        let mut left = size + slack - harms[main];
        for &index in fitting.iter().rev().filter(|&&index| index != main) {
            if !series.changes[index].state.is_some_and(State::is_over) && harms[index] <= left {
                left -= harms[index];
                covered.push(index);
            }
        }
    }
    covered
}

//! Groups the regressions that happened together, and says what changed there.

use std::collections::BTreeMap;

use crate::Move;
use crate::timeline::{
    Affected, Change, Environment, Finding, Point, Series, Shape, State, TOOLCHAIN,
};

/// More names than this make a `--filter` that nobody can read.
const MAX_FILTERED: usize = 5;

struct Group<'a> {
    /// The last good point and the first bad one that all its members allow.
    points: (usize, usize),
    members: Vec<(&'a Series, &'a Change, State)>,
}

pub(crate) fn of(environment: &Environment, index: usize) -> Vec<Finding> {
    let mut regressions = Vec::new();
    for series in &environment.series {
        for change in &series.changes {
            let [good, bad] = [change.span.0 - 1, change.span.1].map(|i| series.points[i] as usize);
            regressions.extend(change.state.map(|state| ((good, bad), (series, change, state))));
        }
    }
    // The sharpest steps found the groups, and vaguer ones join the first that they overlap.
    regressions.sort_by_key(|&((good, bad), _)| (bad - good, good));
    let mut groups: Vec<Group<'_>> = Vec::new();
    for ((good, bad), member @ (series, change, _)) in regressions {
        let fits = |group: &&mut Group<'_>| {
            let (_, founder, _) = group.members[0];
            (good < group.points.1 && group.points.0 < bad)
                && (founder.shape, founder.confirmed) == (change.shape, change.confirmed)
                && !group.members.iter().any(|(other, ..)| std::ptr::eq(*other, series))
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.members.push(member),
            None => groups.push(Group { points: (good, bad), members: vec![member] }),
        }
    }
    groups.into_iter().map(|group| finding(environment, index, group)).collect()
}

fn finding(
    environment: &Environment,
    index: usize,
    Group { points, mut members }: Group<'_>,
) -> Finding {
    let size = |change: &Change| change.ratio.ln().abs();
    members.sort_by(|a, b| a.2.cmp(&b.2).then(size(b.1).total_cmp(&size(a.1))));
    let between = &environment.points[points.0 + 1..=points.1];
    let commit =
        |point: usize| environment.points[point].commit.as_ref().map(|line| line.id.clone());
    let unbridged = members.iter().any(|(series, change, _)| {
        series.unbridged.iter().any(|at| (change.span.0..=change.span.1).contains(at))
    });
    let affected = |&(series, change, state): &(&Series, &Change, State)| Affected {
        name: series.name.clone(),
        metric: series.metric,
        ratio: change.ratio,
        before: change.before,
        after: change.after,
        state,
        accepted: change.accepted.clone(),
    };
    let mut finding = Finding {
        state: members[0].2,
        shape: members[0].1.shape,
        environment: index,
        points,
        good: commit(points.0),
        bad: commit(points.1),
        benchmarks: members.iter().map(affected).collect(),
        commits: between.iter().flat_map(|point| point.commits.iter().cloned()).collect(),
        dependencies: net_moves(between),
        caveat: None,
        next: None,
    };
    let gone = environment.points[points.0].gone || environment.points[points.1].gone;
    let caveat = if unbridged {
        Some("The reference build was replaced here, so the machine may be the cause.")
    } else if finding.code_stood_still() && finding.dependencies.is_empty() {
        Some("Neither the code nor a recorded dependency changed, so look at the machine.")
    } else {
        gone.then_some("A commit here is on no branch of this clone. Fetch it to measure it again.")
    };
    finding.caveat = caveat.map(String::from);
    finding.next = next_command(&finding);
    finding
}

fn net_moves(points: &[Point]) -> Vec<Move> {
    let mut net = BTreeMap::new();
    for moved in points.iter().flat_map(|point| &point.moved) {
        net.entry(&moved.name).or_insert_with(|| moved.clone()).to.clone_from(&moved.to);
    }
    net.into_values().filter(|moved| moved.from != moved.to).collect()
}

fn next_command(finding: &Finding) -> Option<String> {
    let short = |id: &String| quoted(id.get(..12).unwrap_or(id));
    let (good, bad) = (short(finding.good.as_ref()?), short(finding.bad.as_ref()?));
    let crates: Vec<_> = finding.dependencies.iter().filter(|m| m.name != TOOLCHAIN).collect();
    let command = match finding.shape {
        // No commit's lock file has the new versions, so `blame` could not build them.
        _ if finding.code_stood_still() => {
            let upgrade = |moved: &&Move| {
                let (from, to) = (moved.from.as_ref()?, moved.to.as_ref()?);
                let only = |own: &str, other: &str| {
                    own.split(", ").find(|v| !other.split(", ").any(|o| o == *v)).map(as_wanted)
                };
                Some(quoted(&format!("{}={},{}", moved.name, only(from, to)?, only(to, from)?)))
            };
            format!("ab {bad} --dep {}", crates.iter().find_map(upgrade)?)
        }
        Shape::Drift => format!("ab {good} {bad}"),
        Shape::Step if crates.is_empty() => format!("bisect {good} {bad}"),
        Shape::Step => format!("blame {good} {bad}"),
    };
    let mut names: Vec<_> =
        finding.benchmarks.iter().take(MAX_FILTERED).map(|b| literal(&b.name)).collect();
    names.sort();
    names.dedup();
    Some(format!("benchgate {command} --filter {}", quoted(&format!("^({})$", names.join("|")))))
}

/// As `--dep` takes it: a version from git goes by its commit.
fn as_wanted(version: &str) -> String {
    version.split_once('#').map_or(version.to_owned(), |(_, commit)| format!("git:{commit}"))
}

/// A regular expression that matches this text.
fn literal(text: &str) -> String {
    // A control character could not be pasted.
    let visible =
        |c: char| if c.is_control() { format!(r"\x{{{:x}}}", u32::from(c)) } else { c.into() };
    regex::escape(text).chars().map(visible).collect()
}

/// One word of a POSIX shell.
fn quoted(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

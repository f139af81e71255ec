//! Groups the regressions that happened together, and says what changed there.

use std::collections::BTreeMap;

use crate::Move;
use crate::reproduce::{self, Place};
use crate::timeline::{
    Affected, Change, Environment, Finding, Point, Series, Shape, State, TOOLCHAIN,
};

struct Group<'a> {
    /// The last good point and the first bad one that all its members allow.
    points: (usize, usize),
    members: Vec<(&'a Series, &'a Change, State)>,
}

pub(crate) fn of(environment: &Environment, index: usize, flags: &[String]) -> Vec<Finding> {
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
    let finding = |group| {
        let finding = finding(environment, index, group);
        Finding { next: next_command(environment, &finding, flags), ..finding }
    };
    groups.into_iter().map(finding).collect()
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
    finding
}

fn net_moves(points: &[Point]) -> Vec<Move> {
    let mut net = BTreeMap::new();
    for moved in points.iter().flat_map(|point| &point.moved) {
        net.entry(&moved.name).or_insert_with(|| moved.clone()).to.clone_from(&moved.to);
    }
    net.into_values().filter(|moved| moved.from != moved.to).collect()
}

fn next_command(environment: &Environment, finding: &Finding, flags: &[String]) -> Option<String> {
    let standing = finding.benchmarks.iter().filter(|it| it.state < State::Accepted);
    let names = Vec::from_iter(standing.map(|it| it.name.as_str()));
    if names.is_empty() {
        return None;
    }
    let (good, bad) = finding.points;
    let mut flags = flags.to_vec();
    let command = match finding.shape {
        Shape::Drift => "ab",
        Shape::Step if finding.dependencies.iter().all(|it| it.name == TOOLCHAIN) => "bisect",
        Shape::Step => "blame",
    };
    let is_updated = environment.points[good + 1..=bad].iter().any(|point| point.is_updated);
    if command == "blame" && is_updated && !finding.code_stood_still() {
        flags.push("--update".to_owned());
    }
    let sides = [good, bad].map(|point| Place { environment, point });
    reproduce::command(command, sides, &names, &flags)
}

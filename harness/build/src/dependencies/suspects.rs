//! The dependencies that moved between two builds, in the units that can be moved back.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use benchgate_stats::Move;

use super::Dependency;
use super::graph::Graph;
use super::lock::describe;
use crate::{Build, BuildOptions};

/// One crate that moved, or several that can only move together.
#[derive(Debug)]
pub struct Suspect {
    /// Each in its old and its new version.
    pub crates: Vec<[Dependency; 2]>,
}

impl Suspect {
    /// What moved.
    pub fn moves(&self) -> impl Iterator<Item = Move> {
        self.crates.iter().filter_map(|[old, new]| describe(Some(old), Some(new)))
    }
}

/// Users come before what they use. A new version often needs the new versions below it, and an
/// old one rarely minds them, so any number from the front can be taken back together.
pub fn suspects(old: &Build, new: &Build, options: &BuildOptions) -> Result<Vec<Suspect>> {
    let changes = old.lock.changes_to(&new.lock);
    let pairs = changes.into_iter().filter_map(|[old, new]| Some([old?, new?]));
    let pairs: Vec<_> = pairs.filter(|pair| pair.iter().all(|d| d.source.is_some())).collect();
    if pairs.is_empty() || options.commands.is_some() {
        return Ok(Vec::new());
    }
    let [before, after] = [old, new].map(|build| Graph::read(&build.checkout, &options.selection));
    let (before, after) = (before?, after?);
    // Crates for other platforms are never built.
    let moved: Vec<_> = (pairs.into_iter())
        .filter_map(|[old, new]| Some(([old, new], before.place_of(old), after.place_of(new)?)))
        .collect();

    let mut units = Vec::from_iter(0..moved.len());
    for (x, &([user, _], user_before, user_after)) in moved.iter().enumerate() {
        for (y, &([old, new], used_before, used_after)) in moved.iter().enumerate() {
            let refused_before = user_before.zip(used_before);
            let pin_each_other = after.refuses(user_after, used_after, &old.version)
                && refused_before
                    .is_some_and(|(user, used)| before.refuses(user, used, &new.version));
            if pin_each_other || user.git_url().is_some() && user.source == old.source {
                let (kept, merged) = (units[x], units[y]);
                units.iter_mut().filter(|unit| **unit == merged).for_each(|unit| *unit = kept);
            }
        }
    }

    let heights = heights(&after);
    let mut suspects = BTreeMap::<usize, (usize, Vec<[Dependency; 2]>)>::new();
    for (unit, (pair, _, place)) in units.into_iter().zip(moved) {
        let (height, crates) = suspects.entry(unit).or_default();
        *height = heights[place].max(*height);
        crates.push(pair.map(Clone::clone));
    }
    let mut suspects = Vec::from_iter(suspects.into_values());
    suspects.sort_by_key(|(height, _)| Reverse(*height));
    Ok(suspects.into_iter().map(|(_, crates)| Suspect { crates }).collect())
}

/// The longest chain of dependencies below each crate.
fn heights(graph: &Graph) -> Vec<usize> {
    let mut heights = vec![0; graph.packages.len()];
    // Only the project's own crates can form a cycle, through their dev-dependencies.
    let edges = || graph.edges.iter().filter(|(user, _)| graph.packages[*user].source.is_some());
    let mut settled = false;
    while !std::mem::replace(&mut settled, true) {
        for &(user, used) in edges() {
            settled &= heights[user] > heights[used];
            heights[user] = heights[user].max(heights[used] + 1);
        }
    }
    heights
}

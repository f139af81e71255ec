//! Moves a crate together with those that it was released with.
//!
//! Asking Cargo for `arrow` 60.0 in place of 60.1 moves only that facade, since it accepts any
//! later `arrow-array`, where the work is done. And `arrow` 59 beside `parquet` 60 does not build.

use std::fs;

use anyhow::{Result, bail};
use cargo_metadata::Package;
use cargo_metadata::semver::Op;
use toml_edit::{InlineTable, value};

use super::Dependency;
use super::graph::Graph;
use super::repin::{self, Destination, Pin};
use crate::{Checkout, manifests, mirror};

const COPIES: &str = ".benchgate-patches";

pub(super) fn move_with(
    checkout: &Checkout,
    graph: &Graph,
    package: &Package,
    to: &Destination,
) -> Result<()> {
    let named = Dependency::of(package);
    let is_break = !to.is_compatible_with(&named.version);
    let mut family = family_of(graph, graph.place_of(&named).into_iter().collect(), is_break);
    let pins = |family: &[usize]| {
        let pin = |&at: &usize| Pin { from: Dependency::of(&graph.packages[at]), to: to.clone() };
        Vec::from_iter(family.iter().map(pin))
    };

    // Beside a direct dependency, others may keep the old major version. Two copies of one series,
    // from a registry and from git, would not share their types.
    if matches!(to, Destination::Git { .. })
        || is_break && !family.iter().any(|&at| graph.is_direct(at))
    {
        copy_holders(checkout, graph, &family)?;
    }
    while let Err(error) = repin::apply(checkout, &pins(&family), &[]) {
        // A relative that was not released in this version follows as Cargo sees fit.
        let complaint = error.to_string().lines().next().unwrap_or_default().replace(" = ", "`");
        let is_blamed = |&at: &usize| complaint.contains(&format!("`{}`", graph.packages[at].name));
        match family.iter().skip(1).position(is_blamed) {
            Some(relative) => family.remove(relative + 1),
            None => return Err(error),
        };
    }

    let lock = checkout.lock()?;
    if !lock.dependencies().any(|locked| locked.name == named.name && to.holds(locked)) {
        bail!(
            "Cargo resolved the project without that version; does a patch or a git dependency fix it?"
        );
    }
    Ok(())
}

/// Grows a family by the neighbours that have the same version, and are related to it.
fn family_of(graph: &Graph, mut family: Vec<usize>, is_break: bool) -> Vec<usize> {
    let stem = |package: &Package| package.name.split(['-', '_']).next().map(String::from);
    let are_kin = |user: usize, used: usize| {
        let (a, b) = (&graph.packages[user], &graph.packages[used]);
        let is_exact =
            graph.requirements(user, used).any(|r| r.comparators.iter().any(|c| c.op == Op::Exact));
        is_exact || stem(a) == stem(b) || a.repository.is_some() && a.repository == b.repository
    };
    let newcomer = |family: &[usize]| {
        graph.edges.iter().find_map(|&(user, used)| {
            let (a, b) = (&graph.packages[user], &graph.packages[used]);
            let is_alike = a.version == b.version && a.source == b.source;
            match [user, used].map(|at| family.contains(&at)) {
                [true, false] if is_alike && are_kin(user, used) => Some(used),
                // Across a major version, a user that stayed would keep the old types.
                [false, true] if is_alike && (is_break || are_kin(user, used)) => Some(user),
                _ => None,
            }
        })
    };
    while let Some(relative) = newcomer(&family) {
        family.push(relative);
    }
    family
}

/// Makes the project use local copies of the registry crates that hold the family where it is,
/// so that their requirements can be rewritten like the project's own.
fn copy_holders(checkout: &Checkout, graph: &Graph, family: &[usize]) -> Result<()> {
    let project = checkout.project_dir();
    let mut root = manifests::read(&project.join("Cargo.toml"))?;
    let users = family.iter().flat_map(|&member| graph.users_of(member));
    for holder in users.filter(|user| !family.contains(user)).map(|user| &graph.packages[user]) {
        let Some(registry) =
            holder.source.as_ref().filter(|source| !source.repr.starts_with("git+"))
        else {
            continue;
        };
        let key = format!("{}-{}", holder.name, holder.version).replace(['.', '+'], "-");
        let copy = project.join(COPIES).join(&key);
        mirror::mirror(holder.manifest_path.with_file_name("").as_ref(), &copy)?;
        // It is absent unless the crate was vendored.
        let _ = fs::remove_file(copy.join(".cargo-checksum.json"));
        let patch = [("package", holder.name.to_string()), ("path", format!("{COPIES}/{key}"))];
        let registry = repin::index_of(&registry.repr).unwrap_or("crates-io");
        root["patch"][registry][&key] = value(InlineTable::from_iter(patch));
    }
    manifests::replace(&project.join("Cargo.toml"), root.to_string())
}

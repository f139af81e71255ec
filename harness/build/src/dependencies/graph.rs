//! Who depends on whom, among the crates that are built on this platform.

use std::collections::HashMap;

use anyhow::{Result, bail};
use benchgate_system::BadInput;
use cargo_metadata::semver::{Version, VersionReq};
use cargo_metadata::{Package, PackageId};

use super::Dependency;
use crate::{Checkout, Selection, cargo};

pub(super) struct Graph {
    pub(super) packages: Vec<Package>,
    /// Each user, and what it uses, by their places in `packages`.
    pub(super) edges: Vec<(usize, usize)>,
}

impl Graph {
    pub(super) fn read(checkout: &Checkout, selection: &Selection) -> Result<Self> {
        let project = checkout.project_dir();
        let platform = format!("--filter-platform={}", cargo::Config::read(&project)?.triple);
        // Features cannot be given for a whole workspace as they can for some of its packages.
        let has_features = selection.feature_flags().next().is_some()
            || !checkout.configuration.features.is_empty();
        let features = has_features.then(|| "--all-features".to_owned());
        let metadata = checkout.cargo.metadata(&project, [platform].into_iter().chain(features))?;
        let places: HashMap<&PackageId, usize> =
            metadata.packages.iter().map(|p| &p.id).zip(0..).collect();
        let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let edges =
            nodes.flat_map(|node| node.dependencies.iter().map(move |used| (&node.id, used)));
        let edges = edges.filter_map(|(user, used)| Some((*places.get(user)?, *places.get(used)?)));
        Ok(Self { edges: edges.collect(), packages: metadata.packages })
    }

    pub(super) fn place_of(&self, dependency: &Dependency) -> Option<usize> {
        self.packages.iter().position(|package| Dependency::of(package) == *dependency)
    }

    pub(super) fn users_of(&self, used: usize) -> impl Iterator<Item = usize> {
        self.edges.iter().filter(move |edge| edge.1 == used).map(|edge| edge.0)
    }

    /// Whether one of the project's own crates names it.
    pub(super) fn is_direct(&self, used: usize) -> bool {
        self.users_of(used).any(|user| self.packages[user].source.is_none())
    }

    /// What a user asks of a crate that it uses.
    pub(super) fn requirements(
        &self,
        user: usize,
        used: usize,
    ) -> impl Iterator<Item = &VersionReq> {
        let used = &self.packages[used];
        let declared = self.packages[user].dependencies.iter();
        let matching =
            declared.filter(move |d| d.name == *used.name && d.req.matches(&used.version));
        matching.map(|declared| &declared.req)
    }

    /// Whether a user would refuse another version of a crate that it uses.
    pub(super) fn refuses(&self, user: usize, used: usize, version: &Version) -> bool {
        self.edges.contains(&(user, used))
            && self.requirements(user, used).any(|r| !r.matches(version))
    }

    /// The dependency that a user means by `name` or `name@version`.
    pub(super) fn find(&self, spec: &str) -> Result<&Package> {
        let (name, version) = spec.split_once('@').unwrap_or((spec, ""));
        let series = format!("={version}").parse::<VersionReq>().ok();
        let is_named = |package: &Package| {
            package.name.replace('_', "-") == name.replace('_', "-")
                && (version.is_empty()
                    || series.as_ref().is_some_and(|s| s.matches(&package.version)))
        };
        let mut found =
            Vec::from_iter((0..self.packages.len()).filter(|&at| is_named(&self.packages[at])));
        if found.iter().any(|&at| self.is_direct(at)) {
            found.retain(|&at| self.is_direct(at));
        }
        bail!(BadInput(match Vec::from_iter(found.iter().map(|&at| &self.packages[at]))[..] {
            [package] if package.source.is_some() => return Ok(package),
            [_] => format!(
                "`{name}` is a path dependency or the project's own crate; compare revisions instead"
            ),
            [] =>
                format!("the project does not depend on `{spec}`; `cargo tree` lists what it does"),
            ref several => {
                let specs: Vec<_> =
                    several.iter().map(|p| format!("{name}@{}", p.version)).collect();
                format!(
                    "the project has several versions of `{name}`; name one of {}",
                    specs.join(", ")
                )
            }
        }))
    }
}

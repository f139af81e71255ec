//! Changes the versions of a revision's dependencies, and leaves everything else locked.

mod family;
mod graph;
mod lock;
mod repin;
mod shared_lock;
mod suspects;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use benchgate_system::BadInput;

use self::graph::Graph;
pub use self::lock::{Dependency, Lock};
pub(crate) use self::repin::source_keys;
use self::repin::{Destination, Pin};
pub(crate) use self::shared_lock::SharedLock;
pub use self::suspects::{Suspect, suspects};
pub use self::wanted::Wanted;
use crate::{Build, Builder, Checkout, cargo};

/// Locks the crates that a checkout's manifests have gained, in the versions of another lock file.
pub(crate) fn lock_new_crates_as_in(checkout: &Checkout, other: &Lock) -> Result<()> {
    let own = checkout.lock()?;
    let is_locked = |theirs: &Dependency| {
        let mut alike = own.dependencies().filter(|it| it.name == theirs.name);
        alike.any(|it| lock::are_compatible(&it.version, &theirs.version))
    };
    repin::apply(checkout, &[], &Vec::from_iter(other.dependencies().filter(|it| !is_locked(it))))
}

impl Builder<'_> {
    /// Moves a dependency, and the crates that must move with it. `name@version` picks one of
    /// several that are locked.
    pub(crate) fn set_dependency(
        &self,
        checkout: &Checkout,
        name: &str,
        wanted: &Wanted,
    ) -> Result<()> {
        if self.options().commands.is_some() {
            bail!(BadInput("only a Cargo project's dependencies can be set; try --env".into()));
        }
        let graph = Graph::read(checkout, &self.options().selection)?;
        let package = graph.find(name)?;
        let Some(destination) = wanted.destination(package)? else { return Ok(()) };
        family::move_with(checkout, &graph, package, &destination)
            .with_context(|| BadInput(format!("cannot set {name} to {wanted}")))
    }

    /// A copy of one build's files, with some crates in the versions that another build has.
    pub fn with_versions(
        &self,
        own: &Build,
        suspects: &[&Suspect],
        other: &Build,
    ) -> Result<Checkout> {
        let checkout = self.copy_of(own, &own.checkout.configuration)?;
        // Crates that the other versions need may be absent from this lock file.
        let mut hints = other.lock.dropped_by(&own.lock);
        let mut pins = Vec::new();
        for [old, new] in suspects.iter().flat_map(|suspect| &suspect.crates) {
            let is_back = other.lock.dependencies().any(|theirs| theirs == old);
            let (from, to) = if is_back { (new, old) } else { (old, new) };
            pins.push(Pin { from: from.clone(), to: Destination::of(to) });
            hints.push(to);
        }
        repin::apply(&checkout, &pins, &hints)?;
        Ok(checkout)
    }

    /// Takes each crate back to the exact version that an earlier build of this revision had. They
    /// differ only if the lock file is not committed, or was updated.
    pub fn restore_versions(
        &self,
        checkout: &Checkout,
        stored: &BTreeMap<String, BTreeSet<String>>,
    ) -> Result<()> {
        if self.options().commands.is_some() {
            return Ok(());
        }
        let lock = checkout.lock()?;
        let pins = Vec::from_iter(lock.dependencies().filter_map(|now| {
            let then = stored.get(&now.name).filter(|then| !then.contains(&now.exact_version()))?;
            let to = then.iter().find_map(|exact| Destination::earlier(now, exact))?;
            Some(Pin { from: now.clone(), to })
        }));
        if pins.is_empty() { Ok(()) } else { repin::apply(checkout, &pins, &[]) }
    }

    /// Updates every dependency as far as the manifests allow, as `cargo update` does.
    pub(crate) fn update_dependencies(&self, checkout: &Checkout) -> Result<()> {
        if self.options().commands.is_some() {
            bail!(BadInput("only a Cargo project's dependencies can be updated".into()));
        }
        cargo::run(&mut checkout.cargo("update")).map(drop)
    }
}

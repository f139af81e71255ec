//! Adds files to a folder and takes others out, in what readers see as one step.
//!
//! [`Listing`] is the readers' half, and describes the journal.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Cause;
use crate::manifest::MANIFEST;
use crate::storage::{Journal, Listing, Store, mark_of};

/// If it is dropped before it commits, what it added is deleted.
pub(super) struct Transaction {
    store: Store,
    folder: PathBuf,
    mark: String,
    /// The marks of the writes that were under way when it began, or had been killed.
    earlier: HashSet<String>,
    /// The journal is first.
    added: Vec<PathBuf>,
}

impl Transaction {
    /// `before` is the folder as it is now.
    pub fn begin(
        store: &Store,
        folder: &Path,
        mark: &str,
        before: &Listing,
    ) -> Result<Self, Cause> {
        let earlier = before.pending.iter().filter_map(|name| mark_of(name));
        let transaction = Self {
            store: store.clone(),
            folder: folder.into(),
            mark: mark.into(),
            earlier: earlier.map(String::from).collect(),
            added: vec![Journal::name(mark)],
        };
        transaction.record(&Journal::Pending)?;
        Ok(transaction)
    }

    fn record(&self, journal: &Journal) -> Result<(), Cause> {
        self.store.put(&self.folder.join(Journal::name(&self.mark)), serde_json::to_vec(journal)?)
    }

    /// Moves a file in, under a name that has the mark.
    pub fn add(&mut self, staged: &Path, name: &Path) -> Result<(), Cause> {
        // Noted first, since a file may arrive even if the answer does not.
        self.note(name);
        self.store.move_in(staged, &self.folder.join(name))
    }

    /// A file with the mark is there.
    pub fn note(&mut self, name: &Path) {
        self.added.push(name.into());
    }

    /// `now` is the folder with all that was added. Its other files go if they are among `covered`.
    pub fn commit(mut self, now: &Listing, covered: &HashSet<&Path>) -> Result<(), Cause> {
        let pending: HashSet<_> = now.pending.iter().collect();
        if !self.added.iter().all(|name| pending.contains(name)) {
            return Err("a write that began later has replaced this one".into());
        }
        // From here on they stay, since the journal may arrive even if the answer does not.
        self.added.clear();
        let replaced = self.replaced(now, covered);
        self.record(&Journal::Committed { replaced: replaced.clone() })?;

        let mut leftovers = replaced.into_iter().chain([Journal::name(&self.mark)]);
        leftovers.try_for_each(|name| {
            self.store.delete(&self.folder.join(&name)).map_err(|cause| {
                let name = name.display();
                format!(
                    "the new rows are in place, but {name} could not be deleted: {cause}; until \
                     the next write deletes it, other programs may see old rows too"
                )
                .into()
            })
        })
    }

    fn replaced(&self, now: &Listing, covered: &HashSet<&Path>) -> Vec<PathBuf> {
        // An earlier write to the same place gives way. If it still runs, it fails to commit.
        let rivals = now.pending.iter().filter(|name| covered.contains(name.as_path()));
        let rivals: HashSet<_> =
            rivals.filter_map(|name| mark_of(name)).filter(|m| self.earlier.contains(*m)).collect();
        let of_rivals =
            now.pending.iter().filter(|name| mark_of(name).is_some_and(|m| rivals.contains(m)));

        // These list the files, and would keep readers from the new ones.
        let is_summary = |name: &Path| [MANIFEST, "_metadata"].map(Path::new).contains(&name);
        let old = now.current_names().filter(|name| covered.contains(name) || is_summary(name));
        of_rivals.chain(&now.replaced).cloned().chain(old.map(PathBuf::from)).collect()
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.added.is_empty() {
            return;
        }
        // Tasks put parts into a bucket themselves.
        if !matches!(self.store, Store::Local) {
            let Ok(files) = self.store.list(&self.folder, None) else { return };
            let names = files.iter().filter_map(|file| file.path.strip_prefix(&self.folder).ok());
            let is_own =
                |name: &&Path| mark_of(name) == Some(&self.mark) && !Journal::is_name(name);
            self.added.truncate(1);
            self.added.extend(names.filter(is_own).map(PathBuf::from));
        }
        // The journal goes last, and stays to hide a file that cannot be deleted.
        let _ =
            self.added.iter().rev().try_for_each(|name| self.store.delete(&self.folder.join(name)));
    }
}

//! An acceptance counts once, for what it was given for.
//!
//! Once it is merged, the main branch is slower too, so the next change gets no allowance from it.
//! An entry is known by its benchmark and its `commit`, never by what can be edited to revive it.

use benchgate_stats::decision::Accepted;

/// Removes the entries that the base has too, and copies. Gives the benchmarks whose spent entries
/// were edited.
pub(super) fn drop_spent(entries: &mut Vec<Accepted>, in_base: &[Accepted]) -> Vec<String> {
    let mut edited = Vec::new();
    let mut unmatched = Vec::from_iter(in_base);
    let mut spend = |entries: &mut Vec<Accepted>, is_same: fn(&Accepted, &Accepted) -> bool| {
        unmatched.retain(|old| {
            let Some(at) = entries.iter().position(|entry| is_same(entry, old)) else {
                return true;
            };
            let entry = entries.remove(at);
            edited.extend((!allow_the_same(&entry, old)).then_some(entry.benchmark));
            false
        });
    };
    spend(entries, |new, old| new.commit == old.commit && allow_the_same(new, old));
    spend(entries, have_one_origin);
    // With no commit on one side, a new entry in an old one's place cannot be told from an edit.
    spend(entries, |new, old| concern_the_same(new, old) && new.commit.is_none());

    for entry in std::mem::take(entries) {
        let is_a_copy = |other: &Accepted| {
            have_one_origin(&entry, other)
                && allow_the_same(&entry, other)
                && entry.expires == other.expires
        };
        if !entries.iter().any(is_a_copy) {
            entries.push(entry);
        }
    }
    edited
}

/// Holds each entry to the largest size that landed with its origin at first. Gives the benchmarks
/// whose entries have grown since. `landed` is oldest first.
pub(super) fn keep_first_sizes(entries: &mut [Accepted], landed: &[Vec<Accepted>]) -> Vec<String> {
    let mut edited = Vec::new();
    for entry in entries {
        let largest = |version: &Vec<Accepted>| {
            let alike = version.iter().filter(|old| have_one_origin(entry, old));
            alike.map(|old| old.size).reduce(f64::max)
        };
        if let Some(first) = landed.iter().find_map(largest).filter(|&size| size < entry.size) {
            entry.size = first;
            edited.push(entry.benchmark.clone());
        }
    }
    edited
}

/// Whether both were accepted for the same thing, at the same commit.
pub(super) fn have_one_origin(a: &Accepted, b: &Accepted) -> bool {
    let commits = a.commit.as_deref().zip(b.commit.as_deref());
    concern_the_same(a, b) && commits.is_some_and(|(a, b)| a.starts_with(b) || b.starts_with(a))
}

fn concern_the_same(a: &Accepted, b: &Accepted) -> bool {
    (&a.benchmark, &a.metric, a.change) == (&b.benchmark, &b.metric, b.change)
}

fn allow_the_same(a: &Accepted, b: &Accepted) -> bool {
    concern_the_same(a, b) && (a.size, &a.to) == (b.size, &b.to)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sizes in percent, each with its commit or an empty text.
    fn entries(list: &[(u8, &str)]) -> Vec<Accepted> {
        let entry = |&(size, commit): &(u8, &str)| Accepted {
            size: size.into(),
            commit: (!commit.is_empty()).then(|| commit.to_owned()),
            ..Accepted::default()
        };
        list.iter().map(entry).collect()
    }

    fn left(now: &[(u8, &str)], in_base: &[(u8, &str)]) -> Vec<f64> {
        let mut now = entries(now);
        drop_spent(&mut now, &entries(in_base));
        now.iter().map(|entry| entry.size).collect()
    }

    #[test]
    fn no_edit_revives_a_spent_entry() {
        for edited in [(150, "abc"), (140, "abc"), (140, "ab"), (150, ""), (200, "")] {
            assert!(left(&[edited], &[(150, "abc")]).is_empty(), "{edited:?}");
        }
        assert!(left(&[(140, "")], &[(150, "")]).is_empty());
    }

    #[test]
    fn a_new_entry_counts_once_beside_a_spent_one_or_in_its_place() {
        assert_eq!(left(&[(20, "def"), (150, "abc")], &[(150, "abc")]), [20.0]);
        assert_eq!(left(&[(20, "def"), (20, "def")], &[(150, "abc")]), [20.0]);
        assert_eq!(left(&[(20, ""), (150, "")], &[(150, "")]), [20.0]);
    }

    #[test]
    fn a_release_allows_the_size_that_was_merged() {
        let mut now = entries(&[(200, "abc"), (10, "def")]);
        let landed = [entries(&[(40, "abc")]), entries(&[(200, "abc"), (30, "def")])];
        assert_eq!(keep_first_sizes(&mut now, &landed).len(), 1);
        assert_eq!(now, entries(&[(40, "abc"), (10, "def")]));
    }
}

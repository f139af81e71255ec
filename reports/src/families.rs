//! Benchmarks whose names differ only by a number, such as `sort/16` and `sort/1024`.

use std::collections::BTreeMap;

use benchgate_stats::{Estimate, Row};

/// What may stand before a parameter. In `q1` and `utf8`, the number is part of a word.
const SEPARATORS: [char; 9] = ['/', '_', '-', '=', ':', ' ', '(', '[', '<'];

pub(crate) struct Family<'a> {
    /// With `…` for the parameter.
    pub(crate) name: String,
    /// By their parameter, rising.
    pub(crate) members: Vec<Member<'a>>,
}

pub(crate) struct Member<'a> {
    pub(crate) parameter: u64,
    pub(crate) row: &'a Row,
    pub(crate) estimate: Estimate,
}

/// Of rows of one metric, the worst family first.
pub(crate) fn of<'a>(rows: &[&'a Row]) -> Vec<Family<'a>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for &row in rows {
        if let Some(((name, parameter), estimate)) = split(&row.name).zip(row.estimate) {
            found.entry(name).or_default().push(Member { parameter, row, estimate });
        }
    }
    found.retain(|_, members| members.len() > 1);
    found.values_mut().for_each(|members| members.sort_by_key(|member| member.parameter));
    let mut families =
        Vec::from_iter(found.into_iter().map(|(name, members)| Family { name, members }));
    families.sort_by(|a, b| a.worst().worst_first(b.worst()));
    families
}

impl<'a> Family<'a> {
    pub(crate) fn worst(&self) -> &'a Row {
        let rows = self.members.iter().map(|member| member.row);
        rows.min_by(|a, b| a.worst_first(b)).expect("a family has members")
    }
}

/// The name without its last parameter, and that parameter.
fn split(name: &str) -> Option<(String, u64)> {
    name.rmatch_indices(SEPARATORS).find_map(|(at, _)| {
        let (before, rest) = name.split_at(at + 1);
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let parameter = rest[..rest.len() - after.len()].parse().ok()?;
        Some((format!("{before}…{after}"), parameter))
    })
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_parameter_is_the_last_number_that_starts_a_word() {
        for (name, expected) in [
            ("sort/1024", Some(("sort/…", 1024))),
            ("utf8/64/decode", Some(("utf8/…/decode", 64))),
            ("read_4_of_16kb", Some(("read_4_of_…kb", 16))),
            ("h2o/q1", None),
        ] {
            let found = split(name);
            assert_eq!(found.as_ref().map(|(name, size)| (name.as_str(), *size)), expected);
        }
    }
}

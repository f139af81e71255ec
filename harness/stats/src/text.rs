//! The words and numbers that the terminal and the reports share.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Comparison, Estimate, Metric, Row, Sampling, Subject, Verdict, Work};

/// Enough digits of a commit id to be unique in a large repository.
const SHORT_ID: usize = 10;

/// A ratio as a change: `+3.1%`, or `×12.0` once percentages stop being readable.
pub fn change(ratio: f64) -> String {
    if ratio >= 3.0 {
        return format!("×{ratio:.1}");
    }
    // Adding zero turns a rounded -0.0 into 0.0.
    format!("{:+.1}%", ((ratio - 1.0) * 1000.0).round() / 10.0 + 0.0)
}

/// A share as a percentage without needless digits: `2%`, `0.25%`.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

/// A value with a prefix that fits its unit, to three digits or more: `4.21 ms`, `12.0 MiB`.
pub fn quantity(value: f64, unit: &str, digits: usize) -> String {
    let (mut value, step, prefixes) = match unit {
        "s" => (value * 1e9, 1000.0, ["n", "µ", "m", ""]),
        "B" if value < 1024.0 => return format!("{value:.0} B"),
        "B" => (value, 1024.0, ["", "Ki", "Mi", "Gi"]),
        "B/s" => (value, 1000.0, ["", "k", "M", "G"]),
        _ if value != 0.0 && value.abs() < 0.1 => {
            return format!("{value:.*e} {unit}", digits - 1).trim_end().to_owned();
        }
        _ => (value, 1000.0, ["", "k ", "M ", "G "]),
    };
    let mut prefix = 0;
    // What would be shown as 1000 takes the next prefix.
    while value >= step - 0.5 / 10_f64.powi(digits as i32 - 3) && prefix + 1 < prefixes.len() {
        value /= step;
        prefix += 1;
    }
    let decimals = digits - 3 + usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {}{unit}", prefixes[prefix]).trim_end().to_owned()
}

/// Whether it is one of the invisible characters that reorder the text after them.
pub fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With each character that would reorder the text shown by its number: `[U+202E]`.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match reorders_text(character) {
            true => shown += &format!("[U+{:04X}]", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}

impl Row {
    /// What needs attention first, and then the largest change.
    pub fn worst_first(&self, other: &Self) -> Ordering {
        let size = |row: &Self| {
            let harm = row.estimate.map_or(0.0, |estimate| row.metric.harm(estimate.ratio));
            if row.verdict == Verdict::Improved { -harm } else { harm }
        };
        let rank =
            |row: &Self| (Reverse(row.outcome), row.verdict == Verdict::Unchanged, row.verdict);
        rank(self).cmp(&rank(other)).then(size(other).total_cmp(&size(self)))
    }

    /// A, B, the change and its interval, with this many digits in the first two.
    pub fn figures(&self, digits: usize) -> Option<[String; 4]> {
        let Estimate { a, b, ratio, low, high, .. } = self.estimate?;
        let has_interval = !low.is_nan() && (a != 0.0 || b == 0.0);
        let interval = has_interval.then(|| format!("{} to {}", change(low), change(high)));
        let change = self.metric.change(a, b, ratio);
        let [a, b] = [a, b].map(|value| quantity(value, self.metric.unit(), digits));
        Some([a, b, change, interval.unwrap_or_default()])
    }

    /// The declared work that A and B do in a second: `250 MB/s`.
    pub fn rates(&self, digits: usize) -> Option<[String; 2]> {
        let (Work { amount, unit }, estimate) = self.work.as_ref().zip(self.estimate)?;
        let unit = if unit == "bytes" { "B/s".to_owned() } else { format!("{unit}/s") };
        Some([estimate.a, estimate.b].map(|seconds| quantity(amount / seconds, &unit, digits)))
    }
}

impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::LockStep => "lock-step",
            Self::SharedCpu => "shared CPU",
            Self::Turns => "turns",
            Self::Imported => "imported",
            Self::SeparateRuns => "separate runs",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WrongAnswer => "wrong-answer",
            Self::Failed => "failed",
            Self::Regressed => "regressed",
            Self::Accepted => "accepted",
            Self::Improved => "improved",
            Self::Inconclusive => "inconclusive",
            Self::Unchanged => "unchanged",
            Self::WorkloadChanged => "workload-changed",
            Self::Missing => "missing",
            Self::Skipped => "skipped",
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        let is_named_by = |commit: &str| self.label.starts_with(&format!("{commit:.SHORT_ID$}"));
        if let Some(commit) = self.commit.as_deref().filter(|commit| !is_named_by(commit)) {
            write!(f, ", {commit:.SHORT_ID$}")?;
        }
        if let Some(summary) = &self.summary {
            write!(f, " {summary:?}")?;
        }
        if self.dirty {
            f.write_str(", with uncommitted changes")?;
        }
        Ok(())
    }
}

impl Comparison {
    /// The ways in which its samples were taken.
    pub fn samplings(&self) -> BTreeSet<Sampling> {
        self.results.iter().filter_map(|row| row.sampling).collect()
    }

    /// How many rows of a metric have each verdict: `1 regressed, 11 unchanged`.
    pub fn tally(&self, metric: Metric) -> Option<String> {
        let mut counts = BTreeMap::<Verdict, usize>::new();
        for row in self.results.iter().filter(|row| row.metric == metric) {
            *counts.entry(row.verdict).or_default() += 1;
        }
        let parts: Vec<_> = counts.iter().map(|(v, n)| format!("{n} {v}")).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_carry_their_unit() {
        assert_eq!(Metric::Time.quantity(3.2e-10), "0.32 ns");
        assert_eq!(Metric::Time.quantity(0.004_213), "4.21 ms");
        assert_eq!(Metric::Time.quantity(4213.0), "4213 s");
        assert_eq!(Metric::PeakMemory.quantity(0.0), "0 B");
        assert_eq!(Metric::PeakMemory.quantity(12.5 * 1048576.0), "12.5 MiB");
        assert_eq!(change(0.9999), "+0.0%");
        assert_eq!(change(0.5), "-50.0%");
        assert_eq!(change(104.0), "×104.0");
        assert_eq!(percent(0.07), "7%");
    }
}

//! What a program with the [hook](benchgate_probe::hook) says of the benchmark that it has reached.

use std::collections::HashMap;

use crate::catalogue::Offer;

/// Where one process is in its list.
#[derive(Default)]
pub(super) struct Position {
    /// None at the end of the program.
    pub(super) at: Option<Offer>,
    /// How often each name has come.
    seen: HashMap<String, usize>,
}

impl Position {
    /// Gives whether the line announces a benchmark.
    pub(super) fn advance(&mut self, line: &str) -> bool {
        let fields = line.strip_prefix("at ").map(|fields| Vec::from_iter(fields.split('\t')));
        let Some(&[name, work, unit]) = fields.as_deref() else { return false };
        let count = self.seen.entry(name.to_owned()).or_default();
        *count += 1;
        self.at = Some(Offer {
            // criterion allows a name twice.
            name: if *count > 1 { format!("{name} #{count}") } else { name.to_owned() },
            work: in_words(work),
            obstacle: (unit != "ns").then(|| format!("it measures {unit}, and not time")),
        });
        true
    }
}

/// From how Rust prints a throughput, such as `Some(Bytes(1024))`.
fn in_words(work: &str) -> Option<String> {
    let work = work.strip_prefix("Some(")?;
    if let Some((unit, amount)) = work.split_once('(') {
        // `BytesDecimal` differs from `Bytes` only in how it is printed.
        let unit = unit.trim_end_matches("Decimal").to_lowercase();
        return Some(format!("{} {unit}", amount.trim_end_matches(')')));
    }
    let (unit, amount) = work.split_once("{ ")?.1.split([',', '}']).next()?.split_once(": ")?;
    Some(format!("{} {unit}", amount.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_work_is_an_amount_and_a_unit() {
        for (printed, words) in [
            ("None", None),
            ("Some(BytesDecimal(1024))", Some("1024 bytes")),
            ("Some(ElementsAndBytes { elements: 3, bytes: 24 })", Some("3 elements")),
        ] {
            assert_eq!(in_words(printed).as_deref(), words);
        }
    }
}

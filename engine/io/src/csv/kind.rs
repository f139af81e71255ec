//! What the text of a field looks like, before the conventions of its file are known.

use crate::parse::{Amount, Digits, Marks, Spelling, boolean, non_finite};

/// The delimiters that are found without being named.
pub(super) const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

const TOTAL_LABELS: [&str; 20] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sub-total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "total général",
    "total general",
    "totale",
    "totaal",
    "totalt",
    "summa",
    "suma",
    "итого",
    "合計",
    "合计",
    "总计",
];

/// What pandas calls the margins of a pivot table. Within a longer label it means nothing.
pub(super) const MARGIN_LABEL: &[u8] = b"All";

const OTHER_SUMMARY_WORDS: [&str; 6] = ["average", "avg", "mean", "median", "count", "overall"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    Boolean,
    Date,
    /// A spreadsheet's error, a dash, the label of a total, or a date that does not exist. Among
    /// numbers or dates it is a fault, and no reason to read them all as text.
    Stray,
    Text,
}

impl Kind {
    /// `text` is trimmed. The name of its column may give a unit.
    pub fn of(text: &[u8], column: &str) -> Self {
        if is_number(text) {
            return Self::Number;
        }
        if boolean(text).is_some() {
            return Self::Boolean;
        }
        match Spelling::of(text) {
            Some(spelling) if spelling.exists() => Self::Date,
            Some(_) => Self::Stray,
            None if is_spreadsheet_error(text) || is_placeholder(text) || is_total_label(text) => {
                Self::Stray
            }
            None if amount(text, column).is_some() => Self::Number,
            None => Self::Text,
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Self::Number | Self::Boolean | Self::Date)
    }
}

/// With either decimal mark. A code such as `007` is none.
pub(super) fn is_number(text: &[u8]) -> bool {
    if Digits::of(text).is_some_and(|digits| !digits.is_code()) {
        return true;
    }
    let fits = |marks: Marks| {
        marks.to_plain(text).is_some_and(|plain| Digits::of(&plain).is_some_and(|d| !d.is_code()))
    };
    fits(Marks::Point) || fits(Marks::Comma) || non_finite(text).is_some()
}

/// It needs quotes whether it is meant as a number or as text.
pub(crate) fn is_number_with_comma(text: &[u8], column: &str) -> bool {
    text.contains(&b',') && Kind::of(text.trim_ascii(), column) == Kind::Number
}

/// A number that has a unit, or its minus in an unusual place.
pub(super) fn amount<'a>(text: &'a [u8], column: &str) -> Option<Amount<'a>> {
    if text.first()?.is_ascii_alphabetic() {
        return None;
    }
    let amount = Amount::of(text).filter(|amount| amount.has_known_unit(column))?;
    let signed = amount.signed();
    (signed != text && is_number(&signed)).then_some(amount)
}

/// The ways to write a missing value that no number, date or boolean could mean.
pub(super) fn is_missing(text: &[u8]) -> bool {
    const WORDS: [&[u8]; 7] = [b"", b"NA", b"N/A", b"#N/A", b"NULL", b"None", b"\\N"];
    // Excel's `#N/A` in other languages.
    const TRANSLATED: [&str; 4] = ["#NV", "#N/D", "#N/B", "#Н/Д"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        || (text.starts_with(b"#") && TRANSLATED.iter().any(|word| word.as_bytes() == text))
}

/// It may mean null, or in accounts zero.
fn is_placeholder(text: &[u8]) -> bool {
    const MARKS: [&str; 8] = ["-", "--", "\u{2013}", "\u{2014}", "?", ".", "..", "n.a."];
    MARKS.iter().any(|mark| mark.as_bytes().eq_ignore_ascii_case(text))
}

/// As in `#DIV/0!` and `#NAME?`.
fn is_spreadsheet_error(text: &[u8]) -> bool {
    matches!(text, [b'#', b'A'..=b'Z', .., b'!' | b'?'] | [b'#', b'#', b'#', ..])
}

pub(super) fn is_total_label(text: &[u8]) -> bool {
    let word = text.strip_suffix(b":").unwrap_or(text).trim_ascii();
    if word.is_ascii() {
        return TOTAL_LABELS.iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word));
    }
    word.len() <= 16 && TOTAL_LABELS.contains(&&*String::from_utf8_lossy(word).to_lowercase())
}

/// As in `Total sales`, `Net total (EUR)` and `Average`.
pub(super) fn has_summary_word(text: &[u8]) -> bool {
    let is_summary = |word: &[u8]| {
        is_total_label(word)
            || OTHER_SUMMARY_WORDS.iter().any(|other| other.as_bytes().eq_ignore_ascii_case(word))
    };
    text.split(|byte| b" :()".contains(byte)).any(is_summary)
}

/// Whether text would not come back the same without quotes.
pub(crate) fn needs_quotes(text: &[u8], column: &str) -> bool {
    text.is_empty()
        || text.iter().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'|' | b'"' | b'\n' | b'\r'))
        || text.trim_ascii().len() < text.len()
        || text.starts_with(b"sep=")
        || text.starts_with("\u{feff}".as_bytes())
        || Kind::of(text, column) != Kind::Text
        || has_summary_word(text)
        || text == MARGIN_LABEL
}

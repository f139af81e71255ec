//! What the text of a field means.

use arrow::datatypes::{DataType, TimeUnit};

/// How the numbers of a column are written.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Style {
    /// `1234.5`
    Plain,
    /// `1,234.5`
    Grouped,
    /// `1.234,5` or `1234,5`
    DecimalComma,
}

impl Style {
    /// The same number in the plain style, if the marks in `text` are where they belong.
    pub fn to_plain(self, text: &[u8]) -> Option<Vec<u8>> {
        let (group, point) = match self {
            Self::Plain => return Some(text.to_vec()),
            Self::Grouped => (b',', b'.'),
            Self::DecimalComma => (b'.', b','),
        };
        let (whole, fraction) =
            text.split_at(text.iter().position(|&b| b == point).unwrap_or(text.len()));
        let mut groups = whole.strip_prefix(b"-").unwrap_or(whole).split(|&byte| byte == group);
        let first = groups.next()?;
        let starts_well = (1..=3).contains(&first.len()) && first[0] != b'0';
        if !groups.all(|next| starts_well && next.len() == 3) || fraction.contains(&group) {
            return None;
        }
        let digits = text.iter().filter(|&&byte| byte != group);
        Some(digits.map(|&byte| if byte == point { b'.' } else { byte }).collect())
    }
}

/// The ways to write a missing value that no number, date or boolean could mean.
pub(super) fn is_missing(text: &[u8]) -> bool {
    const WORDS: [&[u8]; 7] = [b"", b"NA", b"N/A", b"#N/A", b"NULL", b"None", b"\\N"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// `007` and `+4930123` are codes, which would lose something as numbers.
#[inline]
pub(super) fn is_code(text: &[u8]) -> bool {
    match text {
        [b'0', b'0'..=b'9', ..] => true,
        [b'+', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// A number as a column holds it.
pub(super) trait Number: lexical_core::FromLexical + Default {
    /// Whether a column whose type was only guessed may take this text.
    fn is_faithful(text: &[u8]) -> bool;
}

impl Number for i64 {
    #[inline]
    fn is_faithful(text: &[u8]) -> bool {
        !is_code(text)
    }
}

impl Number for f64 {
    #[inline]
    fn is_faithful(text: &[u8]) -> bool {
        // An integer that even 64 bits cannot hold is an identifier.
        let is_long = || text.len() > 18 && text[1..].iter().all(u8::is_ascii_digit);
        !(is_code(text) || (is_long() && lexical_core::parse::<i64>(text).is_err()))
    }
}

#[inline]
pub(super) fn number<N: Number>(text: &[u8], style: Style, is_guessed: bool) -> Option<N> {
    let parse = |text: &[u8]| {
        lexical_core::parse(text).ok().filter(|_| !is_guessed || N::is_faithful(text))
    };
    if style == Style::Plain { parse(text) } else { parse(&style.to_plain(text)?) }
}

/// Whether text has the form of a boolean, or of a date or time in ISO 8601, as `data_type` needs.
pub(super) fn has_form(text: &[u8], data_type: &DataType) -> bool {
    let is_dated = text.len() >= 10 && text[4] == b'-' && text[7] == b'-';
    match data_type {
        DataType::Boolean => {
            text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false")
        }
        DataType::Date32 => is_dated && text.len() == 10,
        DataType::Timestamp(unit, zone) if is_dated => {
            let time = &text[10..];
            let fraction =
                time.iter().skip_while(|&&b| b != b'.').skip(1).take_while(|b| b.is_ascii_digit());
            let has_zone = time.iter().any(|byte| b"Z+-".contains(byte));
            has_zone == zone.is_some()
                && (*unit == TimeUnit::Nanosecond || fraction.skip(6).all(|&d| d == b'0'))
        }
        _ => false,
    }
}

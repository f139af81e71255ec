//! Numbers as people write them, and the types that hold them without loss.

use std::borrow::Cow;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, i256};

/// Any decimal number of so many digits comes back from a `Float64` unchanged.
const SAFE_FLOAT_DIGITS: usize = 15;

/// Programs print a `Float64` with up to so many digits, and not all of them round the last alike.
const PRINTED_FLOAT_DIGITS: usize = 17;

/// Ids and amounts of money have at most so many decimal places, and each of their digits counts.
const MONEY_PLACES: i64 = 4;

/// No `Float64` has more digits than this, even written out in full.
const MAX_FLOAT_DIGITS: usize = 767;

const MAX_DECIMAL_DIGITS: i64 = 76;

/// Which marks the numbers of a file have.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Marks {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
    /// `1234.5`, while a comma could mean either.
    PointOnly,
    /// `1234.5`, while `1.234` could mean either too.
    Unknown,
}

impl Marks {
    /// The same number as a program would write it, if the marks are where they belong.
    pub fn to_plain(self, text: &[u8]) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Point => to_plain(text, '.', ','),
            Self::Comma => to_plain(text, ',', '.'),
            Self::PointOnly | Self::Unknown if text.contains(&b',') => None,
            Self::Unknown if is_ambiguous(text) => None,
            Self::PointOnly | Self::Unknown => Self::Point.to_plain(text),
        }
    }

    /// Whether the text is a number with these marks.
    pub fn fit(self, text: &[u8]) -> bool {
        self.to_plain(text).is_some_and(|plain| Digits::of(&plain).is_some())
    }
}

/// Whether a number such as `1.200` has one value with a decimal point, and another with a comma.
pub(crate) fn is_ambiguous(text: &[u8]) -> bool {
    let has_mark = text.iter().any(|byte| b".,".contains(byte));
    has_mark && Marks::Comma.fit(text) && Marks::Point.fit(text)
}

fn to_plain(text: &[u8], point: char, group: char) -> Option<Cow<'_, [u8]>> {
    let is_plain = |byte: &u8| {
        matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'e' | b'E') || (*byte == b'.' && point == '.')
    };
    if text.iter().all(is_plain) {
        return Some(text.into());
    }
    let mut plain = Vec::new();
    // The digits since the last mark, the mark between thousands, and whether those have ended.
    let (mut run, mut separator, mut is_past_whole) = (0, None, false);
    for character in str::from_utf8(text).ok()?.trim().chars().map(to_ascii) {
        let is_whole_group = separator.is_none() || run == 3;
        match character {
            '0'..='9' => run += 1,
            '-' | '+' if plain.is_empty() || is_past_whole => {}
            _ if character == point || matches!(character, 'e' | 'E') => {
                if !is_past_whole && !is_whole_group {
                    return None;
                }
                is_past_whole = true;
            }
            _ if !is_past_whole && [group, ' ', '\''].contains(&character) => {
                let is_first_group = || (1..=3).contains(&run) && plain[plain.len() - run] != b'0';
                let fits = match separator.replace(character) {
                    None => is_first_group(),
                    Some(earlier) => earlier == character && run == 3,
                };
                // A plus sign before groups makes a telephone number.
                if !fits || (plain[0] == b'+' && character == ' ') {
                    return None;
                }
                run = 0;
                continue;
            }
            _ => return None,
        }
        plain.push(if character == point { b'.' } else { character as u8 });
    }
    (is_past_whole || separator.is_none() || run == 3).then_some(plain.into())
}

/// Typographic signs and spaces, and the full-width forms of East Asian keyboards.
fn to_ascii(character: char) -> char {
    match character {
        '\u{2212}' | '\u{2013}' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '\u{2019}' => '\'',
        '\u{ff0b}'..='\u{ff19}' => char::from((character as u32 - 0xfee0) as u8),
        _ => character,
    }
}

/// NaN or an infinity, in any case.
pub(crate) fn non_finite(text: &[u8]) -> Option<f64> {
    let word = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let is_named = [&b"nan"[..], b"inf", b"infinity"].iter().any(|w| w.eq_ignore_ascii_case(word));
    is_named.then(|| lexical_core::parse(text).ok())?
}

/// The parts of a finite number in plain notation.
pub(crate) struct Digits<'a> {
    sign: Option<u8>,
    whole: &'a [u8],
    fraction: Option<&'a [u8]>,
    exponent: Option<i32>,
}

impl<'a> Digits<'a> {
    pub fn of(plain: &'a [u8]) -> Option<Self> {
        let split = |text: &'a [u8]| {
            text.split_at(text.iter().position(|b| !b.is_ascii_digit()).unwrap_or(text.len()))
        };
        let sign = plain.first().copied().filter(|byte| b"+-".contains(byte));
        let (whole, rest) = split(&plain[usize::from(sign.is_some())..]);
        let (fraction, rest) = match rest.strip_prefix(b".").map(split) {
            Some((fraction, rest)) => (Some(fraction), rest),
            None => (None, rest),
        };
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', exponent @ ..] => Some(lexical_core::parse(exponent).ok()?),
            _ => return None,
        };
        let has_digits = !whole.is_empty() || fraction.is_some_and(|digits| !digits.is_empty());
        has_digits.then_some(Self { sign, whole, fraction, exponent })
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_none()
    }

    /// `007` and `+4930123` are codes, which would lose something as numbers.
    pub fn is_code(&self) -> bool {
        matches!(self.whole, [b'0', _, ..]) || (self.sign == Some(b'+') && self.is_integer())
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.iter().chain(self.fraction.unwrap_or_default()).copied()
    }

    /// The decimal places as written, which are negative for `1e3`.
    fn places(&self) -> i64 {
        self.fraction.map_or(0, <[u8]>::len) as i64 - i64::from(self.exponent.unwrap_or(0))
    }

    /// The digits between the zeros at both ends, and the decimal place of the last of them.
    fn significant(&self) -> (impl Iterator<Item = u8>, usize, i64) {
        let written = self.whole.len() + self.fraction.map_or(0, <[u8]>::len);
        let leading = self.all().take_while(|&digit| digit == b'0').count();
        let trailing = self.all().rev().take_while(|&digit| digit == b'0').count();
        let count = written.saturating_sub(leading + trailing);
        (self.all().skip(leading).take(count), count, self.places() - trailing as i64)
    }

    /// The number times ten to the power of `scale`, if that is an integer of `precision` digits.
    pub fn scaled(&self, precision: u8, scale: i8) -> Option<i256> {
        let (digits, count, last_place) = self.significant();
        if count == 0 {
            return Some(i256::ZERO);
        }
        let zeros = i64::from(scale) - last_place;
        if zeros < 0 || count as i64 + zeros > MAX_DECIMAL_DIGITS.min(precision.into()) {
            return None;
        }
        let digits = digits.chain(std::iter::repeat_n(b'0', zeros as usize));
        i256::from_string(&self.sign.into_iter().chain(digits).map(char::from).collect::<String>())
    }

    /// Whether `value`, which is the nearest float, stands for this number: it has the same digits,
    /// or this is how a program printed it.
    pub fn fits_float(&self, value: f64) -> bool {
        let written = self.whole.len() + self.fraction.map_or(0, <[u8]>::len);
        if written <= SAFE_FLOAT_DIGITS && self.exponent.is_none() {
            return true;
        }
        let (_, count, last_place) = self.significant();
        let is_printed = count <= PRINTED_FLOAT_DIGITS
            && (last_place > MONEY_PLACES || (last_place < 0 && self.exponent.is_some()));
        (is_printed && value.is_normal()) || self.has_digits_of(value)
    }

    fn has_digits_of(&self, value: f64) -> bool {
        let (_, count, _) = self.significant();
        if count == 0 {
            return true;
        }
        if !value.is_finite() || count > MAX_FLOAT_DIGITS {
            return false;
        }
        if self.is_integer() {
            return self.is_integer_in(value);
        }
        (count <= SAFE_FLOAT_DIGITS && value.is_normal())
            || self.are_those_of(&format!("{value:e}"))
            || self.are_those_of(&format!("{value:.*e}", count - 1))
    }

    /// Whether `value` is exactly this integer.
    pub fn is_integer_in(&self, value: f64) -> bool {
        match lexical_core::parse::<u64>(self.whole) {
            Ok(integer) => u128::from(integer) == value.abs() as u128,
            Err(_) => format!("{:.0}", value.abs()).as_bytes() == self.whole,
        }
    }

    /// Whether a number that is near this one has the same significant digits.
    pub fn are_those_of(&self, printed: &str) -> bool {
        let printed = Digits::of(printed.as_bytes());
        printed.is_some_and(|printed| printed.significant().0.eq(self.significant().0))
    }
}

/// What some numbers need of a type.
#[derive(Debug, Default)]
pub(crate) struct NumberRange {
    has_fraction: bool,
    has_non_finite: bool,
    exceeds_signed: bool,
    exceeds_unsigned: bool,
    exceeds_float: bool,
    /// Some number fits a float only if its last digit was a program's rounding.
    has_doubtful_digit: bool,
    whole_digits: i64,
    /// The fewest and the most.
    places: Option<(i64, i64)>,
}

impl NumberRange {
    /// Says whether `plain` is a finite number.
    pub fn add(&mut self, plain: &[u8]) -> bool {
        let Some(digits) = Digits::of(plain) else { return false };
        let places = digits.places();
        let (fewest, most) = self.places.unwrap_or((places, places));
        self.places = Some((fewest.min(places), most.max(places)));
        let whole_digits = digits.whole.len() as i64 + i64::from(digits.exponent.unwrap_or(0));
        self.whole_digits = self.whole_digits.max(whole_digits);
        self.has_fraction |= !digits.is_integer();
        self.exceeds_unsigned |= digits.sign == Some(b'-');
        if digits.exponent.is_none() && digits.all().count() <= SAFE_FLOAT_DIGITS {
            return true;
        }
        self.exceeds_signed |= lexical_core::parse::<i64>(plain).is_err();
        self.exceeds_unsigned |= lexical_core::parse::<u64>(plain).is_err();
        let value = lexical_core::parse(plain).unwrap_or(f64::NAN);
        self.exceeds_float |= !digits.fits_float(value);
        // Printed floats vary in length, and a column of decimals does not.
        let is_fixed = fewest == places && most == places && digits.exponent.is_none();
        self.has_doubtful_digit |= is_fixed && !digits.has_digits_of(value);
        true
    }

    /// Says whether `text` is NaN or an infinity.
    pub fn add_non_finite(&mut self, text: &[u8]) -> bool {
        let is_one = non_finite(text).is_some();
        self.has_non_finite |= is_one;
        is_one
    }

    pub fn has_only_integers(&self) -> bool {
        !self.has_fraction && !self.has_non_finite
    }

    /// The first of `Int64`, `UInt64`, `Float64`, a decimal and text that loses nothing.
    pub fn data_type(&self) -> DataType {
        let (fewest, most) = self.places.unwrap_or_default();
        let (scale, precision) = (most.max(0), DECIMAL128_MAX_PRECISION);
        let fits_decimal =
            !self.has_non_finite && self.whole_digits.max(0) + scale <= precision.into();
        let is_decimal = self.has_doubtful_digit && fewest == most && fits_decimal;
        match self.has_only_integers() {
            true if !self.exceeds_signed => DataType::Int64,
            true if !self.exceeds_unsigned => DataType::UInt64,
            false if !self.exceeds_float && !is_decimal => DataType::Float64,
            _ if fits_decimal => DataType::Decimal128(precision, scale as i8),
            _ => DataType::Utf8,
        }
    }
}

/// A number with an accountant's minus or a unit, as in `(12.50)`, `12.50-`, `$12.50` or `12 %`.
pub(crate) struct Amount<'a> {
    is_negative: bool,
    number: &'a str,
    /// Empty if there is none.
    pub unit: &'a str,
}

impl<'a> Amount<'a> {
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let bracketed = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        let negative = bracketed.or(text.strip_suffix('-')).or(text.strip_prefix('-'));
        let text = negative.unwrap_or(text).trim();
        let unsigned = text.trim_start_matches(is_currency);
        let (number, unit) = if unsigned.len() < text.len() {
            (unsigned, &text[..text.len() - unsigned.len()])
        } else {
            text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1)
        };
        Some(Self { is_negative: negative.is_some(), number: number.trim(), unit: unit.trim() })
    }

    /// The number with its sign in front, and its marks as they were.
    pub fn signed(&self) -> Vec<u8> {
        [if self.is_negative { "-" } else { "" }, self.number].concat().into_bytes()
    }

    /// Whether the unit is a currency's sign, a percent sign or a word in the column's name.
    /// Without that, `3A` or `5th` is only text.
    pub fn has_known_unit(&self, column: &str) -> bool {
        let mut words = column.split([' ', '_', '(', ')', '[', ']', ',']).skip(1);
        self.unit.chars().all(is_currency)
            || self.unit == "%"
            || words.any(|word| word.eq_ignore_ascii_case(self.unit))
    }
}

fn is_currency(character: char) -> bool {
    matches!(character, '$' | '£' | '¥' | '\u{20a0}'..='\u{20c0}')
}

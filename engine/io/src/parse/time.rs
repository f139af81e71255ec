//! Dates and times as people write them.

use chrono::format::{Item, Numeric, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{FixedOffset, NaiveDate, NaiveTime};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date, with as much of a time as was written.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub date: NaiveDate,
    pub time: Option<NaiveTime>,
    pub offset: Option<FixedOffset>,
}

impl Moment {
    pub fn is_off_utc(&self) -> bool {
        self.offset.is_some_and(|offset| offset.local_minus_utc() != 0)
    }

    /// Reads text in a `strftime` format. A month without a day starts on the first.
    pub fn in_format(text: &[u8], format: &str) -> Option<Self> {
        let mut parsed = Parsed::new();
        let mut text = str::from_utf8(text).ok()?;
        for item in StrftimeItems::new(format) {
            let rest = parse_and_remainder(&mut parsed, text, std::iter::once(&item)).ok()?;
            // Chrono would take `24` for the year 24.
            let is_year = matches!(item, Item::Numeric(Numeric::Year | Numeric::IsoYear, _));
            let taken = text.bytes().take(text.len() - rest.len());
            if is_year && taken.filter(u8::is_ascii_digit).count() < 4 {
                return None;
            }
            text = rest;
        }
        if !text.is_empty() {
            return None;
        }
        if parsed.timestamp().is_some() {
            let utc = parsed.to_naive_datetime_with_offset(0).ok()?;
            return Some(Self { date: utc.date(), time: Some(utc.time()), offset: None });
        }
        if parsed.month().is_some() && parsed.day().is_none() {
            parsed.set_day(1).ok()?;
        }
        let has_time = parsed.hour_mod_12().is_some();
        if has_time && parsed.minute().is_none() {
            parsed.set_minute(0).ok()?;
        }
        let time = if has_time { Some(parsed.to_naive_time().ok()?) } else { None };
        let offset = parsed.to_fixed_offset().ok();
        Some(Self { date: parsed.to_naive_date().ok()?, time, offset })
    }
}

/// Text that has the form of a date, which may not exist or may have two readings.
pub(crate) struct Spelling {
    year: i32,
    /// The month and the day, or if they can swap, the two numbers as written.
    pair: (u32, u32),
    pub can_swap: bool,
    /// It has two digits, so the century is unknown, and so is which number is the year.
    pub has_short_year: bool,
    time: Option<NaiveTime>,
    offset: Option<FixedOffset>,
}

impl Spelling {
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut scanner = Scanner(text);
        let mut spelling = scanner.date()?;
        if !scanner.0.is_empty() {
            let is_separated = scanner.skip(b"Tt") || scanner.skip_all(b", ");
            spelling.time = Some(scanner.time().filter(|_| is_separated)?);
            scanner.skip_all(b" ");
        }
        if !scanner.0.is_empty() {
            spelling.offset = Some(scanner.offset()?);
        }
        scanner.0.is_empty().then_some(spelling)
    }

    /// Without `day_first`, only a date that is the same in both orders is read.
    pub fn read(&self, day_first: Option<bool>) -> Option<Moment> {
        let (first, second) = self.pair;
        let (month, day) = match day_first {
            _ if self.has_short_year => return None,
            Some(true) if self.can_swap => (second, first),
            None if self.can_swap && first != second => return None,
            _ => (first, second),
        };
        let date = NaiveDate::from_ymd_opt(self.year, month, day)?;
        Some(Moment { date, time: self.time, offset: self.offset })
    }

    /// Whether it is a date in either order.
    pub fn exists(&self) -> bool {
        let exists = |month, day| NaiveDate::from_ymd_opt(self.year, month, day).is_some();
        let (first, second) = self.pair;
        exists(first, second) || (self.can_swap && exists(second, first))
    }
}

/// The text that is left to read.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let len = self.0.iter().take_while(|byte| is_wanted(byte)).count();
        let (taken, rest) = self.0.split_at(len);
        self.0 = rest;
        taken
    }

    fn take_one(&mut self, of: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| of.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn skip(&mut self, of: &[u8]) -> bool {
        self.take_one(of).is_some()
    }

    fn skip_all(&mut self, of: &[u8]) -> bool {
        !self.take_while(|byte| of.contains(byte)).is_empty()
    }

    fn skip_word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// A number, and how many digits it has.
    fn number(&mut self) -> Option<(u32, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
        (1..=6).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn two_digits(&mut self) -> Option<u32> {
        self.number().filter(|(_, len)| *len == 2).map(|(value, _)| value)
    }

    /// The number, from 1, of a name that is whole or cut to three letters or more.
    fn name_among(&mut self, names: &[&str]) -> Option<u32> {
        let len = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest) = Some(self.0.split_at(len)).filter(|_| len >= 3)?;
        let is_named = |name: &&str| {
            name.as_bytes().get(..len).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let position = names.iter().position(is_named)?;
        self.0 = rest;
        self.skip(b".");
        Some(position as u32 + 1)
    }

    /// As in `31st`.
    fn skip_ordinal(&mut self) -> bool {
        ["st", "nd", "rd", "th"].iter().any(|suffix| self.skip_word(suffix))
    }

    fn date(&mut self) -> Option<Spelling> {
        if self.name_among(&WEEKDAYS).is_some() {
            self.skip_all(b", ");
        }
        if let Some(month) = self.name_among(&MONTHS) {
            self.skip_all(b" -");
            let (day, _) = self.number()?;
            self.skip_ordinal();
            return self.year_after((month, day));
        }
        // ISO 8601 gives a sign to a year before 0 or after 9999.
        let sign = self.take_one(b"+-");
        let (first, first_len) = self.number()?;
        if (sign, first_len) == (None, 4) && self.skip_word("年") {
            let (month, _) = self.number().filter(|_| self.skip_word("月"))?;
            let (day, _) = self.number().filter(|_| self.skip_word("日"))?;
            return Some(spelling(first as i32, (month, day)));
        }
        let separator = match self.take_one(b"-/. ") {
            None if first_len <= 2 && self.skip_ordinal() => self.take_one(b" ")?,
            separator => separator?,
        };
        if separator == b'.' {
            self.skip(b" ");
        }
        let is_year_first = first_len == 4 || (sign.is_some() && first_len > 4);
        if !is_year_first && (sign.is_some() || first_len > 2) {
            return None;
        }
        let year = if sign == Some(b'-') { -(first as i32) } else { first as i32 };
        if let Some(month) = self.name_among(&MONTHS) {
            if !is_year_first {
                return self.year_after((month, first));
            }
            self.take_one(&[separator])?;
            return Some(spelling(year, (month, self.number()?.0)));
        }
        let (second, second_len) = self.number().filter(|(_, len)| *len <= 2)?;
        self.take_one(&[separator]).filter(|_| separator != b' ')?;
        if separator == b'.' {
            self.skip(b" ");
        }
        let (third, third_len) = self.number()?;
        // `2024.1.2` and `1.2.10` are versions.
        let is_padded = first_len >= 2 && second_len == 2 && third_len == 2;
        if is_year_first {
            let fits = third_len <= 2 && (separator != b'.' || is_padded);
            return fits.then(|| spelling(year, (second, third)));
        }
        let has_short_year = third_len == 2 && (separator == b'/' || is_padded);
        let date = spelling(third as i32, (first, second));
        (third_len == 4 || has_short_year).then_some(Spelling {
            can_swap: true,
            has_short_year,
            ..date
        })
    }

    fn year_after(&mut self, pair: (u32, u32)) -> Option<Spelling> {
        let is_separated = self.skip_all(b", -/");
        let (year, len) = self.number().filter(|(_, len)| is_separated && [2, 4].contains(len))?;
        Some(Spelling { has_short_year: len == 2, ..spelling(year as i32, pair) })
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let (mut hour, _) = self.number()?;
        self.take_one(b":")?;
        let minute = self.two_digits()?;
        let second = if self.skip(b":") { self.two_digits()? } else { 0 };
        let mut nanoseconds = 0;
        if self.skip(b".,") {
            let digits = self.take_while(u8::is_ascii_digit);
            if digits.is_empty() || digits.iter().skip(9).any(|&digit| digit != b'0') {
                return None;
            }
            let padded = digits.iter().chain(&[b'0'; 9]).take(9);
            nanoseconds = padded.fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
        }
        self.skip_all(b" ");
        self.skip_word("\u{202f}");
        let is_afternoon = self.skip_word("pm");
        if is_afternoon || self.skip_word("am") {
            let of_twelve = (1..=12).contains(&hour).then_some(hour % 12)?;
            hour = of_twelve + if is_afternoon { 12 } else { 0 };
        }
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanoseconds)
    }

    fn offset(&mut self) -> Option<FixedOffset> {
        if ["Z", "UTC", "GMT"].iter().any(|word| self.skip_word(word)) {
            return FixedOffset::east_opt(0);
        }
        let sign = if self.take_one(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.number()? {
            (both, 4) => (both / 100, both % 100),
            (hours, 2) if self.skip(b":") => (hours, self.two_digits()?),
            (hours, 2) => (hours, 0),
            _ => return None,
        };
        FixedOffset::east_opt(sign * (hours * 3600 + minutes * 60) as i32).filter(|_| minutes < 60)
    }
}

fn spelling(year: i32, pair: (u32, u32)) -> Spelling {
    Spelling { year, pair, can_swap: false, has_short_year: false, time: None, offset: None }
}

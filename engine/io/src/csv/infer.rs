//! Finds the type of each column from a sample.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use arrow::datatypes::{DataType, TimeUnit};
use chrono::Timelike;
use indexmap::IndexMap;
use shardframe_kernels::plain_type;

use super::column::Column;
use super::kind::{Kind, amount, is_number};
use super::sample::{Value, is_quoted_text, samples};
use super::{Csv, convention};
use crate::Result;
use crate::parse::{Marks, Moment, Notation, NumberRange, Spelling, shown};
use crate::storage::File;

/// A column's kind, and its sampled values of that kind.
struct Survey<'a> {
    name: &'a str,
    kind: Kind,
    values: Vec<Value<'a>>,
}

/// Unless `is_strict`, bad rows will be set aside, so most of a column's values decide its type.
pub(super) fn columns<'a>(
    files: impl Iterator<Item = &'a File>,
    options: &Csv,
    is_strict: bool,
) -> Result<HashMap<String, Column>> {
    let samples = samples(files, options, is_strict)?;
    let mut values = IndexMap::<&str, Vec<Value>>::new();
    for sample in &samples {
        for (at, name) in sample.head.names.iter().enumerate() {
            values.entry(name).or_default().extend(sample.values((at, 0), options));
        }
    }
    let surveys = values.into_iter().map(|(name, values)| survey(name, values, options, is_strict));
    let surveys = surveys.collect::<Result<Vec<_>>>()?;

    let all_of = |kind| {
        let found = surveys.iter().filter(move |survey| survey.kind == kind);
        found.filter(|s| !options.date_formats.contains_key(s.name)).flat_map(|s| &s.values)
    };
    let delimiter = samples.first().map_or(b',', |sample| sample.head.dialect.delimiter);
    let marks = match options.decimal_comma {
        Some(true) => Marks::Comma,
        Some(false) => Marks::Point,
        None => convention::marks(all_of(Kind::Number), delimiter)?,
    };
    let day_first = match options.day_first {
        None => convention::day_first(all_of(Kind::Date))?,
        given => given,
    };
    let notation = Notation { marks, ..Notation::plain(day_first) };
    let column = |survey: &Survey| {
        let mut column = survey.column(notation.clone(), options, is_strict)?;
        column.sampled_delimiter = options.decimal_comma.is_none().then_some(delimiter);
        Ok((survey.name.to_owned(), column))
    };
    surveys.iter().map(column).collect()
}

fn survey<'a>(
    name: &'a str,
    mut values: Vec<Value<'a>>,
    options: &Csv,
    is_strict: bool,
) -> Result<Survey<'a>> {
    let kind = match options.types.get(name).map(plain_type) {
        _ if options.date_formats.contains_key(name) => Kind::Date,
        Some(declared) if declared.is_numeric() => Kind::Number,
        Some(DataType::Date32 | DataType::Date64 | DataType::Timestamp(..)) => Kind::Date,
        Some(_) => Kind::Text,
        None if is_quoted_text(&values) || values.iter().all(is_ip_address) => Kind::Text,
        None if is_strict => common_kind(&values)?,
        None => {
            let kind = prevailing_kind(&values);
            values.retain(|value| value.kind() == kind);
            kind
        }
    };
    Ok(Survey { name, kind, values })
}

/// `192.168.100.200` is not 192 billion.
fn is_ip_address(value: &Value) -> bool {
    str::from_utf8(value.text).is_ok_and(|text| text.parse::<Ipv4Addr>().is_ok())
}

/// The kind of all values, or else text.
fn common_kind(values: &[Value]) -> Result<Kind> {
    let (mut common, mut strays) = (None, Vec::new());
    for value in values {
        match value.kind() {
            Kind::Stray => strays.push(value),
            kind if kind.is_typed() && *common.get_or_insert(kind) == kind => {}
            _ => return Ok(Kind::Text),
        }
    }
    let Some(kind) = common.filter(|_| 2 * strays.len() <= values.len()) else {
        return Ok(Kind::Text);
    };
    let Some(stray) = strays.first() else { return Ok(kind) };
    let what = match kind {
        Kind::Number => "number",
        Kind::Date => "date",
        _ => "boolean",
    };
    Err(stray.error(format!(
        "{} is no {what}, as the other values are; use `null_values` if it means null, \
         `read_csv_with_rejects` to set such rows aside, or {}",
        shown(stray.text),
        stray.as_text(),
    )))
}

/// The kind of most values. A code such as `007` shows that its column is text, and is not bad.
fn prevailing_kind(values: &[Value]) -> Kind {
    let kinds = Vec::from_iter(values.iter().map(Value::kind));
    let is_code =
        |(value, kind): (&Value, &Kind)| *kind == Kind::Text && Marks::Point.fit(value.text);
    if values.iter().zip(&kinds).any(is_code) {
        return Kind::Text;
    }
    let count = |wanted: Kind| kinds.iter().filter(|&&kind| kind == wanted).count();
    let prevails =
        |kind: &Kind| 2 * count(*kind) > kinds.len() - count(Kind::Stray).min(count(*kind));
    [Kind::Number, Kind::Date, Kind::Boolean].into_iter().find(prevails).unwrap_or(Kind::Text)
}

impl Survey<'_> {
    fn column(&self, mut notation: Notation, options: &Csv, is_strict: bool) -> Result<Column> {
        let declared = options.types.get(self.name);
        notation.date_format = options.date_formats.get(self.name).cloned();
        notation.is_guessed = declared.is_none();
        let data_type = match (declared, self.kind) {
            (Some(declared), Kind::Number) => {
                let amounts = self.values.iter().filter_map(|value| amount(value.text, self.name));
                let unit = amounts.map(|amount| amount.unit).find(|unit| !unit.is_empty());
                notation.unit = Some(unit.unwrap_or_default().to_owned());
                declared.clone()
            }
            (Some(declared), _) => declared.clone(),
            (None, Kind::Number) => self.number_type(notation.marks, is_strict)?,
            (None, Kind::Date) => self.date_type(&notation, is_strict)?,
            (None, Kind::Boolean) => DataType::Boolean,
            (None, Kind::Stray | Kind::Text) => DataType::Utf8,
        };
        Ok(Column::new(self.name, data_type, notation, options))
    }

    fn number_type(&self, marks: Marks, is_strict: bool) -> Result<DataType> {
        let (mut range, mut misfits) = (NumberRange::default(), Vec::new());
        for value in &self.values {
            let plain = marks.to_plain(value.text).filter(|plain| range.add(plain));
            if plain.is_none() && !range.add_non_finite(value.text) {
                misfits.push(value);
            }
        }
        let is_few = 2 * misfits.len() < self.values.len();
        let Some(misfit) = misfits.first().filter(|_| is_strict || !is_few) else {
            return Ok(match range.data_type() {
                // An integer that even 64 bits cannot hold is an identifier.
                DataType::Decimal128(..) if range.has_only_integers() => DataType::Utf8,
                data_type => data_type,
            });
        };
        let (text, as_text) = (shown(misfit.text), misfit.as_text());
        if !is_number(misfit.text) {
            return Err(misfit.error(format!(
                "{text} is a number with a unit, or with an accountant's minus; use `dtype({:?}, \
                 DataType::Float64)` to read the number alone, or {as_text}",
                self.name
            )));
        }
        // The user has named the mark, so a column that has only the other one holds no numbers.
        let own = if marks == Marks::Comma { (false, true) } else { (true, false) };
        if self.values.iter().all(|value| convention::readings(value) != own) {
            return Ok(DataType::Utf8);
        }
        Err(misfit.error(format!("{text} does not fit `decimal_comma`; mend it, or use {as_text}")))
    }

    fn date_type(&self, notation: &Notation, is_strict: bool) -> Result<DataType> {
        let moments = Vec::from_iter(self.values.iter().filter_map(|v| notation.moment(v.text)));
        if moments.len() < self.values.len() && (is_strict || 2 * moments.len() < self.values.len())
        {
            let misfit = self.values.iter().find(|value| notation.moment(value.text).is_none());
            let misfit = misfit.unwrap_or(&self.values[0]);
            let problem = match (&notation.date_format, Spelling::of(misfit.text)) {
                (Some(format), _) => format!(
                    "is no date in the format {format:?}; check it (`%Y` is a year of four digits, \
                     and `%y` one of two)"
                ),
                (_, Some(spelling)) if spelling.has_short_year => format!(
                    "has a year of two digits; use `date_format({:?}, \"%d/%m/%y\")` or the like",
                    self.name
                ),
                _ => "does not fit `day_first`; give the column a `date_format`".to_owned(),
            };
            let (text, as_text) = (shown(misfit.text), misfit.as_text());
            return Err(misfit.error(format!("{text} {problem}, or use {as_text}")));
        }
        if moments.iter().all(|moment| moment.time.is_none()) {
            return Ok(DataType::Date32);
        }
        let is_fine = |m: &Moment| m.time.is_some_and(|time| time.nanosecond() % 1000 != 0);
        let has_nanoseconds = |m: &Moment| {
            m.date.and_time(m.time.unwrap_or_default()).and_utc().timestamp_nanos_opt().is_some()
        };
        let unit = match moments.iter().any(is_fine) {
            true if !moments.iter().all(has_nanoseconds) => return Ok(DataType::Utf8),
            true => TimeUnit::Nanosecond,
            false => TimeUnit::Microsecond,
        };
        Ok(match moments.iter().filter(|moment| moment.offset.is_some()).count() {
            0 => DataType::Timestamp(unit, None),
            zoned if zoned == moments.len() => DataType::Timestamp(unit, Some("+00:00".into())),
            // No one type holds both instants and local times.
            _ => DataType::Utf8,
        })
    }
}

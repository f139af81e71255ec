//! Decoders that give a value exactly, or refuse it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, StringArray};
use arrow::compute::cast;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::error::ArrowError;
use arrow::json::reader::{
    ArrayDecoder, DecoderContext, DecoderFactory, ReaderBuilder, Tape, TapeElement,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::parse::{COMPACT_DATE_LEN, Notation, Spelling, misfits, shown};

/// The name of the field that stands for a whole line.
pub(super) const ROW: &str = "";

/// Arrays and objects may be nested this deep.
const MAX_DEPTH: usize = 128;

/// Whether JSON can be read as this field.
pub(super) fn is_readable(field: &Field) -> bool {
    ReaderBuilder::new(Arc::new(Schema::new(vec![field.clone()]))).build_decoder().is_ok()
}

#[derive(Debug)]
pub(super) struct Exact(pub Arc<Notation>);

impl DecoderFactory for Exact {
    fn make_default_decoder(
        &self,
        context: &DecoderContext,
        field: &FieldRef,
        is_nullable: bool,
    ) -> Result<Option<Box<dyn ArrayDecoder>>, ArrowError> {
        Ok(match field.data_type() {
            DataType::Struct(_) if field.name() == ROW => {
                Some(Box::new(Rows(context.make_builtin_decoder(field, is_nullable)?)))
            }
            to @ DataType::Dictionary(_, values) => {
                let plain = Arc::new(Field::clone(field).with_data_type(*values.clone()));
                Some(Box::new(Categories(context.make_decoder(&plain, is_nullable)?, to.clone())))
            }
            DataType::Interval(_) => None,
            to if to.is_numeric() || to.is_temporal() => {
                Some(Box::new(Scalars { notation: self.0.clone(), to: to.clone() }))
            }
            _ => None,
        })
    }
}

struct Rows(Box<dyn ArrayDecoder>);

impl ArrayDecoder for Rows {
    fn decode(&mut self, tape: &Tape, rows: &[u32]) -> Result<ArrayRef, ArrowError> {
        check_structure(tape, rows)?;
        self.0.decode(tape, rows)
    }
}

/// Decodes plain values, and puts them in a dictionary of this type.
struct Categories(Box<dyn ArrayDecoder>, DataType);

impl ArrayDecoder for Categories {
    fn decode(&mut self, tape: &Tape, positions: &[u32]) -> Result<ArrayRef, ArrowError> {
        shardframe_kernels::cast(&self.0.decode(tape, positions)?, &self.1)
    }
}

/// The keys of the object at `start`, each with the position of its value.
pub(super) fn members<'a>(tape: &Tape<'a>, start: u32) -> impl Iterator<Item = (&'a str, u32)> {
    let mut next = start + 1;
    std::iter::from_fn(move || {
        let TapeElement::String(key) = tape.get(next) else { return None };
        let value = next + 1;
        next = tape.next(value, "a value").ok()?;
        Some((tape.get_string(key), value))
    })
}

/// Refuses what is nested too deep, and a key that comes twice, which would lose a value.
pub(super) fn check_structure(tape: &Tape, rows: &[u32]) -> Result<(), ArrowError> {
    // Most objects have the keys of the one before them at their depth.
    let mut checked = vec![Vec::new(); MAX_DEPTH];
    for &row in rows {
        let mut depth = 0;
        for at in row..tape.next(row, "a value")? {
            match tape.get(at) {
                TapeElement::StartObject(_) | TapeElement::StartList(_) if depth == MAX_DEPTH => {
                    return Err(ArrowError::JsonError(format!(
                        "it is nested over {MAX_DEPTH} deep"
                    )));
                }
                TapeElement::StartObject(_) => {
                    let keys = || members(tape, at).map(|(key, _)| key);
                    if !keys().eq(checked[depth].iter().copied()) {
                        checked[depth] = keys().collect();
                        check_distinct(checked[depth].clone())?;
                    }
                    depth += 1;
                }
                TapeElement::StartList(_) => depth += 1,
                TapeElement::EndObject(_) | TapeElement::EndList(_) => depth -= 1,
                _ => {}
            }
        }
    }
    Ok(())
}

fn check_distinct(mut keys: Vec<&str>) -> Result<(), ArrowError> {
    keys.sort_unstable();
    match keys.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => {
            Err(ArrowError::JsonError(format!("an object has the key `{}` twice", pair[0])))
        }
        None => Ok(()),
    }
}

/// Numbers, dates and times, from JSON's numbers or strings.
struct Scalars {
    notation: Arc<Notation>,
    to: DataType,
}

impl ArrayDecoder for Scalars {
    fn decode(&mut self, tape: &Tape, positions: &[u32]) -> Result<ArrayRef, ArrowError> {
        let text = |&at: &u32| match tape.get(at) {
            TapeElement::Null => Ok(None),
            TapeElement::Number(text) | TapeElement::String(text) => {
                Ok(Some(tape.get_string(text)))
            }
            _ => Err(tape.error(at, &self.to.to_string())),
        };
        let texts: StringArray = positions.iter().map(text).collect::<Result<_, _>>()?;
        let mut values = self.notation.parse(&texts, &self.to)?;

        let is_number = |&at: &u32| matches!(tape.get(at), TapeElement::Number(_));
        let is_date =
            matches!(self.to, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..));
        // A number does not say its unit. Only a time beyond the calendar is written as a count.
        if is_date && positions.iter().any(is_number) {
            let is_narrow = self.to.primitive_width() == Some(4);
            let count_type = if is_narrow { DataType::Int32 } else { DataType::Int64 };
            let counts = cast(&self.notation.parse(&texts, &count_type)?, &self.to)?;
            let formatter = ArrayFormatter::try_new(&counts, &FormatOptions::new())?;
            let is_count = |(row, at): (usize, &u32)| {
                is_number(at)
                    && texts.value(row).len() != COMPACT_DATE_LEN
                    && formatter.value(row).try_to_string().is_err()
            };
            let is_count = Vec::from_iter(positions.iter().enumerate().map(is_count));
            values = zip(&BooleanArray::from(is_count), &counts, &values)?;
        }
        let Some(&row) = misfits(&texts, &values).first() else { return Ok(values) };
        let (text, to) = (texts.value(row).as_bytes(), &self.to);
        let is_open =
            |date: Spelling| date.exists() && !date.has_short_year && date.read(None).is_none();
        let fix = match Spelling::of(text).is_some_and(is_open) {
            true => "say with `day_first` whether the day or the month is first",
            false if is_date && is_number(&positions[row]) => {
                "a number does not say its unit, so read it as Int64, and `cast` it to a type of \
                 that unit"
            }
            false if self.notation.needs_zone(text, to) => "give the `schema` a type with a zone",
            false => "give the `schema` a type that holds it, and `cast` to change it",
        };
        Err(ArrowError::JsonError(format!("{} is not {to}; {fix}", shown(text))))
    }
}

//! Finds the columns of JSON lines and their types, from every line.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, NullArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::json::reader::{ArrayDecoder, DecoderContext, DecoderFactory, Tape, TapeElement};
use indexmap::IndexMap;

use super::exact::{ROW, check_structure, members};
use super::lines::LineDecoder;
use crate::lines::blocks_of_lines;
use crate::parse::NumberRange;
use crate::storage::File;
use crate::{Cause, Result};

/// Unless `is_strict`, bad lines are passed over.
pub(super) fn schema<'a>(
    files: impl Iterator<Item = &'a File>,
    block_bytes: u64,
    is_strict: bool,
) -> Result<SchemaRef> {
    let survey = Survey::default();
    for file in files {
        survey.add_file(file, block_bytes, is_strict).map_err(|cause| file.cannot_read(cause))?;
    }
    let fields = match survey.0.lock().unwrap_or_else(PoisonError::into_inner).data_type() {
        DataType::Struct(fields) => fields,
        _ => Fields::empty(),
    };
    Ok(Arc::new(Schema::new(fields)))
}

/// A decoder that builds nothing, and notes the shape of what it sees.
#[derive(Clone, Debug, Default)]
struct Survey(Arc<Mutex<Shape>>);

impl Survey {
    fn add_file(&self, file: &File, block_bytes: u64, is_strict: bool) -> Result<(), Cause> {
        let decoder = LineDecoder::new(Field::new(ROW, DataType::Null, true), self.clone())?;
        let (_, blocks) = blocks_of_lines(file, block_bytes)?;
        for at in 0..blocks.count() {
            let block = blocks.read(at, None)?;
            let (_, faults) = decoder.decode(&block.bytes, is_strict);
            if let Some((fault, _)) = faults.first().filter(|_| is_strict) {
                return Err(fault.at_line(block.line_of(fault.position)?));
            }
        }
        Ok(())
    }
}

impl DecoderFactory for Survey {
    fn make_default_decoder(
        &self,
        _: &DecoderContext,
        _: &FieldRef,
        _: bool,
    ) -> Result<Option<Box<dyn ArrayDecoder>>, ArrowError> {
        Ok(Some(Box::new(self.clone())))
    }
}

impl ArrayDecoder for Survey {
    fn decode(&mut self, tape: &Tape, rows: &[u32]) -> Result<ArrayRef, ArrowError> {
        check_structure(tape, rows)?;
        let mut shape = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for &row in rows {
            shape.add(tape, row, ROW).map_err(ArrowError::JsonError)?;
        }
        Ok(Arc::new(NullArray::new(rows.len())))
    }
}

/// What the values in one place have been so far.
#[derive(Debug, Default)]
enum Shape {
    #[default]
    Null,
    Booleans,
    Numbers(NumberRange),
    /// Strings, or a mix of plain values, which text keeps as they were written.
    Texts,
    Lists(Box<Shape>),
    Objects(IndexMap<String, Shape>),
}

impl Shape {
    fn add(&mut self, tape: &Tape, at: u32, key: &str) -> Result<(), String> {
        use TapeElement::{False, Null, Number, StartList, StartObject, True};
        let element = tape.get(at);
        if matches!(self, Self::Null) {
            *self = match element {
                Null => Self::Null,
                True | False => Self::Booleans,
                Number(_) => Self::Numbers(NumberRange::default()),
                StartList(_) => Self::Lists(Box::default()),
                StartObject(_) => Self::Objects(IndexMap::new()),
                _ => Self::Texts,
            };
        }
        match (&mut *self, element) {
            (_, Null) | (Self::Booleans, True | False) => {}
            (Self::Numbers(range), Number(text)) => {
                let text = tape.get_string(text);
                if !range.add(text.as_bytes()) && !range.add_non_finite(text.as_bytes()) {
                    return Err(format!("`{key}` has {text}, which is no number"));
                }
            }
            (Self::Lists(items), StartList(end)) => {
                let mut item = at + 1;
                while item < end {
                    items.add(tape, item, key)?;
                    item = tape.next(item, "an item").map_err(|error| error.to_string())?;
                }
            }
            (Self::Objects(shapes), StartObject(_)) => {
                for (place, (key, value)) in members(tape, at).enumerate() {
                    let is_in_place = shapes.get_index(place).is_some_and(|(name, _)| name == key);
                    let known = if is_in_place { Some(place) } else { shapes.get_index_of(key) };
                    let index =
                        known.unwrap_or_else(|| shapes.insert_full(key.into(), Self::Null).0);
                    shapes[index].add(tape, value, key)?;
                }
            }
            (Self::Lists(_) | Self::Objects(_), _) | (_, StartList(_) | StartObject(_)) => {
                return Err(format!(
                    "`{key}` is nested otherwise than before, and no one type holds both; leave it \
                     out of a `schema`, or set such lines aside with `read_json_lines_with_rejects`"
                ));
            }
            _ => *self = Self::Texts,
        }
        Ok(())
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Booleans => DataType::Boolean,
            Self::Numbers(range) => range.data_type(),
            Self::Texts => DataType::Utf8,
            Self::Lists(items) => DataType::new_list(items.data_type(), true),
            Self::Objects(shapes) => {
                let field =
                    |(name, shape): (&String, &Self)| Field::new(name, shape.data_type(), true);
                DataType::Struct(shapes.iter().map(field).collect())
            }
        }
    }
}

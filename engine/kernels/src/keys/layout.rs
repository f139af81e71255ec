//! Decides, when the plan is made, which bits of a key each column gets.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field};

use super::column::{Bits, FixedColumn, Place};
use super::{Group, PackedKeys, blocks};
use crate::types::{is_viewed, number_type, plain, plain_type};
use crate::views::{from_views, to_views};
use crate::{Domain, Error, Result};

/// How the key columns of one group-by are packed. All of its tasks share one layout.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct KeyLayout {
    #[serde(with = "crate::as_ipc")]
    fields: Vec<Field>,
    /// `None` for text and decimals, which do not fit a word.
    columns: Vec<Option<FixedColumn>>,
    /// The bits taken in each word.
    taken: Vec<u32>,
    /// The largest value that the first word can have.
    largest: u64,
}

impl KeyLayout {
    /// Lays out one or more key columns.
    pub fn new<'a>(keys: impl IntoIterator<Item = (&'a Field, &'a Domain)>) -> Result<Self> {
        let mut layout =
            Self { fields: Vec::new(), columns: Vec::new(), taken: Vec::new(), largest: 0 };
        for (field, domain) in keys {
            let column = layout.place_column(field, domain)?;
            layout.columns.push(column);
            layout.fields.push(output_field(field));
        }
        Ok(layout)
    }

    /// The key columns as a result has them.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A bound on the number of groups, if the keys fit one word. Every packed key is below it.
    pub fn max_groups(&self) -> Option<u64> {
        self.largest.checked_add(1).filter(|_| self.words() == 1 && self.texts() == 0)
    }

    pub(crate) fn words(&self) -> usize {
        self.taken.len()
    }

    pub(crate) fn texts(&self) -> usize {
        self.columns.iter().filter(|column| column.is_none()).count()
    }

    fn place_column(&mut self, field: &Field, domain: &Domain) -> Result<Option<FixedColumn>> {
        let data_type = field.data_type();
        let (min, span, nulls, categories) = match domain {
            Domain::Range { min, max, nulls, .. } => {
                (*min as u64, (max - min) as u64, *nulls, None)
            }
            Domain::Categories { values, nulls } => {
                (0, (values.len() as u64).saturating_sub(1), *nulls, Some(values.clone()))
            }
            Domain::Unknown if is_viewed(data_type) => return Ok(None),
            Domain::Unknown if number_type(data_type).is_some() => {
                (0, largest_bits(plain_type(data_type)), can_be_null(field), None)
            }
            Domain::Unknown => {
                return Err(Error::UnsupportedType {
                    operation: "group_by",
                    column: field.name().clone(),
                    data_type: data_type.clone(),
                });
            }
        };
        // Null is the code after the last value. Only where there is none does it cost a bit.
        let (place, null) = match (nulls, span.checked_add(1)) {
            (false, _) => (self.place(span), None),
            (true, Some(mark)) => {
                let place = self.place(mark);
                (place, Some((place, mark)))
            }
            (true, None) => (self.place(span), Some((self.place(1), 1))),
        };
        let claimed = match *domain {
            Domain::Range { min, max, is_claimed: true, .. } => Some((min, max)),
            _ => None,
        };
        Ok(Some(FixedColumn { categories, min, place, null, claimed }))
    }

    /// Takes the bits for codes up to `largest` from the first word that has them.
    fn place(&mut self, largest: u64) -> Place {
        let bits = u64::BITS - largest.leading_zeros();
        let word = self.taken.iter().position(|taken| taken + bits <= u64::BITS);
        let word = word.unwrap_or_else(|| {
            self.taken.push(0);
            self.taken.len() - 1
        });
        // A constant column has no bits, and must not be shifted out of a full word.
        let shift = if bits == 0 { 0 } else { self.taken[word] };
        self.taken[word] += bits;
        if word == 0 {
            self.largest |= largest << shift;
        }
        Place { word, shift, mask: u64::MAX.checked_shr(u64::BITS - bits).unwrap_or(0) }
    }

    /// The key of each row of the key columns.
    pub fn pack(&self, keys: &[ArrayRef]) -> Result<PackedKeys> {
        let prepared = self.prepare(keys)?;
        let rows = keys[0].len();
        let mut words = vec![Vec::new(); self.words()];
        let (mut blocks, mut block) = (blocks(0..rows), words.clone());
        pack_block::<u64>(&prepared.0, blocks.next().unwrap_or(0..0), &mut words);
        words.iter_mut().for_each(|word| word.reserve_exact(rows - word.len()));
        for rows in blocks {
            pack_block(&prepared.0, rows, &mut block);
            words.iter_mut().zip(&block).for_each(|(word, block)| word.extend_from_slice(block));
        }
        let texts = self.columns.iter().zip(keys).filter(|(column, _)| column.is_none());
        Ok(PackedKeys {
            words: words.into_iter().map(Into::into).collect(),
            texts: texts.map(|(_, texts)| to_views(texts)).collect::<Result<_, _>>()?,
        })
    }

    /// The size of a key in a hash table.
    pub fn key_bytes(&self) -> usize {
        size_of::<u64>() * self.words() + size_of::<u128>() * self.texts()
    }

    /// Whether a key is text or a decimal, which takes longest to pack and to hash.
    pub fn has_texts(&self) -> bool {
        self.texts() > 0
    }

    /// The same keys, such that packing a slice of them never reads a whole dictionary.
    pub(crate) fn with_plain_texts(&self, keys: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let unpack = |(column, key): (&Option<FixedColumn>, &ArrayRef)| {
            Ok(match key.as_any_dictionary_opt().filter(|_| column.is_none()) {
                Some(coded) if coded.values().len() > coded.len() => plain(key)?,
                Some(_) => Arc::new(to_views(key)?),
                None => key.clone(),
            })
        };
        self.columns.iter().zip(keys).map(unpack).collect()
    }

    pub(crate) fn prepare(&self, keys: &[ArrayRef]) -> Result<Prepared<'_>> {
        let fixed = self.columns.iter().zip(keys).filter_map(|(column, array)| {
            column.as_ref().map(|column| Ok((column, column.prepare(array)?)))
        });
        Ok(Prepared(fixed.collect::<Result<_>>()?))
    }

    pub(crate) fn unpack(&self, keys: PackedKeys) -> Result<Vec<ArrayRef>> {
        let mut texts = keys.texts.into_iter();
        let columns = self.columns.iter().zip(&self.fields).map(|(column, field)| match column {
            Some(column) => column.unpack(&keys.words, field.data_type()),
            None => {
                let texts = texts.next().expect("packed keys have a column for each text");
                Ok(from_views(texts, field.data_type())?)
            }
        });
        columns.collect()
    }
}

/// The key columns of fixed width in one batch, ready to be packed block by block.
pub(crate) struct Prepared<'a>(Vec<(&'a FixedColumn, ArrayData)>);

impl Prepared<'_> {
    /// Numbers each group by its packed key, plus one. The layout's `max_groups` must fit.
    pub fn assign_direct(&self, rows: Range<usize>, groups: &mut Vec<Group>) {
        pack_block(&self.0, rows, std::slice::from_mut(groups));
        groups.iter_mut().for_each(|group| *group += 1);
    }
}

fn pack_block<W: Bits>(
    columns: &[(&FixedColumn, ArrayData)],
    rows: Range<usize>,
    words: &mut [Vec<W>],
) {
    for word in words.iter_mut() {
        word.clear();
        word.resize(rows.len(), W::ZERO);
    }
    for (column, values) in columns {
        column.pack(values, rows.clone(), words);
    }
}

/// The largest value of a type, read as unsigned bits.
fn largest_bits(plain: &DataType) -> u64 {
    match plain {
        DataType::Boolean => 1,
        // The NaNs above it are never stored, which leaves a code for null.
        DataType::Float64 => f64::NEG_INFINITY.to_bits(),
        _ => u64::MAX >> (64 - 8 * plain.primitive_width().unwrap_or(8)),
    }
}

/// A dictionary's values can be null even where its field says otherwise.
fn can_be_null(field: &Field) -> bool {
    field.is_nullable() || matches!(field.data_type(), DataType::Dictionary(..))
}

/// Narrow dictionary codes that serve each partition may be too few for all of them together.
fn output_field(field: &Field) -> Field {
    let data_type = match field.data_type() {
        DataType::Dictionary(_, values) => {
            DataType::Dictionary(Box::new(DataType::Int32), values.clone())
        }
        other => other.clone(),
    };
    field.clone().with_data_type(data_type).with_nullable(can_be_null(field))
}

//! Numbers the distinct keys that one task meets.

use std::ops::Range;

use arrow::array::{Array, BinaryViewArray, ByteView, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::interner::{Interner, STEP_ROWS};
use super::table::KeyTable;
use super::{Group, KeyLayout, NO_GROUP, PackedKeys, blocks};
use crate::Result;
use crate::nulls::{for_each_null, if_any};

/// No text is this long.
const NULL_TEXT: [u64; 2] = [u64::MAX, 0];

/// The table's key is the packed words, and then two words for each text: its Arrow view, which
/// for a long one points to its interned copy.
pub(crate) struct Grouper {
    words: usize,
    texts: usize,
    long_texts: Box<Interner>,
    table: KeyTable,
    block: Vec<u64>,
}

impl Grouper {
    pub fn new(layout: &KeyLayout) -> Self {
        Self::with_columns(layout.words(), layout.texts())
    }

    pub(super) fn with_columns(words: usize, texts: usize) -> Self {
        let (long_texts, table) = (Box::default(), KeyTable::new(words + 2 * texts));
        Self { words, texts, long_texts, table, block: Vec::new() }
    }

    /// One more than the highest group number.
    pub fn end(&self) -> usize {
        self.table.end()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.long_texts.bytes()
    }

    /// Numbers all `keys`, to be found later. A group's number is that of one of its rows, from 1,
    /// unless they are few or have long texts.
    pub fn of_all(layout: &KeyLayout, keys: &PackedKeys) -> Result<(Self, Vec<Group>)> {
        let (mut grouper, mut all) = (Self::new(layout), Vec::new());
        let has_long = keys.texts.iter().any(|texts| !texts.data_buffers().is_empty());
        if has_long || keys.len() <= 2 * MORSEL_ROWS {
            grouper.assign(keys, 0..keys.len(), &mut all)?;
            return Ok((grouper, all));
        }
        let width = layout.words() + 2 * layout.texts();
        let mut words = vec![0; (keys.len() + 1) * width];
        let parts = words[width..].chunks_mut(MORSEL_ROWS * width).zip(morsels::ranges(keys.len()));
        morsels::map(parts, |(words, rows)| {
            words.copy_from_slice(table_keys(keys, rows, |_, _| (), &mut Vec::new()));
        });
        (grouper.table, all) = KeyTable::of_all(width, words);
        Ok((grouper, all))
    }

    pub fn reserve(&mut self, groups: usize) {
        self.table.reserve(groups);
    }

    /// Says that no key seen so far will come again, which keeps the tables within the cache.
    pub fn forget(&mut self) {
        self.table.forget();
        self.long_texts.forget();
    }

    /// Replaces `groups` with the group of each key in `rows`.
    pub fn assign(
        &mut self,
        keys: &PackedKeys,
        rows: Range<usize>,
        groups: &mut Vec<Group>,
    ) -> Result<()> {
        groups.resize(rows.len(), 0);
        if let ([], [texts]) = (&keys.words[..], &keys.texts[..])
            && !texts.data_buffers().is_empty()
        {
            return self.assign_texts(texts, rows, groups);
        }
        let interner = &mut self.long_texts;
        let spots = |texts: &[&[u8]], spots: &mut [u64]| {
            interner.assign(texts, |at, spot, _| spots[at] = spot)
        };
        let keys = table_keys(keys, rows, spots, &mut self.block);
        let width = self.words + 2 * self.texts;
        blocks(0..groups.len()).try_for_each(|rows| {
            self.table.assign(&keys[rows.start * width..rows.end * width], &mut groups[rows])
        })
    }

    /// Where one text is the whole key, a long one has its group as its note, and is not looked up again.
    fn assign_texts(
        &mut self,
        texts: &BinaryViewArray,
        rows: Range<usize>,
        groups: &mut [Group],
    ) -> Result<()> {
        let (mut spots, mut missing, mut found) = ([0; STEP_ROWS], Vec::new(), Vec::new());
        for (groups, first) in groups.chunks_mut(STEP_ROWS).zip(rows.step_by(STEP_ROWS)) {
            let long = LongTexts::of(texts, first..first + groups.len());
            groups.fill(NO_GROUP);
            self.long_texts.assign(long.values(), |at, spot, group| {
                let row = usize::from(long.rows[at]);
                (spots[row], groups[row]) = (spot, group);
            });
            if groups.iter().fold(true, |all, &group| all & (group != NO_GROUP)) {
                continue;
            }

            missing.clear();
            missing.extend((0..groups.len()).filter(|&row| groups[row] == NO_GROUP));
            let is_long = |row: usize| {
                texts.is_valid(first + row)
                    && texts.views()[first + row] as u32 > MAX_INLINE_VIEW_LEN
            };
            self.block.clear();
            for &row in &missing {
                let view = texts.views()[first + row];
                self.block.extend(match texts.is_valid(first + row) {
                    true => {
                        [view as u64, if is_long(row) { spots[row] } else { (view >> 64) as u64 }]
                    }
                    false => NULL_TEXT,
                });
            }
            found.resize(missing.len(), NO_GROUP);
            self.table.assign(&self.block, &mut found)?;
            for (&row, &group) in missing.iter().zip(&found) {
                groups[row] = group;
                if is_long(row) {
                    self.long_texts.set_note(spots[row], group);
                }
            }
        }
        Ok(())
    }

    /// The group of each key, or `NO_GROUP` for one that has not been seen.
    pub fn find(&self, keys: &PackedKeys) -> Vec<Group> {
        let (mut groups, mut block) = (vec![NO_GROUP; keys.len()], Vec::new());
        let spots = |texts: &[&[u8]], spots: &mut [u64]| {
            self.long_texts.find(texts, |at, spot| spots[at] = spot)
        };
        for rows in blocks(0..keys.len()) {
            self.table.find(table_keys(keys, rows.clone(), spots, &mut block), &mut groups[rows]);
        }
        groups
    }

    /// The key of each of `groups`.
    pub fn into_keys(self, groups: impl Iterator<Item = Group>) -> Result<PackedKeys> {
        let (groups, long_texts) = (Vec::from_iter(groups), self.long_texts.finish());
        let mut words = Vec::from_iter((0..self.words).map(|_| Vec::with_capacity(groups.len())));
        let mut views = Vec::from_iter((0..self.texts).map(|_| Vec::with_capacity(groups.len())));
        // A block at a time, so that wide keys come from memory once and not once for each column.
        for groups in blocks(0..groups.len()).map(|block| &groups[block]) {
            let keys = || groups.iter().map(|&group| self.table.key(group));
            for (word, column) in words.iter_mut().enumerate() {
                column.extend(keys().map(|key| key[word]));
            }
            for (column, at) in views.iter_mut().zip((self.words..).step_by(2)) {
                column
                    .extend(keys().map(|key| u128::from(key[at]) | u128::from(key[at + 1]) << 64));
            }
        }
        let texts = views.into_iter().map(|views| texts_of(views, &long_texts));
        Ok(PackedKeys {
            texts: texts.collect::<Result<_>>()?,
            words: words.into_iter().map(Into::into).collect(),
        })
    }
}

/// The table's key of each row, end to end. `spots` is given some long texts, and says where they are kept.
#[inline]
fn table_keys<'a>(
    keys: &'a PackedKeys,
    rows: Range<usize>,
    mut spots: impl FnMut(&[&[u8]], &mut [u64]),
    block: &'a mut Vec<u64>,
) -> &'a [u64] {
    let is_all_short = |texts: &BinaryViewArray| texts.data_buffers().is_empty();
    match (&keys.words[..], &keys.texts[..]) {
        ([word], []) => return &word.values()[rows],
        ([], [texts]) if is_all_short(texts) && texts.null_count() == 0 => {
            return &texts.views().inner().typed_data()[2 * rows.start..2 * rows.end];
        }
        _ => {}
    }
    let width = keys.words.len() + 2 * keys.texts.len();
    block.resize(rows.len() * width, 0);
    for (word, values) in keys.words.iter().enumerate() {
        for (key, &value) in block.chunks_exact_mut(width).zip(&values.values()[rows.clone()]) {
            key[word] = value;
        }
    }
    for (texts, at) in keys.texts.iter().zip((keys.words.len()..).step_by(2)) {
        for (key, &view) in block.chunks_exact_mut(width).zip(&texts.views()[rows.clone()]) {
            key[at..at + 2].copy_from_slice(&[view as u64, (view >> 64) as u64]);
        }
        for first in rows.clone().step_by(STEP_ROWS).filter(|_| !is_all_short(texts)) {
            let (long, mut found) =
                (LongTexts::of(texts, first..rows.end.min(first + STEP_ROWS)), [0; STEP_ROWS]);
            spots(long.values(), &mut found);
            for (&row, spot) in long.rows[..long.count].iter().zip(found) {
                block[(first + usize::from(row) - rows.start) * width + at + 1] = spot;
            }
        }
        if let Some(nulls) = if_any(texts.nulls()) {
            for_each_null(nulls, rows.clone(), |row| {
                block[row * width + at..][..2].copy_from_slice(&NULL_TEXT);
            });
        }
    }
    block
}

/// Of up to [`STEP_ROWS`] rows, those whose texts are not all in their views.
struct LongTexts<'a> {
    /// Counted from the first of them all.
    rows: [u8; STEP_ROWS],
    texts: [&'a [u8]; STEP_ROWS],
    count: usize,
}

impl<'a> LongTexts<'a> {
    #[inline(always)]
    fn of(texts: &'a BinaryViewArray, rows: Range<usize>) -> Self {
        let (mut own_rows, mut own_texts, mut count) = ([0; STEP_ROWS], [&[][..]; STEP_ROWS], 0);
        let (buffers, nulls) = (texts.data_buffers(), if_any(texts.nulls()));
        let views = texts.views()[rows.clone()].iter().zip(0..);
        let is_valid = |at: u8| nulls.is_none_or(|it| it.is_valid(rows.start + usize::from(at)));
        let long = views.filter(|&(&view, at)| view as u32 > MAX_INLINE_VIEW_LEN && is_valid(at));
        for ((&view, at), (row, text)) in long.zip(own_rows.iter_mut().zip(&mut own_texts)) {
            let ByteView { length, buffer_index, offset, .. } = view.into();
            *text = &buffers[buffer_index as usize][offset as usize..][..length as usize];
            (*row, count) = (at, count + 1);
        }
        Self { rows: own_rows, texts: own_texts, count }
    }

    fn values(&self) -> &[&'a [u8]] {
        &self.texts[..self.count]
    }
}

/// From each two words of a table's key.
fn texts_of(mut views: Vec<u128>, pages: &[Buffer]) -> Result<BinaryViewArray> {
    let is_valid =
        BooleanBuffer::collect_bool(views.len(), |row| views[row] as u64 != NULL_TEXT[0]);
    let nulls = if_any(Some(&NullBuffer::new(is_valid))).cloned();
    if let Some(nulls) = &nulls {
        for_each_null(nulls, 0..views.len(), |row| views[row] = 0);
    }
    Ok(BinaryViewArray::try_new(views.into(), pages.to_vec(), nulls)?)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Int64Array};
    use arrow::compute::take;
    use arrow::datatypes::Field;
    use arrow::row::{RowConverter, SortField};
    use fastrand::Rng;

    use super::*;
    use crate::Domain;
    use crate::testing::random_texts;

    /// Its values are few, or only differ in their high bits, or are texts.
    fn column(rng: &mut Rng, rows: usize) -> ArrayRef {
        let pool: ArrayRef = match rng.usize(..3) {
            0 => Arc::new(Int64Array::from_iter([None, Some(0), Some(-1)])),
            1 => Arc::new(Int64Array::from_iter_values((0..3000).map(|value| value << 50))),
            _ => Arc::new(random_texts(rng)),
        };
        let rows = (0..rows).map(|_| rng.choice(0..pool.len() as u32));
        take(&pool, &rows.collect::<arrow::array::UInt32Array>(), None).unwrap()
    }

    #[test]
    fn keys_are_numbered_found_and_given_back_as_by_a_plain_map() {
        for seed in 0..40 {
            let (rng, rows) = (&mut Rng::with_seed(seed), 9000);
            let columns = Vec::from_iter((0..rng.usize(1..4)).map(|_| column(rng, rows)));
            let types = || columns.iter().map(|column| column.data_type().clone());
            let fields =
                types().zip(&columns).map(|(kind, of)| Field::new("", kind, of.null_count() > 0));
            let layout =
                KeyLayout::new(Vec::from_iter(fields).iter().map(|f| (f, &Domain::Unknown)));
            let (layout, plain) =
                (layout.unwrap(), RowConverter::new(types().map(SortField::new).collect()));
            let plain = plain.unwrap().convert_columns(&columns).unwrap();

            let (keys, mut grouper) = (layout.pack(&columns).unwrap(), Grouper::new(&layout));
            let (mut numbers, mut groups, mut block) =
                (std::collections::HashMap::new(), vec![], vec![]);
            let added = 7000;
            for rows in [0..100, 100..2100, 2100..added] {
                grouper.assign(&keys, rows, &mut block).unwrap();
                groups.extend_from_slice(&block);
            }
            for (row, group) in plain.iter().zip(&groups) {
                let next = numbers.len() as Group + 1;
                assert_eq!(numbers.entry(row).or_insert(next), group, "seed {seed}");
            }
            let expected = plain.iter().map(|row| numbers.get(&row).copied().unwrap_or(NO_GROUP));
            assert!(grouper.find(&keys).into_iter().eq(expected), "seed {seed}");
            let back = layout.unpack(grouper.into_keys(groups.into_iter()).unwrap()).unwrap();
            assert!(
                back.into_iter().eq(columns.iter().map(|all| all.slice(0, added))),
                "seed {seed}"
            );
        }
    }
}

//! Numbers the distinct keys that one task meets.

use std::ops::Range;

use arrow::array::{AsArray, UInt32Array};
use arrow::compute::take;

use super::table::KeyTable;
use super::{Group, Interner, KeyLayout, NO_GROUP, PackedKeys, blocks};
use crate::Result;

/// The table's key is the packed words, then the interned code of each text, two to a word.
pub(crate) struct Grouper {
    words: usize,
    interners: Vec<Interner>,
    table: KeyTable,
    block: Vec<u64>,
}

impl Grouper {
    pub fn new(layout: &KeyLayout) -> Self {
        Self {
            words: layout.words(),
            interners: (0..layout.texts()).map(|_| Interner::default()).collect(),
            table: KeyTable::new(layout.words() + layout.texts().div_ceil(2)),
            block: Vec::new(),
        }
    }

    /// One more than the highest group number.
    pub fn end(&self) -> usize {
        self.table.end()
    }

    pub fn reserve(&mut self, groups: usize) {
        self.table.reserve(groups);
    }

    /// Says that no key seen so far will come again, which keeps the tables within the cache.
    pub fn forget(&mut self) {
        self.table.forget();
        self.interners.iter_mut().for_each(Interner::forget);
    }

    /// Replaces `groups` with the group of each key in `rows`.
    pub fn assign(
        &mut self,
        keys: &PackedKeys,
        rows: Range<usize>,
        groups: &mut Vec<Group>,
    ) -> Result<()> {
        groups.resize(rows.len(), 0);
        if let ([word], []) = (&keys.words[..], &keys.texts[..]) {
            return self.table.assign(&word.values()[rows], groups);
        }
        let code = |text: usize, row| self.interners[text].code(&keys.texts[text], row);
        interleave(keys, rows, code, &mut self.block);
        self.table.assign(&self.block, groups)
    }

    /// The group of each key, or `NO_GROUP` for one that has not been seen.
    pub fn find(&self, keys: &PackedKeys) -> Vec<Group> {
        let (mut groups, mut block) = (vec![NO_GROUP; keys.len()], Vec::new());
        // No text has the largest code, so a key with an unknown text is unknown too.
        let code = |text: usize, row| {
            self.interners[text].find(&keys.texts[text], row).unwrap_or(u32::MAX)
        };
        for rows in blocks(0..keys.len()) {
            interleave(keys, rows.clone(), code, &mut block);
            self.table.find(&block, &mut groups[rows]);
        }
        groups
    }

    /// The key of each of `groups`.
    pub fn into_keys(self, groups: impl Iterator<Item = Group> + Clone) -> Result<PackedKeys> {
        let Self { words, interners, table, .. } = self;
        let table = &table;
        let column = |word: usize| groups.clone().map(move |group| table.word(group, word));
        let texts = interners.into_iter().enumerate().map(|(text, interner)| {
            let (word, shift) = place_of_text(words, text);
            let codes: Vec<_> = column(word).map(|codes| (codes >> shift) as u32).collect();
            let values = take(&interner.finish(), &UInt32Array::from(codes), None)?;
            Ok(values.as_binary_view().clone())
        });
        Ok(PackedKeys {
            texts: texts.collect::<Result<_>>()?,
            words: (0..words).map(|word| column(word).collect::<Vec<_>>().into()).collect(),
        })
    }
}

/// Fills `block` with the table's key of each row. `code` is given a text's number and a row.
#[inline]
fn interleave(
    keys: &PackedKeys,
    rows: Range<usize>,
    mut code: impl FnMut(usize, usize) -> u32,
    block: &mut Vec<u64>,
) {
    let width = keys.words.len() + keys.texts.len().div_ceil(2);
    block.clear();
    block.resize(rows.len() * width, 0);
    for (word, values) in keys.words.iter().enumerate() {
        for (key, &value) in block.chunks_exact_mut(width).zip(&values.values()[rows.clone()]) {
            key[word] = value;
        }
    }
    for text in 0..keys.texts.len() {
        let (word, shift) = place_of_text(keys.words.len(), text);
        for (key, row) in block.chunks_exact_mut(width).zip(rows.clone()) {
            key[word] |= u64::from(code(text, row)) << shift;
        }
    }
}

fn place_of_text(words: usize, text: usize) -> (usize, usize) {
    (words + text / 2, text % 2 * 32)
}

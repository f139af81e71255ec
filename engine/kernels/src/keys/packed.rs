//! Keys in the form that tasks exchange.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, UInt64Array};

use super::KeyLayout;
use super::hash::{BUCKET_SEED, mix, mix_text};

/// Equally long columns, of which there is at least one.
pub struct PackedKeys {
    pub(crate) words: Vec<UInt64Array>,
    pub(crate) texts: Vec<BinaryViewArray>,
}

impl PackedKeys {
    pub(crate) fn into_columns(self) -> impl Iterator<Item = ArrayRef> {
        let words = self.words.into_iter().map(|words| Arc::new(words) as ArrayRef);
        words.chain(self.texts.into_iter().map(|texts| Arc::new(texts) as ArrayRef))
    }

    /// The keys that `columns` start with, and the rest.
    pub(crate) fn split_from<'a>(
        layout: &KeyLayout,
        columns: &'a [ArrayRef],
    ) -> (Self, &'a [ArrayRef]) {
        let (words, rest) = columns.split_at(layout.words());
        let (texts, rest) = rest.split_at(layout.texts());
        let words = words.iter().map(|words| words.as_primitive().clone()).collect();
        let texts = texts.iter().map(|texts| texts.as_binary_view().clone()).collect();
        (Self { words, texts }, rest)
    }

    pub(crate) fn len(&self) -> usize {
        self.words.first().map_or_else(|| self.texts[0].len(), Array::len)
    }

    /// Equal for equal keys, in every task and run.
    pub fn hashes(&self) -> Vec<u64> {
        let mut hashes = vec![BUCKET_SEED; self.len()];
        for words in &self.words {
            for (hash, &word) in hashes.iter_mut().zip(words.values()) {
                *hash = mix(*hash, word);
            }
        }
        for texts in &self.texts {
            for (row, hash) in hashes.iter_mut().enumerate() {
                if texts.is_valid(row) {
                    *hash = mix_text(*hash, texts, row);
                }
            }
        }
        hashes
    }

    /// For each key, whether it equals the first of `other`.
    pub fn equal_to(&self, other: &Self) -> Vec<bool> {
        let mut are_equal = vec![true; self.len()];
        for (words, other) in self.words.iter().zip(&other.words) {
            let pairs = are_equal.iter_mut().zip(words.values());
            pairs.for_each(|(is_equal, &word)| *is_equal &= word == other.value(0));
        }
        for (texts, other) in self.texts.iter().zip(&other.texts) {
            let wanted = other.iter().next().flatten();
            are_equal
                .iter_mut()
                .zip(texts)
                .for_each(|(is_equal, text)| *is_equal &= text == wanted);
        }
        are_equal
    }
}

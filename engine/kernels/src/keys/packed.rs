//! Keys in the form that tasks exchange.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, UInt32Array, UInt64Array};
use arrow::compute::take;

use super::KeyLayout;
use super::hash::{BUCKET_SEED, mix, mix_text};
use crate::Result;

/// Equally long columns, of which there is at least one.
pub(crate) struct PackedKeys {
    pub words: Vec<UInt64Array>,
    pub texts: Vec<BinaryViewArray>,
}

impl PackedKeys {
    pub fn into_columns(self) -> impl Iterator<Item = ArrayRef> {
        let words = self.words.into_iter().map(|words| Arc::new(words) as ArrayRef);
        words.chain(self.texts.into_iter().map(|texts| Arc::new(texts) as ArrayRef))
    }

    /// The keys that `columns` start with, and the rest.
    pub fn split_from<'a>(layout: &KeyLayout, columns: &'a [ArrayRef]) -> (Self, &'a [ArrayRef]) {
        let (words, rest) = columns.split_at(layout.words());
        let (texts, rest) = rest.split_at(layout.texts());
        let words = words.iter().map(|words| words.as_primitive().clone()).collect();
        let texts = texts.iter().map(|texts| texts.as_binary_view().clone()).collect();
        (Self { words, texts }, rest)
    }

    pub fn len(&self) -> usize {
        self.words.first().map_or_else(|| self.texts[0].len(), Array::len)
    }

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

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let words = self.words.iter().map(|w| Ok(take(w, rows, None)?.as_primitive().clone()));
        let texts = self.texts.iter().map(|t| Ok(take(t, rows, None)?.as_binary_view().clone()));
        Ok(Self { words: words.collect::<Result<_>>()?, texts: texts.collect::<Result<_>>()? })
    }
}

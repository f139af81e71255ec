//! Numbers strings from 0, in the order in which they first come.

use arrow::array::{BinaryViewArray, UInt32Array};

use super::{Group, Grouper, PackedKeys, blocks};
use crate::Result;

/// Before it come `NO_GROUP` and the group of null, which have no code.
const FIRST: Group = 2;

pub(crate) struct Dictionary(Grouper);

fn keys_of(texts: &BinaryViewArray) -> PackedKeys {
    PackedKeys { words: Vec::new(), texts: vec![texts.clone()] }
}

fn codes_of(groups: Vec<Group>) -> UInt32Array {
    groups.into_iter().map(|group| group.checked_sub(FIRST)).collect()
}

impl Dictionary {
    pub fn new() -> Result<Self> {
        let mut dictionary = Self(Grouper::with_columns(0, 1));
        dictionary.add(&BinaryViewArray::new_null(1))?;
        Ok(dictionary)
    }

    /// The code of each value, and null for null.
    pub fn add(&mut self, texts: &BinaryViewArray) -> Result<UInt32Array> {
        let (keys, mut all, mut groups) = (keys_of(texts), Vec::new(), Vec::new());
        for rows in blocks(0..keys.len()) {
            self.0.assign(&keys, rows, &mut groups)?;
            all.extend_from_slice(&groups);
        }
        Ok(codes_of(all))
    }

    /// The same, with null for a value that was never added.
    pub fn find(&self, texts: &BinaryViewArray) -> UInt32Array {
        codes_of(self.0.find(&keys_of(texts)))
    }

    /// The value of each code.
    pub fn finish(self) -> Result<BinaryViewArray> {
        let all = FIRST..self.0.end() as Group;
        Ok(self.0.into_keys(all)?.texts.remove(0))
    }
}

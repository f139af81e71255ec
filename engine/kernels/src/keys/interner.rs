//! Numbers distinct strings.

use arrow::array::{Array, ArrayBuilder, BinaryViewArray, BinaryViewBuilder};
use hashbrown::HashTable;

use super::hash::{Fingerprint, TABLE_SEED};

/// Gives null the code 0, and each new value the next.
pub(crate) struct Interner {
    values: BinaryViewBuilder,
    codes: HashTable<(Fingerprint, u32)>,
}

impl Default for Interner {
    fn default() -> Self {
        let mut values = BinaryViewBuilder::new();
        values.append_null();
        Self { values, codes: HashTable::new() }
    }
}

impl Interner {
    #[inline]
    pub fn code(&mut self, texts: &BinaryViewArray, row: usize) -> u32 {
        if texts.is_null(row) {
            return 0;
        }
        let print = Fingerprint::of(texts, row);
        self.known(print, texts, row).unwrap_or_else(|| self.insert(print, texts.value(row)))
    }

    /// The code of a value, if it has one.
    #[inline]
    pub fn find(&self, texts: &BinaryViewArray, row: usize) -> Option<u32> {
        if texts.is_null(row) {
            Some(0)
        } else {
            self.known(Fingerprint::of(texts, row), texts, row)
        }
    }

    #[inline(always)]
    fn known(&self, print: Fingerprint, texts: &BinaryViewArray, row: usize) -> Option<u32> {
        let found = self.codes.find(print.hash(TABLE_SEED), |&(known, code)| {
            known == print
                && (print.is_exact() || self.values.get_value(code as usize) == texts.value(row))
        });
        found.map(|&(_, code)| code)
    }

    #[inline(never)]
    fn insert(&mut self, print: Fingerprint, value: &[u8]) -> u32 {
        let code = self.values.len() as u32;
        self.values.append_value(value);
        let hash = |(print, _): &(Fingerprint, u32)| print.hash(TABLE_SEED);
        self.codes.insert_unique(print.hash(TABLE_SEED), (print, code), hash);
        code
    }

    /// Treats every value as new from here on. The codes given so far keep their meaning.
    pub fn forget(&mut self) {
        self.codes.clear();
    }

    /// The value of each code.
    pub fn finish(mut self) -> BinaryViewArray {
        self.values.finish()
    }
}

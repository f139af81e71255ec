//! Numbers keys whose columns all come as dictionaries, such as those of a Parquet page.
//!
//! Each combination of codes is packed and hashed once a batch, and then found in an array.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::datatypes::{DataType, UInt32Type};

use super::{Group, Grouper, KeyLayout, NO_GROUP};
use crate::nulls::{for_each_null, if_any};
use crate::{Result, cast, gather};

/// With fewer rows for each combination, too many would be hashed anyway.
const ROWS_PER_COMBINATION: usize = 4;

/// A combination that has been met, and is about to get its group.
const PENDING: Group = Group::MAX;

pub(crate) struct CodedKeys<'a> {
    keys: &'a [ArrayRef],
    /// The codes of each column, and the code for its nulls, which is the last.
    codes: Vec<(UInt32Array, u32)>,
    groups: Vec<Group>,
}

impl<'a> CodedKeys<'a> {
    /// `None` where it would not pay.
    pub fn new(keys: &'a [ArrayRef]) -> Option<Self> {
        let dictionaries = keys.iter().map(|key| key.as_any_dictionary_opt());
        let dictionaries = dictionaries.collect::<Option<Vec<_>>>()?;
        let mut sizes = dictionaries.iter().map(|key| key.values().len() + 1);
        let most = (keys[0].len() / ROWS_PER_COMBINATION).min(u32::MAX as usize);
        let combinations = sizes.try_fold(1, usize::checked_mul).filter(|&all| all <= most)?;
        let codes = dictionaries.iter().map(|key| {
            let codes = cast(key.keys(), &DataType::UInt32).ok()?;
            Some((codes.as_primitive::<UInt32Type>().clone(), key.values().len() as u32))
        });
        Some(Self {
            keys,
            codes: codes.collect::<Option<_>>()?,
            groups: vec![NO_GROUP; combinations],
        })
    }

    /// Does what [`Grouper::assign`] would do with the packed keys.
    pub fn assign(
        &mut self,
        (layout, grouper): (&KeyLayout, &mut Grouper),
        rows: Range<usize>,
        groups: &mut Vec<Group>,
    ) -> Result<()> {
        let combinations = self.combinations(rows.clone());
        groups.clear();
        groups.extend(combinations.iter().map(|&at| self.groups[at as usize]));
        if groups.iter().fold(true, |all, &group| all & (group != NO_GROUP)) {
            return Ok(());
        }

        let mut firsts = Vec::new();
        for (row, &at) in rows.clone().zip(&combinations) {
            if self.groups[at as usize] == NO_GROUP {
                self.groups[at as usize] = PENDING;
                firsts.push(row as u32);
            }
        }
        let firsts = UInt32Array::from(firsts);
        let new = self.keys.iter().map(|key| gather(key, &firsts));
        let new = layout.with_plain_texts(&new.collect::<Result<Vec<_>, _>>()?)?;
        grouper.assign(&layout.pack(&new)?, 0..firsts.len(), groups)?;
        for (&row, &group) in firsts.values().iter().zip(&*groups) {
            self.groups[combinations[row as usize - rows.start] as usize] = group;
        }
        groups.clear();
        groups.extend(combinations.iter().map(|&at| self.groups[at as usize]));
        Ok(())
    }

    fn combinations(&self, rows: Range<usize>) -> Vec<u32> {
        let mut combinations = vec![0; rows.len()];
        for (codes, null) in &self.codes {
            let own = &codes.values()[rows.clone()];
            // Any number may lie under a null.
            for (combination, code) in combinations.iter_mut().zip(own) {
                *combination = *combination * (null + 1) + code.min(null);
            }
            if let Some(nulls) = if_any(codes.nulls()) {
                for_each_null(nulls, rows.clone(), |row| {
                    combinations[row] += null - own[row].min(*null)
                });
            }
        }
        combinations
    }
}

//! Changes where partitions meet. The rows keep their order.

use std::sync::Arc;

use super::check_npartitions;
use super::index::divisions_of;
use crate::logical::{Index, share};
use crate::spill::{bytes_in, pieces_of, runs};
use crate::{DataFrame, Error, Literal, Result, Settings};

impl DataFrame {
    /// So many partitions, by joining neighbours or by splitting each.
    ///
    /// To split a frame with an index it reads the index now, and keeps each key in one
    /// partition, so there may be fewer than were asked for.
    pub fn repartition(&self, npartitions: usize) -> Result<Self> {
        check_npartitions(npartitions)?;
        let own = self.npartitions();
        Ok(self.with(match &self.plan.index {
            _ if npartitions == own => self.plan.clone(),
            _ if npartitions < own => {
                let runs: Vec<_> =
                    (0..npartitions).map(|part| share(own, npartitions, part)).collect();
                self.plan.merge_partitions("repartition", &runs)?
            }
            Some(index) => return self.rebalance(index, npartitions),
            None => {
                let parts = (0..own).map(|at| (at..at + 1, share(npartitions, own, at).len()));
                self.plan.resize_partitions(&parts.collect::<Vec<_>>())
            }
        }))
    }

    fn rebalance(&self, index: &Index, npartitions: usize) -> Result<Self> {
        let divisions = self.plan.find_divisions(index.column, npartitions, &self.settings)?;
        Ok(self.with(self.plan.with_divisions(index, Arc::new(divisions))))
    }

    /// Partitions of at most about so many bytes in memory. It reads the frame now, to measure it.
    pub fn repartition_by_size(&self, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Err(Error::InvalidArgument("a partition needs at least one byte".to_owned()));
        }
        let (columns, all) = (Vec::from_iter(0..self.plan.width()), 0..self.npartitions());
        // The same rows take other room after a rewrite, which must not change the partitions.
        let as_written = Settings::clone(&self.settings).optimize(false);
        let sizes = self.plan.survey(
            ("measure", &as_written),
            (&columns, all.clone()),
            (),
            |(), _, rows| Ok(bytes_in(&pieces_of(&rows)?)),
        )?;
        // An empty partition weighs a byte, so that it never shares a run with one that is split.
        let runs = runs(all, bytes, |partition| sizes[partition].max(1));
        let parts = |run: &std::ops::Range<usize>| {
            sizes[run.clone()].iter().sum::<usize>().div_ceil(bytes).max(1)
        };
        let total = runs.iter().map(parts).sum();
        check_npartitions(total)?;
        Ok(self.with(match &self.plan.index {
            _ if total == runs.len() => self.plan.merge_partitions("repartition", &runs)?,
            Some(index) => return self.rebalance(index, total),
            None => self
                .plan
                .resize_partitions(&Vec::from_iter(runs.iter().map(|r| (r.clone(), parts(r))))),
        }))
    }

    /// Cuts a frame with an index at other divisions, which must reach as far as its own.
    pub fn repartition_by_divisions(
        &self,
        divisions: impl IntoIterator<Item = impl Into<Literal>>,
    ) -> Result<Self> {
        let index = self.need_index("repartition_by_divisions")?;
        let (own, new) = (&index.divisions, divisions_of(&index.divisions, divisions)?);
        let has_keys = *own.smallest() != own.null;
        if has_keys && (new.smallest() > own.smallest() || new.largest() < own.largest()) {
            let (new, own) = (new.range_text(), own.range_text());
            let message =
                format!("the divisions {new} do not cover the index, {own}; use loc first");
            return Err(Error::InvalidArgument(message));
        }
        Ok(self.with(self.plan.with_divisions(index, Arc::new(new))))
    }

    /// A frame of only this partition, counted from 0.
    pub fn get_partition(&self, partition: usize) -> Result<Self> {
        if partition >= self.npartitions() {
            let message = format!("there is no partition {partition}, of {}", self.npartitions());
            return Err(Error::InvalidArgument(message));
        }
        let only = partition..partition + 1;
        Ok(self.with(self.plan.merge_partitions("get_partition", &[only])?))
    }
}

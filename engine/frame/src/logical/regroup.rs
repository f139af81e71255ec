//! Cuts partitions and joins neighbours, with the rows in the same order: `repartition` and `loc`.

use std::ops::{Bound, Range};
use std::sync::Arc;

use shardframe_kernels::SortKey;

use super::divisions::Bounds;
use super::{Divisions, Index, Node, Plan};
use crate::Result;

/// Which rows of its sources a new partition takes.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Cut {
    All,
    Share { part: usize, parts: usize },
    Keys(Bounds),
}

/// The keys that a sorted partition may hold: from the first, and up to the bound.
pub(crate) type Span = (SortKey, Bound<SortKey>);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Regroup {
    #[serde(skip)]
    pub name: &'static str,
    /// For each new partition, the old ones that it reads.
    pub parts: Arc<[(Vec<usize>, Cut)]>,
    /// What cuts by key look at.
    pub index: Option<Index>,
}

impl Plan {
    /// Each new partition is a run of old ones. Runs ascend, and none is empty.
    pub fn merge_partitions(&self, name: &'static str, runs: &[Range<usize>]) -> Result<Self> {
        let index = self.index.as_ref().map(|Index { column, divisions }| {
            let starts = runs.iter().map(|run| divisions.keys[run.start].clone()).collect();
            let largest = runs.last().map(|run| divisions.keys[run.end].clone());
            let divisions = Arc::new(divisions.of_starts(starts, largest)?);
            Ok::<_, crate::Error>(Index { column: *column, divisions })
        });
        let parts = runs.iter().map(|run| (run.clone().collect(), Cut::All)).collect();
        let properties = self.rearranged(runs.len(), index.transpose()?);
        Ok(self.then(Regroup { name, parts, index: None }, properties))
    }

    /// Each run of old partitions becomes so many new ones. Only a run of one is split.
    pub fn resize_partitions(&self, runs: &[(Range<usize>, usize)]) -> Self {
        let parts = runs.iter().flat_map(|(run, parts)| {
            let cut =
                |part| if *parts == 1 { Cut::All } else { Cut::Share { part, parts: *parts } };
            (0..*parts).map(move |part| (run.clone().collect(), cut(part)))
        });
        let parts: Arc<[_]> = parts.collect();
        let properties = self.rearranged(parts.len(), None);
        self.then(Regroup { name: "repartition", parts, index: None }, properties)
    }

    /// Cuts at the divisions of `index`. The rows are sorted by it, and `spans` says which keys
    /// each partition holds, if any.
    pub fn cut_at(&self, index: Index, spans: &[Option<Span>]) -> Self {
        let divisions = &index.divisions;
        let border = |at: usize| divisions.borders().get(at).cloned();
        let bounds = |part: usize| {
            let start =
                part.checked_sub(1).and_then(border).map_or(Bound::Unbounded, Bound::Included);
            Cut::Keys((start, border(part).map_or(Bound::Unbounded, Bound::Excluded)))
        };
        let mut parts: Vec<_> =
            (0..divisions.partitions()).map(|p| (Vec::new(), bounds(p))).collect();
        for (source, span) in spans.iter().enumerate() {
            let Some((first, end)) = span else { continue };
            let first = divisions.partition_of(Bound::Included(first));
            let last = divisions.partition_of(end.as_ref()).max(first);
            parts[first..=last].iter_mut().for_each(|(sources, _)| sources.push(source));
        }
        let properties = self.rearranged(parts.len(), Some(index.clone()));
        self.then(
            Regroup { name: "repartition", parts: parts.into(), index: Some(index) },
            properties,
        )
    }

    /// The same with the spans that its own `index` tells. `divisions` cover all its keys.
    pub fn with_divisions(&self, index: &Index, divisions: Arc<Divisions>) -> Self {
        let own = &index.divisions;
        if own.keys == divisions.keys {
            return self.clone();
        }
        let end = |part| own.borders().get(part).cloned().map_or(Bound::Unbounded, Bound::Excluded);
        let spans = (0..own.partitions()).map(|part| Some((own.keys[part].clone(), end(part))));
        self.cut_at(Index { column: index.column, divisions }, &spans.collect::<Vec<_>>())
    }

    /// The rows whose keys lie within `bounds`, from only the partitions that may have any.
    pub fn loc(&self, index: &Index, (start, end): Bounds) -> Result<Self> {
        let own = &index.divisions;
        let key_of = |bound: &Bound<SortKey>| match bound {
            Bound::Included(key) | Bound::Excluded(key) => Some(key.clone()),
            Bound::Unbounded => None,
        };
        let smallest = key_of(&start).unwrap_or_default().max(own.smallest().clone());
        let largest = key_of(&end).unwrap_or_else(|| own.null.clone()).min(own.largest().clone());
        let end = if end == Bound::Unbounded { Bound::Excluded(own.null.clone()) } else { end };
        let (first, last) =
            (own.partition_of(Bound::Included(&smallest)), own.partition_of(end.as_ref()));

        let cut = Cut::Keys((start, end));
        let (parts, divisions) = if smallest > largest || first > last {
            (vec![(Vec::new(), Cut::All)], own.of_starts(Vec::new(), None)?)
        } else {
            let starts = [smallest].into_iter().chain(own.keys[first + 1..=last].to_vec());
            let parts = (first..=last).map(|source| (vec![source], cut.clone()));
            (parts.collect(), own.of_starts(starts.collect(), Some(largest))?)
        };
        let kept = Index { column: index.column, divisions: Arc::new(divisions) };
        let mut properties = self.rearranged(parts.len(), Some(kept));
        properties.rows = self.rows.div_ceil(self.partitions as u64) * parts.len() as u64;
        let step = Regroup { name: "loc", parts: parts.into(), index: Some(index.clone()) };
        Ok(self.then(step, properties))
    }
}

impl Node for Regroup {
    fn describe(&self) -> String {
        self.name.to_owned()
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().copied().chain(self.index.as_ref().map(|index| index.column)).collect()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        let counts_rows = self.parts.iter().any(|(_, cut)| matches!(cut, Cut::Share { .. }));
        (!counts_rows).then_some(column)
    }
}

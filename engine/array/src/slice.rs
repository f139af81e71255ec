//! Slices an array. Each new block is a part of one old block, and the others are never computed.

use std::sync::Arc;

use ndarray::SliceInfoElem;
use shardframe_graph::Link;

use crate::block::part_of;
use crate::grid::{Grid, borders_of, unravel};
use crate::{Array, Element, Result, invalid};

/// What one chunk along one axis contributes.
#[derive(serde::Serialize, serde::Deserialize)]
struct Cut {
    /// A new axis has none.
    chunk: Option<usize>,
    #[serde(with = "Part")]
    part: SliceInfoElem,
    len: usize,
}

/// Tells serde the shape of ndarray's type.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "SliceInfoElem")]
enum Part {
    Slice { start: isize, end: Option<isize>, step: isize },
    Index(isize),
    NewAxis,
}

impl<T: Element> Array<T> {
    /// A part of it, written with ndarray's `s!`, as in `a.slice(s![2..-1;3, 0, NewAxis])`.
    ///
    /// A negative position counts from the end, and a negative step walks the range backwards.
    pub fn slice(&self, parts: impl AsRef<[SliceInfoElem]>) -> Result<Self> {
        let parts = parts.as_ref();
        let given = parts.iter().filter(|part| !part.is_new_axis()).count();
        if given != self.ndim() {
            return invalid(format!("the slice has {given} axes, and the array {}", self.ndim()));
        }
        let mut axes = self.grid.axes().iter();
        let cuts = parts.iter().map(|&part| match (!part.is_new_axis()).then(|| axes.next()) {
            Some(Some(borders)) => cuts_of(part, borders),
            _ => Ok(vec![Cut { chunk: None, part, len: 1 }]),
        });
        let cuts: Arc<[Vec<Cut>]> = cuts.collect::<Result<_>>()?;
        let kept = cuts.iter().filter(|cuts| !cuts[0].part.is_index());
        let grid =
            Grid::new(kept.map(|cuts| borders_of(cuts.iter().map(|cut| cut.len))).collect())?;

        let (old, shared) = (self.grid.clone(), cuts.clone());
        let link = Link::picked(&self.layer, move |block| {
            [old.block_at(&Vec::from_iter(cuts_at(&shared, block).filter_map(|cut| cut.chunk)))]
        });
        Self::of_blocks("slice", (grid, cuts), [link], |(_, cuts), block, mut inputs| {
            let parts: Vec<_> = cuts_at(cuts, block).map(|cut| cut.part).collect();
            Ok(part_of::<T>(inputs.remove(0), |block| block.slice_move(&parts[..]))?)
        })
    }
}

fn cuts_at(cuts: &[Vec<Cut>], block: usize) -> impl Iterator<Item = &Cut> {
    let position = unravel(block, &cuts.iter().map(Vec::len).collect::<Vec<_>>());
    cuts.iter().zip(position).map(|(cuts, at)| &cuts[at])
}

/// In the order of the result. There is at least one.
fn cuts_of(part: SliceInfoElem, borders: &[usize]) -> Result<Vec<Cut>> {
    let len = borders[borders.len() - 1] as isize;
    let absolute = |at: isize, last: isize| match if at < 0 { at + len } else { at } {
        at if (0..=last).contains(&at) => Ok(at),
        _ => invalid(format!("{at} is outside an axis of length {len}")),
    };
    let chunk_of = |at: isize| borders.partition_point(|&start| start as isize <= at) - 1;
    let (start, end, step) = match part {
        SliceInfoElem::Slice { step: 0, .. } => return invalid("a slice cannot have a step of 0"),
        SliceInfoElem::Slice { start, end, step } => (
            absolute(start, len)?,
            absolute(end.unwrap_or(len), len)?,
            step.clamp(-len - 1, len + 1),
        ),
        SliceInfoElem::Index(at) => {
            let at = absolute(at, len - 1)?;
            let part = SliceInfoElem::Index(at - borders[chunk_of(at)] as isize);
            return Ok(vec![Cut { chunk: Some(chunk_of(at)), part, len: 1 }]);
        }
        SliceInfoElem::NewAxis => unreachable!("a new axis has no borders"),
    };

    let (mut cuts, mut next) = (Vec::new(), if step > 0 { start } else { end - 1 });
    while (start..end).contains(&next) {
        let chunk = chunk_of(next);
        let (first, past) = (borders[chunk] as isize, borders[chunk + 1] as isize);
        let (from, to) =
            if step > 0 { (next, end.min(past)) } else { (start.max(first), next + 1) };
        let len = to.abs_diff(from).div_ceil(step.unsigned_abs());
        let part = SliceInfoElem::Slice { start: from - first, end: Some(to - first), step };
        cuts.push(Cut { chunk: Some(chunk), part, len });
        next = next.saturating_add(step.saturating_mul(len as isize));
    }
    cuts.extend(cuts.is_empty().then(|| Cut { chunk: Some(0), part: (0..0).into(), len: 0 }));
    Ok(cuts)
}

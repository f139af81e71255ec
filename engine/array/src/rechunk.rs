//! Cuts an array anew. Each new block reads the old ones that reach into it.

use std::ops::Range;

use ndarray::{ArrayD, Slice};
use shardframe_graph::Link;

use crate::block::part_of;
use crate::grid::{Grid, unravel};
use crate::{Array, Block, Element, Result, invalid};

impl<T: Element> Array<T> {
    /// The same array in chunks of the shape `chunk`.
    pub fn rechunk(&self, chunk: &[usize]) -> Result<Self> {
        self.with_grid(Grid::regular(&self.shape(), chunk)?)
    }

    /// The same array with chunks of these sizes along each axis.
    pub fn rechunk_to(&self, chunks: &[Vec<usize>]) -> Result<Self> {
        let grid = Grid::of_sizes(chunks)?;
        let (shape, own) = (grid.shape(), self.shape());
        if shape != own {
            return invalid(format!("the chunks add up to {shape:?}, and the shape is {own:?}"));
        }
        self.with_grid(grid)
    }

    pub(crate) fn with_grid(&self, new: Grid) -> Result<Self> {
        if new == self.grid {
            return Ok(self.clone());
        }
        let (old, grid) = (self.grid.clone(), new.clone());
        let link = Link::picked(&self.layer, move |block| overlapping(&old, &grid.ranges(block)));
        Self::of_blocks(
            "rechunk",
            (new, self.grid.clone()),
            [link],
            |(new, old), at, mut inputs| {
                let (ranges, is_one_part) = (new.ranges(at), inputs.len() == 1);
                let mut whole =
                    ArrayD::default(if is_one_part { vec![0] } else { new.block_shape(at) });
                for (source, input) in overlapping(old, &ranges).into_iter().zip(inputs.drain(..)) {
                    let own = old.ranges(source);
                    let cut = |mut block: Block<T>| {
                        block.slice_each_axis_inplace(|of| {
                            within(&own[of.axis.0], &ranges[of.axis.0])
                        });
                        block
                    };
                    if is_one_part {
                        return Ok(part_of(input, cut)?);
                    }
                    let part = cut(input.into_owned()?);
                    let target = |axis: usize| within(&ranges[axis], &own[axis]);
                    whole.slice_each_axis_mut(|of| target(of.axis.0)).assign(&part);
                }
                Ok(whole.into())
            },
        )
    }
}

/// The part of `own` that `other` covers too, counted from its start.
fn within(own: &Range<usize>, other: &Range<usize>) -> Slice {
    Slice::from(own.start.max(other.start) - own.start..own.end.min(other.end) - own.start)
}

/// The blocks that reach into `ranges`.
fn overlapping(grid: &Grid, ranges: &[Range<usize>]) -> Vec<usize> {
    if ranges.iter().any(Range::is_empty) {
        return Vec::new();
    }
    let chunk_of = |borders: &[usize], at: usize| borders.partition_point(|&start| start <= at) - 1;
    let (firsts, counts): (Vec<_>, Vec<_>) = (grid.axes().iter().zip(ranges))
        .map(|(borders, range)| (chunk_of(borders, range.start), chunk_of(borders, range.end - 1)))
        .map(|(first, last)| (first, last + 1 - first))
        .unzip();
    let block = |number: usize| {
        let offsets = unravel(number, &counts).into_iter().zip(&firsts);
        grid.block_at(&offsets.map(|(offset, first)| first + offset).collect::<Vec<_>>())
    };
    (0..counts.iter().product()).map(block).collect()
}

/// Borders for axes of one length, such that each chunk lies within one chunk of each.
pub(crate) fn common_borders<'a>(axes: impl IntoIterator<Item = &'a Vec<usize>>) -> Vec<usize> {
    let axes: Vec<_> = axes.into_iter().collect();
    if axes.iter().all(|borders| *borders == axes[0]) {
        return axes[0].clone();
    }
    let mut borders: Vec<_> = axes.into_iter().flatten().copied().collect();
    borders.sort_unstable();
    borders.dedup();
    borders.resize(borders.len().max(2), 0);
    borders
}

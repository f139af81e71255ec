//! Cuts an array anew. Each new block reads the old ones that reach into it.
//!
//! Where those are many, as from rows to columns, they would all be in memory for each new block. So
//! each is first split into pieces, which can wait on disk or travel alone.

use std::ops::Range;

use ndarray::{ArrayD, Slice};
use shardframe_graph::remote::Parts;
use shardframe_graph::{Link, Value};

use crate::block::part_of;
use crate::grid::{Grid, unravel};
use crate::{Array, Block, Element, Result, invalid, to_value};

/// A task can hold so many whole blocks.
const FEW_BLOCKS: usize = 4;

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
        let is_scattered = most_overlaps(&old, &new) > FEW_BLOCKS && most_overlaps(&new, &old) > 1;
        let link = match is_scattered {
            true => self.pieces_for(&new),
            false => Link::picked(&self.layer, move |block| overlapping(&old, &grid.ranges(block))),
        };
        Self::of_blocks("rechunk", (new, self.grid.clone()), [link], |(new, old), at, inputs| {
            let (ranges, is_one_part) = (new.ranges(at), inputs.len() == 1);
            let mut whole =
                ArrayD::default(if is_one_part { vec![0] } else { new.block_shape(at) });
            for (source, input) in overlapping(old, &ranges).into_iter().zip(inputs) {
                let own = old.ranges(source);
                let part = match input.is::<Parts>() {
                    true => input.get::<Parts>()?.fetch(0)?.into_owned()?,
                    false if is_one_part => part_of(input, |block| cut(block, &own, &ranges))?,
                    false => cut(input.into_owned()?, &own, &ranges),
                };
                if is_one_part {
                    return Ok(part);
                }
                let target = |axis: usize| within(&ranges[axis], &own[axis]);
                whole.slice_each_axis_mut(|of| target(of.axis.0)).assign(&part);
            }
            Ok(whole.into())
        })
    }

    /// Cuts each block into a piece for each new one, and gives the new ones theirs.
    fn pieces_for(&self, new: &Grid) -> Link {
        let old = self.grid.clone();
        let split = self.layer.map_with(
            "rechunk_split",
            (old.clone(), new.clone()),
            |(old, new), at, block| {
                let (block, own) = (block.into_owned::<Block<T>>()?, old.ranges(at));
                let piece = |target| to_value(cut(block.clone(), &own, &new.ranges(target)));
                Ok(Value::new(Parts(overlapping(new, &own).into_iter().map(piece).collect())))
            },
        );
        // Each old block meets its new ones in their order, which is that of its pieces.
        let (mut pieces, mut starts, mut given) = (Vec::new(), vec![0], vec![0; old.blocks()]);
        for block in 0..new.blocks() {
            for source in overlapping(&old, &new.ranges(block)) {
                pieces.push((source, given[source]));
                given[source] += 1;
            }
            starts.push(pieces.len());
        }
        let picked =
            split.pick_parts("piece", pieces.len(), move |at| (pieces[at].0, vec![pieces[at].1]));
        Link::picked(&picked, move |block| starts[block]..starts[block + 1])
    }
}

/// The part of a block at `own` that `other` covers too.
fn cut<T>(mut block: Block<T>, own: &[Range<usize>], other: &[Range<usize>]) -> Block<T> {
    block.slice_each_axis_inplace(|of| within(&own[of.axis.0], &other[of.axis.0]));
    block
}

/// The most blocks of `grid` that reach into one of `other`.
fn most_overlaps(grid: &Grid, other: &Grid) -> usize {
    let of_axis = |(borders, other): (&Vec<usize>, &Vec<usize>)| {
        let chunks = other.windows(2).filter(|ends| ends[0] < ends[1]);
        let counts =
            chunks.map(|ends| chunk_of(borders, ends[1] - 1) + 1 - chunk_of(borders, ends[0]));
        counts.max().unwrap_or(0)
    };
    grid.axes().iter().zip(other.axes()).map(of_axis).product()
}

fn chunk_of(borders: &[usize], at: usize) -> usize {
    borders.partition_point(|&start| start <= at) - 1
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
    let (firsts, counts): (Vec<_>, Vec<_>) = (grid.axes().iter().zip(ranges))
        .map(|(borders, range)| (chunk_of(borders, range.start), chunk_of(borders, range.end - 1)))
        .map(|(first, last)| (first, last + 1 - first))
        .unzip();
    let block = |number: usize| {
        let offsets = unravel(number, &counts).into_iter().zip(&firsts);
        grid.block_at(&offsets.map(|(offset, first)| first + offset).collect::<Vec<_>>())
    };
    let has_elements = |&block: &usize| !grid.ranges(block).iter().any(Range::is_empty);
    (0..counts.iter().product()).map(block).filter(has_elements).collect()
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

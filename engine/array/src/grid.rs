//! How an array is cut into chunks. Blocks are numbered in row-major order of the grid.

use std::ops::Range;
use std::sync::Arc;

use crate::{Result, invalid};

/// NumPy allows as many.
const MAX_AXES: usize = 64;

/// More than this come from a mistaken chunk size.
const MAX_BLOCKS: usize = 10_000_000;

/// The memory that one block, or a computed array, may take. Past it, an allocation would abort.
const MAX_BYTES: usize = 1 << 36;

/// For each axis, where its chunks start and the last one ends. Each axis has at least one.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Grid(Arc<[Vec<usize>]>);

impl Grid {
    pub fn new(borders: Vec<Vec<usize>>) -> Result<Self> {
        if borders.len() > MAX_AXES {
            return invalid(format!("an array has at most {MAX_AXES} axes"));
        }
        let grid = Self(borders.into());
        check_blocks(&grid.counts())?;
        let nonzero: Vec<_> = grid.shape().into_iter().map(|len| len.max(1)).collect();
        if product(&nonzero) > isize::MAX as usize {
            return invalid(format!("the shape {:?} has too many elements", grid.shape()));
        }
        let largest = grid.sizes().into_iter().map(|sizes| sizes.into_iter().max().unwrap_or(0));
        check_fits("a chunk", &largest.collect::<Vec<_>>())?;
        Ok(grid)
    }

    /// Chunks of one size along each axis, but for the last.
    pub fn regular(shape: &[usize], chunk: &[usize]) -> Result<Self> {
        if shape.len() != chunk.len() || chunk.contains(&0) {
            return invalid(format!("the shape {shape:?} cannot be cut into chunks of {chunk:?}"));
        }
        let axes = shape.iter().zip(chunk);
        check_blocks(&Vec::from_iter(axes.clone().map(|(len, size)| len.div_ceil(*size).max(1))))?;
        let borders =
            axes.map(|(&len, &size)| (0..len.max(1)).step_by(size).chain([len]).collect());
        Self::new(borders.collect())
    }

    pub fn of_sizes(sizes: &[Vec<usize>]) -> Result<Self> {
        if sizes.iter().any(Vec::is_empty) {
            return invalid("each axis needs at least one chunk");
        }
        Self::new(sizes.iter().map(|sizes| borders_of(sizes.iter().copied())).collect())
    }

    pub fn axes(&self) -> &[Vec<usize>] {
        &self.0
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.iter().map(|borders| borders[borders.len() - 1]).collect()
    }

    pub fn sizes(&self) -> Vec<Vec<usize>> {
        let sizes =
            |borders: &Vec<usize>| borders.windows(2).map(|ends| ends[1] - ends[0]).collect();
        self.0.iter().map(sizes).collect()
    }

    /// The number of chunks along each axis.
    pub fn counts(&self) -> Vec<usize> {
        self.0.iter().map(|borders| borders.len() - 1).collect()
    }

    pub fn blocks(&self) -> usize {
        product(&self.counts())
    }

    pub fn position(&self, block: usize) -> Vec<usize> {
        unravel(block, &self.counts())
    }

    pub fn block_at(&self, position: &[usize]) -> usize {
        ravel(position, &self.counts())
    }

    /// The part of each axis that a block covers.
    pub fn ranges(&self, block: usize) -> Vec<Range<usize>> {
        let axes = self.0.iter().zip(self.position(block));
        axes.map(|(borders, at)| borders[at]..borders[at + 1]).collect()
    }

    pub fn block_shape(&self, block: usize) -> Vec<usize> {
        self.ranges(block).iter().map(Range::len).collect()
    }
}

pub(crate) fn borders_of(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut borders = vec![0_usize];
    sizes
        .into_iter()
        .for_each(|size| borders.push(borders[borders.len() - 1].saturating_add(size)));
    borders
}

pub(crate) fn unravel(mut index: usize, counts: &[usize]) -> Vec<usize> {
    let mut position = vec![0; counts.len()];
    for (at, count) in position.iter_mut().zip(counts).rev() {
        (*at, index) = (index % count, index / count);
    }
    position
}

pub(crate) fn ravel(position: &[usize], counts: &[usize]) -> usize {
    position.iter().zip(counts).fold(0, |index, (at, count)| index * count + at)
}

fn product(factors: &[usize]) -> usize {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor))
}

pub(crate) fn check_blocks(counts: &[usize]) -> Result<()> {
    if product(counts) > MAX_BLOCKS {
        return invalid(format!("{counts:?} chunks are more than {MAX_BLOCKS}; make them larger"));
    }
    Ok(())
}

pub(crate) fn check_fits(what: &str, shape: &[usize]) -> Result<()> {
    if product(shape) > MAX_BYTES / size_of::<f64>() {
        return invalid(format!("{what} of shape {shape:?} is too large to hold in memory"));
    }
    Ok(())
}

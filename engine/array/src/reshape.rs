//! Moves axes, and joins arrays. No element is copied.

use shardframe_graph::{Layer, Link};

use crate::grid::{Grid, borders_of};
use crate::rechunk::common_borders;
use crate::{Array, Block, Element, Result, invalid};

impl<T: Element> Array<T> {
    /// The array with its axes in reverse order.
    pub fn transpose(&self) -> Result<Self> {
        self.permute_axes(&Vec::from_iter((0..self.ndim()).rev()))
    }

    /// The array whose axis `i` is this one's axis `axes[i]`.
    pub fn permute_axes(&self, axes: &[usize]) -> Result<Self> {
        let mut sorted = axes.to_vec();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..self.ndim()) {
            return invalid(format!("{axes:?} is not an order of {} axes", self.ndim()));
        }
        let grid = Grid::new(axes.iter().map(|&axis| self.grid.axes()[axis].clone()).collect())?;
        let (old, new, order) = (self.grid.clone(), grid.clone(), axes.to_vec());
        let link = Link::picked(&self.layer, move |block| {
            let mut position = vec![0; order.len()];
            order.iter().zip(new.position(block)).for_each(|(&axis, at)| position[axis] = at);
            [old.block_at(&position)]
        });
        Self::of_blocks("transpose", (grid, axes.to_vec()), [link], |(_, axes), _, mut inputs| {
            Ok(inputs.remove(0).into_owned::<Block<T>>()?.permuted_axes(&axes[..]))
        })
    }

    /// Joins arrays end to end along `axis`. Their other axes must have the same lengths.
    pub fn concatenate<'a>(
        axis: usize,
        arrays: impl IntoIterator<Item = &'a Self>,
    ) -> Result<Self> {
        let arrays: Vec<_> = arrays.into_iter().collect();
        let Some(first) = arrays.first() else { return invalid("there are no arrays to join") };
        first.check_axis(axis)?;
        for (ours, theirs) in arrays.iter().map(|array| (first.shape(), array.shape())) {
            let differs = |other: usize| other != axis && ours[other] != theirs[other];
            if ours.len() != theirs.len() || (0..ours.len()).any(differs) {
                return invalid(format!("cannot join {ours:?} and {theirs:?} along axis {axis}"));
            }
        }

        let common = |other| common_borders(arrays.iter().map(|array| &array.grid.axes()[other]));
        let mut borders: Vec<_> = (0..first.ndim()).map(common).collect();
        // Each chunk along the axis, as an array and a chunk of that.
        let (mut aligned, mut chunks, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        for array in arrays {
            borders[axis] = array.grid.axes()[axis].clone();
            chunks.extend((0..borders[axis].len() - 1).map(|chunk| (aligned.len(), chunk)));
            sizes.append(&mut array.chunks()[axis]);
            aligned.push(array.with_grid(Grid::new(borders.clone())?)?);
        }
        borders[axis] = borders_of(sizes);
        let grid = Grid::new(borders)?;
        let keys = (0..grid.blocks()).map(|block| {
            let mut position = grid.position(block);
            let (array, chunk) = chunks[position[axis]];
            position[axis] = chunk;
            aligned[array].layer.key(aligned[array].grid.block_at(&position))
        });
        Ok(Self::new(Layer::of_keys("concatenate", keys), grid))
    }
}

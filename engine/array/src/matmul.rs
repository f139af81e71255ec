//! The matrix product. ndarray multiplies blocks with the matrixmultiply crate.

use ndarray::{Ix2, NewAxis, s};
use shardframe_graph::remote::{Portable, portable};
use shardframe_graph::{Layer, Link};

use crate::grid::{Grid, check_blocks, unravel};
use crate::rechunk::common_borders;
use crate::reduce::merge_along;
use crate::{Array, Block, Float, Result, invalid, to_value};

impl<T: Float> Array<T> {
    /// The product of two matrices, of a matrix and a vector, or of two vectors.
    pub fn dot(&self, other: &Self) -> Result<Self> {
        match (&self.shape()[..], &other.shape()[..]) {
            ([_, a], [b, _]) if a == b => self.matrix_product(other),
            ([_, a], [b]) if a == b => self.dot(&other.slice(s![.., NewAxis])?)?.slice(s![.., 0]),
            ([a], [b, _]) if a == b => self.slice(s![NewAxis, ..])?.dot(other)?.slice(s![0, ..]),
            ([a], [b]) if a == b => self.slice(s![NewAxis, ..])?.dot(other)?.slice(s![0]),
            (left, right) => invalid(format!("cannot multiply the shapes {left:?} and {right:?}")),
        }
    }

    fn matrix_product(&self, other: &Self) -> Result<Self> {
        let (rows, columns) = (&self.grid.axes()[0], &other.grid.axes()[1]);
        let inner = common_borders([&self.grid.axes()[1], &other.grid.axes()[0]]);
        let counts = [rows, columns, &inner].map(|borders| borders.len() - 1);
        check_blocks(&counts)?;
        let grid = Grid::new(vec![rows.clone(), columns.clone()])?;
        let left = self.with_grid(Grid::new(vec![rows.clone(), inner.clone()])?)?;
        let right = other.with_grid(Grid::new(vec![inner, columns.clone()])?)?;

        let link = |side: &Self, axes: [usize; 2]| {
            let grid = side.grid.clone();
            Link::picked(&side.layer, move |task| {
                let position = unravel(task, &counts);
                [grid.block_at(&axes.map(|axis| position[axis]))]
            })
        };
        let multiply = portable("dot", (), |(), _, inputs| {
            let (left, right) = (inputs[0].get::<Block<T>>()?, inputs[1].get::<Block<T>>()?);
            let left = left.view().into_dimensionality::<Ix2>()?;
            let product = left.dot(&right.view().into_dimensionality::<Ix2>()?);
            Ok(to_value(product.into_dyn().into()))
        });
        let links = [link(&left, [0, 2]), link(&right, [2, 1])];
        let products = Layer::new(multiply, counts.iter().product(), links)?;
        let add = Portable::new((), |_| |a: T, b| a + b);
        let sums = merge_along("dot_sum", products, &mut counts.to_vec(), 2, add)?;
        Ok(Self::new(sums, grid))
    }
}

//! Works element by element, or block by block. Two arrays broadcast as NumPy's do.

use std::ops;

use ndarray::{ArrayD, ArrayViewD, Zip};
use shardframe_graph::remote::Portable;
use shardframe_graph::{Link, TaskError};

use crate::array::checked;
use crate::grid::Grid;
use crate::rechunk::common_borders;
use crate::{Array, Block, Element, Result, invalid, to_value};

const OVERFLOW: &str = "an integer overflowed, or was divided by zero";

impl<T: Element> Array<T> {
    /// Applies `function` to each element. It also serves to cast.
    pub fn map<U: Element>(&self, function: impl Fn(T) -> U + Send + Sync + 'static) -> Array<U> {
        self.map_portable(Portable::user(function))
    }

    #[doc(hidden)]
    pub fn map_portable<U: Element>(
        &self,
        function: Portable<impl Fn(T) -> U + Send + Sync + 'static>,
    ) -> Array<U> {
        self.map_checked("map", function.map(|function| move |value| Some(function(value))))
    }

    fn map_checked<U: Element>(
        &self,
        name: &str,
        function: Portable<impl Fn(T) -> Option<U> + Send + Sync + 'static>,
    ) -> Array<U> {
        let layer = self.layer.map_with(name, function, |function, _, block| {
            let mut is_valid = true;
            let mapped =
                block.get::<Block<T>>()?.mapv(|value| noted(function(value), &mut is_valid));
            is_valid.then(|| to_value(mapped.into())).ok_or(OVERFLOW.into())
        });
        Array::new(layer, self.grid.clone())
    }

    /// Applies `function` to each block. It must keep the block's shape.
    pub fn map_blocks<U: Element>(
        &self,
        function: impl Fn(ArrayViewD<T>) -> Result<ArrayD<U>, TaskError> + Send + Sync + 'static,
    ) -> Result<Array<U>> {
        self.map_blocks_to(&self.chunks(), function)
    }

    /// The same for a function that changes shapes. `chunks` declares the sizes of its results
    /// along each axis, and must make as many blocks as there are.
    pub fn map_blocks_to<U: Element>(
        &self,
        chunks: &[Vec<usize>],
        function: impl Fn(ArrayViewD<T>) -> Result<ArrayD<U>, TaskError> + Send + Sync + 'static,
    ) -> Result<Array<U>> {
        self.map_blocks_portable(chunks, Portable::user(function))
    }

    #[doc(hidden)]
    pub fn map_blocks_portable<U: Element, F>(
        &self,
        chunks: &[Vec<usize>],
        function: Portable<F>,
    ) -> Result<Array<U>>
    where
        F: Fn(ArrayViewD<T>) -> Result<ArrayD<U>, TaskError> + Send + Sync + 'static,
    {
        let (shared, links) = ((Grid::of_sizes(chunks)?, function), [Link::aligned(&self.layer)]);
        Array::of_blocks("map_blocks", shared, links, |(grid, function), at, own| {
            checked(function(own[0].get::<Block<T>>()?.view())?.into(), grid, at)
        })
    }

    /// Applies `function` to each pair of elements, after broadcasting.
    pub fn zip_with<U: Element, V: Element>(
        &self,
        other: &Array<U>,
        function: impl Fn(T, U) -> V + Send + Sync + 'static,
    ) -> Result<Array<V>> {
        let checked = Portable::user(function).map(|of| move |left, right| Some(of(left, right)));
        self.zip_checked("zip_with", other, checked)
    }

    fn zip_checked<U: Element, V: Element>(
        &self,
        name: &str,
        other: &Array<U>,
        function: Portable<impl Fn(T, U) -> Option<V> + Send + Sync + 'static>,
    ) -> Result<Array<V>> {
        let grid = broadcast(&self.grid, &other.grid)?;
        let links = [self.link_within(&grid)?, other.link_within(&grid)?];
        Array::of_blocks(name, (grid, function), links, |(grid, function), at, inputs| {
            let (left, right) = (inputs[0].get::<Block<T>>()?, inputs[1].get::<Block<U>>()?);
            let (shape, mut is_valid) = (grid.block_shape(at), true);
            let pair = left.broadcast(&shape[..]).zip(right.broadcast(&shape[..]));
            let (left, right) = pair.ok_or("the blocks do not broadcast")?;
            let each = |&left: &T, &right: &U| noted(function(left, right), &mut is_valid);
            let block = Zip::from(&left).and(&right).map_collect(each);
            is_valid.then(|| block.into()).ok_or(OVERFLOW.into())
        })
    }

    /// Gives each block of `result` the block of this array that is broadcast over it.
    fn link_within(&self, result: &Grid) -> Result<Link> {
        let skipped = result.axes().len() - self.ndim();
        let axes = self.shape().into_iter().zip(&result.axes()[skipped..]);
        let borders = axes.map(|(len, theirs)| if len == 1 { vec![0, 1] } else { theirs.clone() });
        let own = self.with_grid(Grid::new(borders.collect())?)?;
        let (counts, result) = (own.grid.counts(), result.clone());
        Ok(Link::picked(&own.layer, move |block| {
            let position = result.position(block).into_iter().skip(skipped).zip(&counts);
            [position.fold(0, |index, (at, count)| index * count + at.min(count - 1))]
        }))
    }
}

/// Keeps the loop free of early exits, so that it can be vectorised.
#[inline]
fn noted<T: Default>(result: Option<T>, is_valid: &mut bool) -> T {
    *is_valid &= result.is_some();
    result.unwrap_or_default()
}

fn broadcast(left: &Grid, right: &Grid) -> Result<Grid> {
    let (axes, single) = (left.axes().len().max(right.axes().len()), vec![0, 1]);
    let mut borders = Vec::new();
    for from_end in (0..axes).rev() {
        let [ours, theirs] =
            [left, right].map(|grid| grid.axes().iter().nth_back(from_end).unwrap_or(&single));
        borders.push(match [ours, theirs].map(|borders| borders[borders.len() - 1]) {
            [1, 1] => single.clone(),
            [_, 1] => ours.clone(),
            [1, _] => theirs.clone(),
            [a, b] if a == b => common_borders([ours, theirs]),
            _ => {
                let (left, right) = (left.shape(), right.shape());
                return invalid(format!("the shapes {left:?} and {right:?} do not broadcast"));
            }
        });
    }
    Grid::new(borders)
}

macro_rules! operators {
    ($($trait:ident $method:ident $checked:ident),*) => {$(
        operators!(of Array<T>, $trait $method $checked);
        operators!(of &Array<T>, $trait $method $checked);
        operators!(numbers f32 f64 i32 i64: $trait $method $checked);
    )*};
    (of $left:ty, $trait:ident $method:ident $checked:ident) => {
        impl<T: Element> ops::$trait<&Array<T>> for $left {
            type Output = Result<Array<T>>;

            fn $method(self, right: &Array<T>) -> Self::Output {
                self.zip_checked(stringify!($method), right, Portable::new((), |_| T::$checked))
            }
        }

        impl<T: Element> ops::$trait<Array<T>> for $left {
            type Output = Result<Array<T>>;

            fn $method(self, right: Array<T>) -> Self::Output {
                self.$method(&right)
            }
        }

        impl<T: Element> ops::$trait<T> for $left {
            type Output = Array<T>;

            fn $method(self, right: T) -> Array<T> {
                let function = Portable::new(right, |right| {
                    let right = *right;
                    move |left: T| left.$checked(right)
                });
                self.map_checked(stringify!($method), function)
            }
        }
    };
    (numbers $($number:ty)*: $trait:ident $method:ident $checked:ident) => {$(
        impl ops::$trait<&Array<$number>> for $number {
            type Output = Array<$number>;

            fn $method(self, right: &Array<$number>) -> Self::Output {
                use crate::element::sealed::Arithmetic;
                let function = Portable::new(self, |left| {
                    let left = *left;
                    move |right| left.$checked(right)
                });
                right.map_checked(stringify!($method), function)
            }
        }

        impl ops::$trait<Array<$number>> for $number {
            type Output = Array<$number>;

            fn $method(self, right: Array<$number>) -> Self::Output {
                ops::$trait::$method(self, &right)
            }
        }
    )*};
}

operators!(Add add plus, Sub sub minus, Mul mul times, Div div over);

impl<T: Element> ops::Neg for &Array<T> {
    type Output = Array<T>;

    fn neg(self) -> Array<T> {
        self.map_checked("neg", Portable::new((), |_| T::negated))
    }
}

impl<T: Element> ops::Neg for Array<T> {
    type Output = Self;

    fn neg(self) -> Self {
        -&self
    }
}

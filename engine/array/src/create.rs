//! Makes arrays. An element depends on its position alone, so the chunks never change a value.

use std::f64::consts::TAU;
use std::ops::Range;

use fastrand::Rng;
use ndarray::{ArrayD, Axis, Dimension, Slice};
use shardframe_graph::Layer;
use shardframe_graph::remote::{Portable, at_home};

use crate::grid::{Grid, ravel, unravel};
use crate::{Array, Block, Element, Float, Result, invalid, to_value};

impl<T: Element> Array<T> {
    /// Cuts an array in memory into chunks of the shape `chunk`, without copying it.
    pub fn from_ndarray<D: Dimension>(
        array: ndarray::Array<T, D>,
        chunk: &[usize],
    ) -> Result<Self> {
        let (grid, whole) = (Grid::regular(array.shape(), chunk)?, array.into_dyn().into_shared());
        let blocks = at_home("from_ndarray", {
            let grid = grid.clone();
            move |at| {
                let (mut block, ranges) = (whole.clone(), grid.ranges(at));
                block.slice_each_axis_inplace(|of| Slice::from(ranges[of.axis.0].clone()));
                Ok(to_value(block))
            }
        });
        Ok(Self::new(Layer::new(blocks, grid.blocks(), [])?, grid))
    }

    /// An array whose element at each position `element` gives.
    pub fn from_fn(
        shape: &[usize],
        chunk: &[usize],
        element: impl Fn(&[usize]) -> T + Send + Sync + 'static,
    ) -> Result<Self> {
        let fill = Portable::user(element).map(|element| {
            move |position: &mut [usize], row: &mut [T]| {
                for target in row {
                    *target = element(position);
                    position.last_mut().into_iter().for_each(|last| *last += 1);
                }
            }
        });
        Self::of_rows("from_fn", shape, chunk, fill)
    }

    /// An array with `value` everywhere.
    pub fn full(shape: &[usize], chunk: &[usize], value: T) -> Result<Self> {
        let grid = Grid::regular(shape, chunk)?;
        Self::of_blocks("full", (grid, value), [], |(grid, value), at, _| {
            Ok(Block::from_elem(grid.block_shape(at), *value))
        })
    }

    /// An array of zeros.
    pub fn zeros(shape: &[usize], chunk: &[usize]) -> Result<Self> {
        Self::full(shape, chunk, T::default())
    }

    /// An array of ones.
    pub fn ones(shape: &[usize], chunk: &[usize]) -> Result<Self> {
        Self::full(shape, chunk, T::ONE)
    }

    /// `fill` is given each run of elements along the last axis, and the position of the first.
    fn of_rows(
        name: &str,
        shape: &[usize],
        chunk: &[usize],
        fill: Portable<impl Fn(&mut [usize], &mut [T]) + Send + Sync + 'static>,
    ) -> Result<Self> {
        let grid = Grid::regular(shape, chunk)?;
        Self::of_blocks(name, (grid, fill), [], |(grid, fill), at, _| {
            let (ranges, mut block) = (grid.ranges(at), ArrayD::default(grid.block_shape(at)));
            let shape = block.shape().to_vec();
            let width = shape.len().checked_sub(1).map_or(1, |last| block.len_of(Axis(last)));
            let elements = block.as_slice_mut().expect("its layout is standard");
            for (row, elements) in elements.chunks_mut(width.max(1)).enumerate() {
                let mut position = unravel(row * width, &shape);
                position.iter_mut().zip(&ranges).for_each(|(at, range)| *at += range.start);
                fill(&mut position, elements);
            }
            Ok(block.into())
        })
    }

    /// An array whose elements `element` makes from their numbers in row-major order.
    fn of_numbers(
        name: &str,
        shape: &[usize],
        chunk: &[usize],
        element: Portable<impl Fn(u64) -> T + Send + Sync + 'static>,
    ) -> Result<Self> {
        let fill = Portable::new((shape.to_vec(), element), |shared| {
            move |position: &mut [usize], row: &mut [T]| {
                let (whole, element) = &*shared;
                let numbers = ravel(position, whole) as u64..;
                row.iter_mut().zip(numbers).for_each(|(target, number)| *target = element(number));
            }
        });
        Self::of_rows(name, shape, chunk, fill)
    }
}

impl Array<i64> {
    /// The integers of a range.
    pub fn arange(range: Range<i64>, chunk: usize) -> Result<Self> {
        let len = range.end.max(range.start).abs_diff(range.start) as usize;
        let element = Portable::new(range.start, |start| move |at| start.wrapping_add_unsigned(at));
        Self::of_numbers("arange", &[len], &[chunk], element)
    }

    /// Seeded random integers, uniform in `range`.
    pub fn random_integers(
        shape: &[usize],
        chunk: &[usize],
        range: Range<i64>,
        seed: u64,
    ) -> Result<Self> {
        if range.is_empty() {
            return invalid(format!("there are no integers in {range:?}"));
        }
        let element =
            Portable::new((seed, range), |with| move |at| stream(with.0, at).i64(with.1.clone()));
        Self::of_numbers("random", shape, chunk, element)
    }
}

impl<T: Float> Array<T> {
    /// `len` evenly spaced numbers from `start` to `end`, both included.
    pub fn linspace(start: f64, end: f64, len: usize, chunk: usize) -> Result<Self> {
        let steps = len.saturating_sub(1).max(1) as f64;
        let element = Portable::new((start, end, steps), |with| {
            let (start, end, steps) = *with;
            move |at| {
                let share = at as f64 / steps;
                T::from_f64(start * (1.0 - share) + end * share)
            }
        });
        Self::of_numbers("linspace", &[len], &[chunk], element)
    }

    /// Seeded random numbers, uniform from 0 to 1.
    pub fn random(shape: &[usize], chunk: &[usize], seed: u64) -> Result<Self> {
        let element = Portable::new(seed, |seed| move |at| T::from_f64(stream(*seed, at).f64()));
        Self::of_numbers("random", shape, chunk, element)
    }

    /// Seeded random numbers, normal with a mean of 0 and a deviation of 1.
    pub fn random_normal(shape: &[usize], chunk: &[usize], seed: u64) -> Result<Self> {
        let element = Portable::new(seed, |seed| {
            move |at| T::from_f64(standard_normal(&mut stream(*seed, at)))
        });
        Self::of_numbers("random_normal", shape, chunk, element)
    }
}

/// The generator with this number among those of a seed.
#[inline]
pub fn stream(seed: u64, number: u64) -> Rng {
    // The generator's state is a counter, so neighbouring states must be scattered first.
    let scattered = |state: u64| Rng::with_seed(state).u64(..);
    Rng::with_seed(scattered(scattered(seed) ^ number.wrapping_mul(0x9E37_79B9_7F4A_7C15)))
}

/// By the Box-Muller transform.
#[inline]
pub fn standard_normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

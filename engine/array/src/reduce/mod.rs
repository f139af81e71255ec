//! Reductions along axes: each block to a state, states merged in a tree, and then finished.

mod kinds;

use bytemuck::Pod;
use kinds::{Max, Mean, Min, Sum, Variance};
use ndarray::{ArrayD, ArrayView1, Axis};
use shardframe_graph::remote::{Portable, Wire, portable};
use shardframe_graph::{Data, Layer, Link};

use crate::grid::{Grid, ravel, unravel};
use crate::{Array, Block, Element, Result, invalid, to_value};

/// How many states one task merges. Each can be as large as a block, so they are few.
const FAN_IN: usize = 4;

trait Reduction<T: Element>: Copy + Wire {
    type State: Pod + Data;
    type Output: Element;
    /// Whether no values have a result.
    const ALLOWS_EMPTY: bool = true;

    fn empty() -> Self::State;
    fn add(state: Self::State, value: T) -> Self::State;
    fn merge(left: Self::State, right: Self::State) -> Self::State;
    /// `None` is an overflow.
    fn finish(self, state: Self::State, count: usize) -> Option<Self::Output>;

    fn of_lane(lane: ArrayView1<T>) -> Self::State {
        lane.fold(Self::empty(), |state, &value| Self::add(state, value))
    }
}

macro_rules! reductions {
    ($($what:literal: $all:ident, $along:ident -> $output:ty = $reduction:expr;)*) => {$(
        #[doc = concat!("The ", $what, " of all elements, as an array without axes.")]
        pub fn $all(&self) -> Result<Array<$output>> {
            self.$along(&Vec::from_iter(0..self.ndim()))
        }

        #[doc = concat!("The ", $what, " along `axes`, which the result lacks.")]
        pub fn $along(&self, axes: &[usize]) -> Result<Array<$output>> {
            self.reduce(stringify!($all), axes, $reduction)
        }
    )*};
}

impl<T: Element> Array<T> {
    reductions! {
        "sum": sum, sum_axes -> T::Sum = Sum;
        "mean": mean, mean_axes -> f64 = Mean;
        "minimum": min, min_axes -> T = Min;
        "maximum": max, max_axes -> T = Max;
        "population variance": var, var_axes -> f64 = Variance { is_root: false };
        "population deviation": std, std_axes -> f64 = Variance { is_root: true };
    }

    fn reduce<R: Reduction<T>>(
        &self,
        name: &str,
        axes: &[usize],
        how: R,
    ) -> Result<Array<R::Output>> {
        axes.iter().try_for_each(|&axis| self.check_axis(axis))?;
        let (mut sorted, shape) = (axes.to_vec(), self.shape());
        sorted.sort_unstable_by(|a, b| b.cmp(a));
        if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            return invalid(format!("{axes:?} has an axis twice"));
        }
        let count: usize = axes.iter().map(|&axis| shape[axis]).product();
        if count == 0 && !R::ALLOWS_EMPTY {
            return invalid(format!("there is no {name} along an empty axis of {shape:?}"));
        }

        let mut layer = self.layer.map_with(name, sorted.clone(), |descending, _, block| {
            Ok(to_value(states_of::<T, R>(block.get()?, descending).into_shared()))
        });
        let (mut counts, mut borders) = (self.grid.counts(), self.grid.axes().to_vec());
        for &axis in &sorted {
            let merge = Portable::new((), |_| R::merge);
            layer = merge_along(&format!("{name}_merge"), layer, &mut counts, axis, merge)?;
            borders.remove(axis);
        }
        let finished =
            layer.map_with(&format!("{name}_finish"), (how, count), |&(how, count), _, states| {
                let (states, mut is_valid) = (states.get::<Block<R::State>>()?, true);
                let results = states.mapv(|state| {
                    how.finish(state, count).unwrap_or_else(|| {
                        is_valid = false;
                        R::Output::default()
                    })
                });
                is_valid.then(|| to_value(results.into())).ok_or("the sum overflows 64 bits".into())
            });
        Ok(Array::new(finished, Grid::new(borders)?))
    }
}

/// `axes` descend, so removing one does not renumber the rest.
fn states_of<T: Element, R: Reduction<T>>(block: &Block<T>, axes: &[usize]) -> ArrayD<R::State> {
    let Some((&first, rest)) = axes.split_first() else {
        return block.mapv(|value| R::add(R::empty(), value));
    };
    // Either way, the inner loop goes along memory.
    let states = match block.strides()[first].abs() {
        1 => block.map_axis(Axis(first), R::of_lane),
        _ => block.fold_axis(Axis(first), R::empty(), |&state, &value| R::add(state, value)),
    };
    rest.iter().fold(states, |states, &axis| {
        states.fold_axis(Axis(axis), R::empty(), |&left, &right| R::merge(left, right))
    })
}

/// Merges the blocks of a grid along one axis, in a tree, until `counts` has one there.
pub(crate) fn merge_along<S: Pod + Data>(
    name: &str,
    mut layer: Layer,
    counts: &mut [usize],
    axis: usize,
    merge: Portable<impl Fn(S, S) -> S + Copy + Send + Sync + 'static>,
) -> Result<Layer> {
    while counts[axis] > 1 {
        let old = counts.to_vec();
        counts[axis] = counts[axis].div_ceil(FAN_IN);
        let new = counts.to_vec();
        let link = Link::picked(&layer, move |task| {
            let mut position = unravel(task, &new);
            let run = position[axis] * FAN_IN..old[axis].min((position[axis] + 1) * FAN_IN);
            Vec::from_iter(run.map(|chunk| {
                position[axis] = chunk;
                ravel(&position, &old)
            }))
        });
        let operation = portable(name, merge.clone(), |merge, _, mut inputs| {
            let mut merged = inputs.remove(0).into_owned::<Block<S>>()?;
            for input in inputs {
                merged.zip_mut_with(input.get::<Block<S>>()?, |ours, &next| {
                    *ours = merge(*ours, next)
                });
            }
            Ok(to_value(merged))
        });
        layer = Layer::new(operation, counts.iter().product(), [link])?;
    }
    Ok(layer)
}

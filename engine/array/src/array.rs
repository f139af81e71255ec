use std::fmt;
use std::marker::PhantomData;

use ndarray::{ArrayD, Slice};
use shardframe_graph::remote::{Code, Wire, portable};
use shardframe_graph::{Collection, Delayed, Key, Layer, Link, TaskError, Value, compute, persist};

use crate::grid::{Grid, check_fits};
use crate::{Block, Element, Result, invalid, to_value};

/// A lazy n-dimensional array, cut into chunks along each axis. Cloning is cheap.
///
/// It knows its shape and chunks without computing, and a shape that does not fit is an error at
/// once. So an operator between two arrays gives a `Result`, as in `(&a + &b)?`.
#[must_use]
pub struct Array<T> {
    /// Its values are the blocks.
    pub(crate) layer: Layer,
    pub(crate) grid: Grid,
    of: PhantomData<fn() -> T>,
}

type MakeBlock<A, T> = fn(&(Grid, A), usize, Vec<Value>) -> Result<Block<T>, TaskError>;

impl<T: Element> Array<T> {
    pub(crate) fn new(layer: Layer, grid: Grid) -> Self {
        Self { layer, grid, of: PhantomData }
    }

    /// An array whose block of each number `make` gives, from the inputs that `links` give it.
    ///
    /// `make` captures nothing, so that it can run on a cluster. It is given the grid and `arguments`.
    pub(crate) fn of_blocks<A: Wire>(
        name: &str,
        (grid, arguments): (Grid, A),
        links: impl IntoIterator<Item = Link>,
        make: MakeBlock<A, T>,
    ) -> Result<Self> {
        let shared = (Code(make), (grid.clone(), arguments));
        let operation = portable(name, shared, |(make, with), block, inputs| {
            make.0(with, block, inputs).map(to_value)
        });
        Ok(Self::new(Layer::new(operation, grid.blocks(), links)?, grid))
    }

    /// An array over a layer of [`Block`]s, in row-major order. `chunks` has their sizes along
    /// each axis, which each is checked against.
    pub fn from_layer(layer: Layer, chunks: &[Vec<usize>]) -> Result<Self> {
        let grid = Grid::of_sizes(chunks)?;
        let (wanted, given) = (grid.blocks(), layer.len());
        if wanted != given {
            return invalid(format!("the chunks make {wanted} blocks, and there are {given}"));
        }
        Self::of_blocks(
            "array",
            (grid, ()),
            [Link::aligned(&layer)],
            |(grid, ()), at, mut inputs| checked(inputs.remove(0).into_owned()?, grid, at),
        )
    }

    /// Like [`from_layer`](Self::from_layer), from delayed blocks.
    pub fn from_delayed(blocks: &[Delayed<Block<T>>], chunks: &[Vec<usize>]) -> Result<Self> {
        let keys = blocks.iter().map(|block| block.key().clone());
        Self::from_layer(Layer::of_keys("block", keys), chunks)
    }

    /// Each block as a delayed value, in row-major order.
    pub fn to_delayed(&self) -> Vec<Delayed<Block<T>>> {
        self.layer.keys().map(Delayed::from_key).collect()
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.grid.shape()
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.grid.axes().len()
    }

    /// For each axis, the sizes of its chunks.
    pub fn chunks(&self) -> Vec<Vec<usize>> {
        self.grid.sizes()
    }

    /// Runs its graph, and joins the blocks.
    pub fn compute(&self) -> Result<ArrayD<T>> {
        check_fits("a result", &self.shape())?;
        compute(self)
    }

    /// Runs its graph now, and returns an array that starts from its blocks in memory.
    pub fn persist(&self) -> Result<Self> {
        persist(self)
    }

    /// The only element, as after [`sum`](Self::sum).
    pub fn item(&self) -> Result<Delayed<T>> {
        if self.shape().iter().any(|&len| len != 1) {
            return invalid(format!("an array of shape {:?} is not one element", self.shape()));
        }
        let whole =
            self.rechunk(&vec![1; self.ndim()])?.layer.map_with("item", (), |(), _, block| {
                Ok(*block.get::<Block<T>>()?.first().ok_or("the block is empty")?)
            });
        Ok(Delayed::from_key(whole.key(0)))
    }

    pub(crate) fn check_axis(&self, axis: usize) -> Result<()> {
        if axis >= self.ndim() {
            return invalid(format!("an array of shape {:?} has no axis {axis}", self.shape()));
        }
        Ok(())
    }
}

/// A block that a user's code made, if it has the shape that its place asks for.
pub(crate) fn checked<T>(block: Block<T>, grid: &Grid, at: usize) -> Result<Block<T>, TaskError> {
    let (shape, wanted) = (block.shape(), grid.block_shape(at));
    if shape != wanted {
        return Err(format!("the block has the shape {shape:?}, and its chunk {wanted:?}").into());
    }
    Ok(block)
}

impl<T: Element> Collection for Array<T> {
    type Output = ArrayD<T>;

    fn graph(&self) -> Layer {
        self.layer.clone()
    }

    fn finish(&self, results: Vec<Value>) -> Result<ArrayD<T>> {
        check_fits("a result", &self.shape())?;
        let mut whole = ArrayD::default(self.shape());
        for (at, block) in results.into_iter().enumerate() {
            let ranges = self.grid.ranges(at);
            let mut part = whole.slice_each_axis_mut(|of| Slice::from(ranges[of.axis.0].clone()));
            part.assign(block.get::<Block<T>>()?);
        }
        Ok(whole)
    }

    fn with_results(&self, results: Vec<Value>) -> Result<Self> {
        Ok(Self::new(Layer::of_values("persisted", results), self.grid.clone()))
    }

    fn keys_to_hold(&self) -> Option<Vec<Key>> {
        Some(self.layer.keys().collect())
    }
}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self { layer: self.layer.clone(), grid: self.grid.clone(), of: PhantomData }
    }
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, grid) = (std::any::type_name::<T>(), &self.grid);
        write!(f, "Array<{element}>(shape={:?}, blocks={:?})", grid.shape(), grid.counts())
    }
}

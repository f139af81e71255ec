//! One chunk of an array, as a task's value.

use std::io::{self, Read, Write};
use std::marker::PhantomData;

use bytemuck::Pod;
use ndarray::{ArcArray, IxDyn};
use shardframe_graph::{Codec, Result, Value};

use crate::Element;

/// One chunk of an [`Array`](crate::Array). Its clones, slices and transposes share its memory.
pub type Block<T> = ArcArray<T, IxDyn>;

/// A value that can be spilled, or sent to another machine.
pub fn to_value<T: Pod + Send + Sync>(block: Block<T>) -> Value {
    Value::with_codec::<Blocks<T>>(block)
}

/// Applies `cut` to a block. A small part is copied, since a view would keep the whole alive.
pub(crate) fn part_of<T: Element>(
    block: Value,
    cut: impl FnOnce(Block<T>) -> Block<T>,
) -> Result<Block<T>> {
    let block = block.into_owned::<Block<T>>()?;
    let (whole, part) = (block.len(), cut(block));
    Ok(if part.len() * 2 < whole { part.to_owned().into() } else { part })
}

/// The number of axes, the length of each, and then the elements in row-major order.
pub struct Blocks<T>(PhantomData<T>);

impl<T: Pod + Send + Sync> Codec for Blocks<T> {
    type Item = Block<T>;

    fn bytes(block: &Block<T>) -> usize {
        block.len() * size_of::<T>()
    }

    fn encode(block: &Block<T>, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(bytemuck::cast_slice(&[&[block.ndim()], block.shape()].concat()))?;
        let ordered = block.as_standard_layout();
        to.write_all(bytemuck::cast_slice(ordered.as_slice().expect("its layout is standard")))
    }

    fn decode(from: &mut dyn Read) -> io::Result<Block<T>> {
        let axes = read::<usize>(from, 1)?[0];
        let shape = read::<usize>(from, axes)?;
        let elements = read(from, shape.iter().product())?;
        Block::from_shape_vec(shape, elements).map_err(io::Error::other)
    }
}

fn read<T: Pod>(from: &mut dyn Read, count: usize) -> io::Result<Vec<T>> {
    let mut values = vec![T::zeroed(); count];
    from.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}

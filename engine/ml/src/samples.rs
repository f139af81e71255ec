//! Features with their targets, in chunks of whole rows.

use std::io::{self, Read, Write};

use shardframe_array::ndarray::{ArrayView1, ArrayView2, Axis};
use shardframe_array::{Array, Block, Blocks, Element, stream, to_value};
use shardframe_graph::remote::own_function;
use shardframe_graph::{Client, Codec, Collection, Delayed, Function, Future, TaskError, persist};

use crate::{Result, require};

/// A matrix of features and a vector of targets, with the same rows in the same chunks.
#[derive(Clone, Debug)]
pub struct Samples<T> {
    x: Array<f64>,
    y: Array<T>,
}

/// The features and targets of some rows.
#[derive(Clone)]
pub(crate) struct Chunk<T>(Block<f64>, Block<T>);

impl<T: Element> Samples<T> {
    /// `x` has a row for each element of `y`. Both are cut where the rows of `x` are.
    pub fn new(x: &Array<f64>, y: &Array<T>) -> Result<Self> {
        let (features, targets) = (x.shape(), y.shape());
        require(matches!((&features[..], &targets[..]), ([a, _], [b]) if a == b), || {
            format!("features of shape {features:?} do not go with targets of shape {targets:?}")
        })?;
        let rows = x.chunks().swap_remove(0);
        Ok(Self { x: x.rechunk_to(&[rows.clone(), vec![features[1]]])?, y: y.rechunk_to(&[rows])? })
    }

    /// The features.
    pub fn x(&self) -> &Array<f64> {
        &self.x
    }

    /// The targets.
    pub fn y(&self) -> &Array<T> {
        &self.y
    }

    /// Computes both now, and returns samples that start from memory.
    pub fn persist(&self) -> Result<Self> {
        persist((&self.x, &self.y)).map(|(x, y)| Self { x, y })
    }

    /// Those that have rows.
    pub(crate) fn chunks(&self) -> Result<Vec<Delayed<Chunk<T>>>> {
        let pair = Chunk::pair();
        Ok(self.blocks()?.into_iter().map(|blocks| pair.call(blocks)).collect())
    }

    /// The same, computed by `client` and kept there.
    pub(crate) fn chunks_on(
        sides: [&Self; 2],
        client: &Client,
    ) -> Result<[Vec<Future<Chunk<T>>>; 2]> {
        let [first, second] = [sides[0].blocks()?, sides[1].blocks()?];
        let mut chunks = client.map(Chunk::pair(), [&first[..], &second].concat());
        let rest = chunks.split_off(first.len());
        Ok([chunks, rest])
    }

    fn blocks(&self) -> Result<Vec<LazyBlocks<T>>> {
        let blocks = self.x.to_delayed().into_iter().zip(self.y.to_delayed());
        let filled = blocks.zip(self.y.chunks().swap_remove(0)).filter(|(_, rows)| *rows > 0);
        let blocks: Vec<_> = filled.map(|(blocks, _)| blocks).collect();
        require(!blocks.is_empty(), || "there are no samples".to_owned())?;
        Ok(blocks)
    }
}

type LazyBlocks<T> = (Delayed<Block<f64>>, Delayed<Block<T>>);

impl<T: Element> Codec for Chunk<T> {
    type Item = Self;

    fn bytes(chunk: &Self) -> usize {
        Blocks::bytes(&chunk.0) + Blocks::bytes(&chunk.1)
    }

    fn encode(chunk: &Self, to: &mut dyn Write) -> io::Result<()> {
        Blocks::encode(&chunk.0, to).and_then(|()| Blocks::encode(&chunk.1, to))
    }

    fn decode(from: &mut dyn Read) -> io::Result<Self> {
        Ok(Self(Blocks::decode(from)?, Blocks::decode(from)?))
    }
}

impl<T: Element> Chunk<T> {
    fn pair() -> Function<(Block<f64>, Block<T>), Self> {
        own_function((), |_| Self).with_codec::<Self>().named("chunk")
    }

    pub fn views(&self) -> Result<(ArrayView2<'_, f64>, ArrayView1<'_, T>), TaskError> {
        Ok((self.0.view().into_dimensionality()?, self.1.view().into_dimensionality()?))
    }
}

/// The samples for training and those for testing, which are about `test_share` of them.
///
/// The rows of each chunk are shuffled and split, and none moves to another chunk. So the split
/// depends on the chunks as well as on the seed.
pub fn train_test_split<T: Element>(
    samples: &Samples<T>,
    test_share: f64,
    seed: u64,
) -> Result<(Samples<T>, Samples<T>)> {
    require(test_share > 0.0 && test_share < 1.0, || {
        format!("the share for testing must lie between 0 and 1, not {test_share}")
    })?;
    // Rounding the running total keeps the share right, however small the chunks are.
    let held_out = |rows: usize| (rows as f64 * test_share).round() as usize;
    let (mut train, mut test, mut before) = (Vec::new(), Vec::new(), 0);
    for rows in samples.y.chunks().swap_remove(0) {
        let own = held_out(before + rows) - held_out(before);
        train.push(own..rows);
        test.push(0..own);
        before += rows;
    }
    let side = |parts: Vec<_>| {
        Ok(Samples {
            x: shuffled(&samples.x, &parts, seed)?,
            y: shuffled(&samples.y, &parts, seed)?,
        })
    };
    Ok((side(train)?, side(test)?))
}

/// Of each chunk, the rows at these places of its shuffled order.
fn shuffled<T: Element>(
    array: &Array<T>,
    parts: &[std::ops::Range<usize>],
    seed: u64,
) -> Result<Array<T>> {
    let (mut chunks, parts) = (array.chunks(), parts.to_vec());
    chunks[0] = parts.iter().map(ExactSizeIterator::len).collect();
    let layer = array.graph().map_with("split", (parts, seed), |(parts, seed), chunk, block| {
        let block: &Block<T> = block.get()?;
        let mut order = Vec::from_iter(0..block.len_of(Axis(0)));
        stream(*seed, chunk as u64).shuffle(&mut order);
        Ok(to_value(block.select(Axis(0), &order[parts[chunk].clone()]).into()))
    });
    Array::from_layer(layer, &chunks)
}

use std::io::{self, Read, Write};
use std::sync::OnceLock;
use std::time::SystemTime;

use arrow::array::RecordBatch;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shardframe_array::Blocks;
use shardframe_graph::Codec;
use shardframe_graph::remote::{Cbor, register, register_codec};
use shardframe_kernels::{as_ipc, bytes_of};
use shardframe_ml::SgdClassifier;

use crate::worker;

static INSTALLED_AT: OnceLock<SystemTime> = OnceLock::new();

/// The functions and the types of value that a program uses on a cluster.
///
/// Numbers, `bool`, `char` and `String`, a `Vec` or an `Option` of each, `()`, record batches,
/// array blocks and the engine's models are known from the start.
#[derive(Default)]
#[must_use = "nothing is registered until `install` is called"]
pub struct Registry(Vec<Box<dyn FnOnce()>>);

impl Registry {
    /// One without any function or type of yours.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `fn`, for use wherever the engine takes a function.
    pub fn function<F: Copy + Send + Sync + 'static>(mut self, function: F) -> Self {
        self.0.push(Box::new(move || register(function)));
        self
    }

    /// Adds a type that tasks take or give, and a `Vec` of it. serde encodes them.
    pub fn value<T: Serialize + DeserializeOwned + Send + Sync + 'static>(self) -> Self {
        self.codec::<Cbor<T>>().codec::<Cbor<Vec<T>>>()
    }

    /// Adds a type with a codec of your own.
    pub fn codec<C: Codec>(mut self) -> Self {
        self.0.push(Box::new(register_codec::<C>));
        self
    }

    /// Call this first in `main`. A worker starts your executable too, and there this runs tasks and
    /// never returns.
    pub fn install(self) {
        built_in().0.into_iter().chain(self.0).for_each(|add| add());
        INSTALLED_AT.get_or_init(SystemTime::now);
        if std::env::args_os().skip(1).eq([worker::ARGUMENT]) {
            worker::serve();
        }
    }
}

pub(crate) fn installed_at() -> Option<SystemTime> {
    INSTALLED_AT.get().copied()
}

fn built_in() -> Registry {
    macro_rules! with_options {
        ($($type:ty),*) => { Registry::new()$(.value::<$type>().codec::<Cbor<Option<$type>>>())* };
    }
    with_options!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, bool, char, String)
        .value::<()>()
        .codec::<Batches>()
        .codec::<Blocks<f32>>()
        .codec::<Blocks<f64>>()
        .codec::<Blocks<i32>>()
        .codec::<Blocks<i64>>()
        .codec::<Cbor<SgdClassifier>>()
        // A model's score on a chunk, and its rows.
        .codec::<Cbor<(f64, usize)>>()
}

struct Batches;

impl Codec for Batches {
    type Item = RecordBatch;

    fn bytes(batch: &RecordBatch) -> usize {
        bytes_of(batch.columns())
    }

    fn encode(batch: &RecordBatch, to: &mut dyn Write) -> io::Result<()> {
        as_ipc::write(batch, to).map_err(io::Error::other)
    }

    fn decode(from: &mut dyn Read) -> io::Result<RecordBatch> {
        as_ipc::read(from).map_err(io::Error::other)
    }
}

//! Measures and encodes the items of a bag, so that they can wait on disk.

use std::any::Any;
use std::io::{self, Read, Write};
use std::marker::PhantomData;

use shardframe_graph::remote::{Cbor, Code, Wire};
use shardframe_graph::{Codec, Data, Value};

use crate::Bag;

/// The sizes of so many items stand for all.
const SAMPLED_ITEMS: usize = 8;

/// Lists of items, end to end, and the length of each.
pub(crate) type Lists<T> = (Vec<T>, Vec<usize>);

/// Makes a value that can be spilled.
pub(crate) type Spill<T> = Code<fn(Lists<T>) -> Value>;

struct Items<T>(PhantomData<T>);

/// Serde can lose part of a value without a word, and the answer would then depend on what was spilled.
fn check_comes_back<T: Wire + PartialEq>(item: &T, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    Cbor::encode(item, buffer)?;
    let back: T = Cbor::decode(&mut &buffer[..])?;
    #[expect(clippy::eq_op, reason = "an item with a NaN equals nothing")]
    if back == *item || item != item {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "an item of the type {} changes when serde encodes it, as `Some(None)` and skipped fields \
         do; change the type, or leave `spillable` out",
        std::any::type_name::<T>()
    )))
}

impl<T: Wire + PartialEq> Codec for Items<T> {
    type Item = Lists<T>;

    /// What an item points to is taken to be as large as its encoding.
    fn bytes((items, lengths): &Lists<T>) -> usize {
        let (sample, mut encoded) =
            (items.iter().step_by(items.len() / SAMPLED_ITEMS + 1), Vec::new());
        let sampled = sample.filter(|item| Cbor::encode(*item, &mut encoded).is_ok()).count();
        size_of_val(&items[..])
            + size_of_val(&lengths[..])
            + items.len() * encoded.len() / sampled.max(1)
    }

    fn encode(lists: &Lists<T>, to: &mut dyn Write) -> io::Result<()> {
        let mut buffer = Vec::new();
        lists.0.iter().try_for_each(|item| check_comes_back(item, &mut buffer))?;
        Cbor::encode(lists, to)
    }

    fn decode(from: &mut dyn Read) -> io::Result<Lists<T>> {
        Cbor::decode(from)
    }
}

fn spill<T: Wire + PartialEq>() -> Spill<T> {
    Code(Value::with_codec::<Items<T>>)
}

/// For the types that need no [`Bag::spillable`].
pub(crate) fn built_in<T: Data>() -> Option<Spill<T>> {
    macro_rules! first_of {
        ($($type:ty),*) => {
            None$(.or_else(|| (&spill::<$type>() as &dyn Any).downcast_ref().cloned()))*
        };
    }
    first_of!(String, i32, i64, u32, u64, usize, f32, f64)
}

impl<T: Data + Wire + PartialEq> Bag<T> {
    /// The same items, which [`group_by`](Self::group_by) may now spill to disk, as serde encodes them.
    ///
    /// An item that would not come back equal is an error when it is spilled.
    /// Bags of `String` or of numbers of 32 and 64 bits need no such call.
    pub fn spillable(&self) -> Self {
        self.clone().spilled_by(Some(spill()))
    }
}

//! Groups items by a stable shuffle.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use shardframe_graph::remote::{Parts, Portable, portable};
use shardframe_graph::{Data, Layer, Link, Value};

use crate::Bag;
use crate::fold::fold_keyed;
use crate::items::{Lists, Spill};

/// Each partition makes a list for each of these, so they stay few.
const MAX_SHUFFLED_PARTITIONS: usize = 64;

type Groups<K, T> = Vec<(K, Vec<T>)>;

impl<T: Data> Bag<T> {
    /// Each key with all of its items, which keep their order.
    ///
    /// The order of the groups depends on the partitioning. All items are in memory at once, unless
    /// they are [spillable](Self::spillable). `key` may be called twice for an item.
    pub fn group_by<K: Data + Eq + Hash>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Bag<(K, Vec<T>)> {
        let (key, inputs) = (Portable::user(key), self.npartitions());
        let partitions = inputs.min(MAX_SHUFFLED_PARTITIONS);
        let key = key.map(std::sync::Arc::new);
        let shared = (key.clone(), partitions, self.spill);
        let shuffled =
            self.layer.map_with("shuffle", shared, |(key, partitions, spill), _, items| {
                let items =
                    items.into_owned::<Vec<T>>()?.into_iter().map(|item| (key(&item), [item]));
                let mut buckets = vec![Vec::new(); *partitions];
                for group in fold_keyed(items, extended) {
                    let bucket = FixedState::default().hash_one(&group.0) % *partitions as u64;
                    buckets[bucket as usize].push(group);
                }
                Ok(Value::new(Parts(
                    buckets.into_iter().map(|it| piece_of(it, spill.as_ref())).collect(),
                )))
            });
        let pieces = shuffled
            .pick_parts("piece", inputs * partitions, move |at| (at % inputs, vec![at / inputs]));
        let group = portable("group_by", key, |key, _, pieces| {
            let mut groups = Vec::new();
            for piece in pieces {
                groups.append(&mut groups_of(piece.get::<Parts>()?.fetch(0)?, &***key)?);
            }
            Ok(fold_keyed(groups.into_iter(), extended))
        });
        let link = Link::picked(&pieces, move |bucket| bucket * inputs..(bucket + 1) * inputs);
        Bag::from_layer(Layer::new(group, partitions, [link]).expect("picks fit any layer"))
    }
}

/// Keys need no codec, since they can be found again from their first items.
fn piece_of<K: Data, T: Data>(groups: Groups<K, T>, spill: Option<&Spill<T>>) -> Value {
    let Some(spill) = spill else { return Value::new(groups) };
    let lengths = Vec::from_iter(groups.iter().map(|(_, items)| items.len()));
    let mut items = Vec::with_capacity(lengths.iter().sum());
    groups.into_iter().for_each(|(_, own)| items.extend(own));
    spill.0((items, lengths))
}

fn groups_of<K: Data, T: Data>(
    piece: Value,
    key: impl Fn(&T) -> K,
) -> shardframe_graph::Result<Groups<K, T>> {
    if !piece.is::<Lists<T>>() {
        return piece.into_owned();
    }
    let (items, lengths) = piece.into_owned::<Lists<T>>()?;
    let mut items = items.into_iter();
    let lists = lengths.into_iter().map(|len| Vec::from_iter(items.by_ref().take(len)));
    Ok(lists.map(|list| (key(&list[0]), list)).collect())
}

fn extended<T>(group: Option<Vec<T>>, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut group = group.unwrap_or_default();
    group.extend(items);
    group
}

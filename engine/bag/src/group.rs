//! Groups items by a stable shuffle.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use shardframe_graph::remote::{Parts, Portable, portable};
use shardframe_graph::{Data, Layer, Link, Value};

use crate::Bag;
use crate::fold::fold_keyed;

/// Each partition makes a list for each of these, so they stay few.
const MAX_SHUFFLED_PARTITIONS: usize = 64;

impl<T: Data> Bag<T> {
    /// Each key with all of its items, which keep their order.
    ///
    /// The order of the groups depends on the partitioning. All items are in memory at once.
    pub fn group_by<K: Data + Eq + Hash>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Bag<(K, Vec<T>)> {
        let partitions = self.npartitions().min(MAX_SHUFFLED_PARTITIONS);
        let shared = (Portable::user(key), partitions);
        let shuffled = self.layer.map_with("shuffle", shared, |(key, partitions), _, items| {
            let items = items.into_owned::<Vec<T>>()?.into_iter().map(|item| (key(&item), [item]));
            let mut buckets = vec![Vec::new(); *partitions];
            for group in fold_keyed(items, extended) {
                let bucket = FixedState::default().hash_one(&group.0) % *partitions as u64;
                buckets[bucket as usize].push(group);
            }
            Ok(Value::new(Parts(buckets.into_iter().map(Value::new).collect())))
        });
        let inputs = self.npartitions();
        let pieces = shuffled
            .pick_parts("piece", inputs * partitions, move |at| (at % inputs, vec![at / inputs]));
        let group = portable("group_by", (), |(), _, pieces| {
            let mut groups = Vec::new();
            for piece in &pieces {
                groups.extend_from_slice(piece.get::<Parts>()?.0[0].get::<Vec<(K, Vec<T>)>>()?);
            }
            Ok(fold_keyed(groups.into_iter(), extended))
        });
        let link = Link::picked(&pieces, move |bucket| bucket * inputs..(bucket + 1) * inputs);
        Bag::from_layer(Layer::new(group, partitions, [link]).expect("picks fit any layer"))
    }
}

fn extended<T>(group: Option<Vec<T>>, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut group = group.unwrap_or_default();
    group.extend(items);
    group
}

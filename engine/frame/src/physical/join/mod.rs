//! A hash join, for each way in which its sides are brought together.

mod broadcast;
mod joiner;
mod overflow;

use std::sync::Arc;

use serde_json::json;
use shardframe_graph::{Layer, Link, Value};

use self::joiner::Joiner;
use super::exchange::route;
use super::{Input, Lowering, Operator, Selection, Target};
use crate::Result;
use crate::logical::{Join, LEFT, Partitioning, RIGHT};
use crate::spill::{Sink, pieces_of, pieces_of_all, read_all, rows_in};

pub(super) use broadcast::table_bytes;

/// On a cluster, each task is handed a broadcast side and builds its own table of it.
const SENT_BYTES: u64 = 32 << 20;

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct HashJoin {
    join: Arc<Join>,
    mode: Mode,
}

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
enum Mode {
    /// Each partition joins the same one of the other side.
    Aligned,
    /// All tasks probe one table, if that fits so many bytes.
    Broadcast(usize),
    /// Each task builds that table for itself.
    Copies,
    Shuffle,
}

impl HashJoin {
    pub fn new(join: &Arc<Join>, target: &Target) -> Self {
        let mode = match join.partitioning {
            Partitioning::Divisions => Mode::Aligned,
            Partitioning::Probe { .. } if !target.is_on_cluster => {
                Mode::Broadcast(target.table_bytes)
            }
            Partitioning::Probe { is_forced } if is_forced || join.build_bytes <= SENT_BYTES => {
                Mode::Copies
            }
            _ => Mode::Shuffle,
        };
        Self { join: join.clone(), mode }
    }
}

impl Operator for HashJoin {
    fn name(&self) -> Option<String> {
        let (how, built) = (self.join.how, ["left", "right"][self.join.build]);
        Some(match self.mode {
            Mode::Aligned => format!("hash_join {how:?} along divisions"),
            Mode::Broadcast(_) | Mode::Copies => {
                format!("hash_join {how:?} by broadcast of the {built}")
            }
            Mode::Shuffle => format!("hash_join {how:?} by shuffle, building the {built}"),
        })
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let held = [LEFT, RIGHT].map(|side| inputs[side].held.clone());
        let joiner = Arc::new(Joiner { join: self.join.clone(), held, output });
        let (build, probe) = (&inputs[self.join.build], &inputs[1 - self.join.build]);
        to.leaves_in_place = matches!(self.mode, Mode::Broadcast(_) | Mode::Copies);
        match self.mode {
            Mode::Aligned => join_pairs(to, joiner, Link::aligned(&build.layer), probe),
            Mode::Broadcast(room) => broadcast::lower(to, joiner, (build, probe), room),
            Mode::Copies => by_copies(to, joiner, (build, probe)),
            Mode::Shuffle => by_shuffle(to, joiner, (build, probe)),
        }
    }
}

type Sides<'a> = (&'a Input, &'a Input);

fn named(name: &'static str, joiner: &Joiner) -> (&'static str, Option<serde_json::Value>) {
    let Join { how, keys, build, .. } = &*joiner.join;
    let columns = joiner.output.names();
    (name, Some(json!({ "how": how, "keys": keys, "build": build, "columns": columns })))
}

/// Each task joins its partition of the probing side with the rows that `build` gives it.
fn join_pairs(to: &mut Lowering, joiner: Arc<Joiner>, build: Link, probe: &Input) -> Result<Layer> {
    let links = vec![build, Link::aligned(&probe.layer)];
    to.layer(named("join", &joiner), probe.partitions, links, move |store, _, inputs| {
        let mut sink = Sink::new(store, &joiner.output);
        joiner.join(store, &[pieces_of(&inputs[0])?, pieces_of(&inputs[1])?], &mut sink)?;
        sink.finish()
    })
}

fn by_shuffle(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let partitions = joiner.join.partitions;
    let each = to.buckets_per_reader((1, build.bytes()), partitions);
    let (mut links, mut readers) = (Vec::new(), Vec::new());
    for (input, side) in [(build, joiner.join.build), (probe, 1 - joiner.join.build)] {
        let (joiner, arguments) = (joiner.clone(), json!({ "keys": joiner.join.keys[side] }));
        let by_key = route(move |_| Ok(joiner.partitioner(side, each * partitions)));
        let (link, reader) = to.exchange(arguments, (input, partitions), None, by_key)?;
        links.push(link);
        readers.push(reader);
    }
    to.layer(named("join", &joiner), partitions, links, move |store, at, inputs| {
        let (build, rest) = readers[0].open(&inputs)?;
        let (probe, _) = readers[1].open(rest)?;
        let [build, probe] = [&build, &probe].map(|side| side.pieces(at * each..(at + 1) * each));
        let buckets = Vec::from_iter(build.into_iter().zip(probe).map(<[_; 2]>::from));
        let runs = store.runs(&buckets, |[build, probe]| rows_in(build) + rows_in(probe));
        store.partition(&joiner.output, runs, |buckets, sink| {
            buckets.iter().try_for_each(|sides| joiner.join(store, sides, sink))
        })
    })
}

fn by_copies(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let (name, held) =
        (("join_build", Some(json!({ "broadcast_bytes": build.bytes() }))), build.held.clone());
    let gathered = to.layer(name, 1, vec![Link::all(&build.layer)], move |_, _, inputs| {
        Ok(Value::new(read_all(&held.schema, &pieces_of_all(&inputs)?)?))
    })?;
    join_pairs(to, joiner, Link::all(&gathered), probe)
}

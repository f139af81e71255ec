//! A hash join, for each way in which its sides are brought together.

mod run;

use std::sync::Arc;

use arrow::array::ArrayRef;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{JoinTable, batch_of, concat};

use self::run::Joiner;
use super::{Input, Lowering, Operator, Selection, Target};
use crate::Result;
use crate::logical::{Join, LEFT, Partitioning, RIGHT};
use crate::spill::{Piece, Sink, Store, pieces_of, read_all};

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
    /// All tasks probe one table.
    Broadcast,
    /// Each task builds that table for itself.
    Copies,
    Shuffle,
}

impl HashJoin {
    pub fn new(join: &Arc<Join>, target: &Target) -> Self {
        let room = if target.is_on_cluster { SENT_BYTES } else { target.work_bytes as u64 };
        let mode = match join.partitioning {
            Partitioning::Divisions => Mode::Aligned,
            Partitioning::Probe { is_forced } if is_forced || join.build_bytes <= room => {
                if target.is_on_cluster { Mode::Copies } else { Mode::Broadcast }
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
            Mode::Broadcast | Mode::Copies => {
                format!("hash_join {how:?} by broadcast of the {built}")
            }
            Mode::Shuffle => format!("hash_join {how:?} by shuffle, building the {built}"),
        })
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let held = [LEFT, RIGHT].map(|side| inputs[side].held.clone());
        let joiner = Arc::new(Joiner { join: self.join.clone(), held, output });
        to.leaves_in_place = matches!(self.mode, Mode::Broadcast | Mode::Copies);
        let lower = match self.mode {
            Mode::Aligned => along_divisions,
            Mode::Broadcast => by_broadcast,
            Mode::Copies => by_copies,
            Mode::Shuffle => by_shuffle,
        };
        lower(to, joiner, (&inputs[self.join.build], &inputs[1 - self.join.build]))
    }
}

type Sides<'a> = (&'a Input, &'a Input);

fn named(name: &'static str, joiner: &Joiner) -> (&'static str, Option<serde_json::Value>) {
    let Join { how, keys, build, .. } = &*joiner.join;
    let columns = joiner.output.names();
    (name, Some(json!({ "how": how, "keys": keys, "build": build, "columns": columns })))
}

fn along_divisions(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let links = vec![Link::aligned(&to.hold(build)?.layer), Link::aligned(&to.hold(probe)?.layer)];
    join_pairs(to, joiner, probe.partitions, links)
}

/// Each task has two inputs: rows of the built side, and of the probing one.
fn join_pairs(
    to: &mut Lowering,
    joiner: Arc<Joiner>,
    tasks: usize,
    links: Vec<Link>,
) -> Result<Layer> {
    to.layer(named("join", &joiner), tasks, links, move |store, _, inputs| {
        let mut sink = Sink::new(store, &joiner.output);
        joiner.join(store, &pieces_of(&inputs[0])?, &pieces_of(&inputs[1])?, &mut sink)?;
        sink.finish()
    })
}

fn by_shuffle(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let partitions = joiner.join.partitions;
    let each = to.buckets_per_reader(build.bytes(), partitions);
    let (mut links, mut readers) = (Vec::new(), Vec::new());
    for (input, side) in [(build, joiner.join.build), (probe, 1 - joiner.join.build)] {
        let (joiner, arguments) = (joiner.clone(), json!({ "keys": joiner.join.keys[side] }));
        let (link, reader) =
            to.exchange(arguments, (input, partitions), None, move |batch, _| {
                Ok(joiner.join.types.bucket(&joiner.keys(side, batch), each * partitions)?)
            })?;
        links.push(link);
        readers.push(reader);
    }
    to.layer(named("join", &joiner), partitions, links, move |store, at, inputs| {
        let (build, rest) = readers[0].open(&inputs)?;
        let (probe, _) = readers[1].open(rest)?;
        let mut sink = Sink::new(store, &joiner.output);
        for buckets in build.runs(at * each..(at + 1) * each, store.work_bytes) {
            joiner.join(
                store,
                &build.pieces(buckets.clone()),
                &probe.pieces(buckets),
                &mut sink,
            )?;
        }
        sink.finish()
    })
}

fn by_copies(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let (name, held) =
        (("join_build", Some(json!({ "broadcast_bytes": build.bytes() }))), build.held.clone());
    let gathered = to.layer(name, 1, vec![Link::all(&build.layer)], move |_, _, inputs| {
        Ok(Value::new(read_all(&held.schema, &all_pieces(&inputs)?)?))
    })?;
    let links = vec![Link::all(&gathered), Link::aligned(&probe.layer)];
    join_pairs(to, joiner, probe.partitions, links)
}

/// What the tasks that gather the built side make: the first a table, and each other one a column.
enum Gathered {
    Table(JoinTable, usize),
    Column(ArrayRef),
    /// The side turned out larger than a task may hold, so it stays in its partitions.
    Partitions(Vec<Value>),
}

fn by_broadcast(to: &mut Lowering, joiner: Arc<Joiner>, (build, probe): Sides) -> Result<Layer> {
    let (links, shared) = (vec![Link::all(&to.hold(build)?.layer)], joiner.clone());
    let tasks = 1 + build.held.columns.len();
    let gathered =
        to.layer(named("join_build", &joiner), tasks, links, move |store, at, inputs| {
            gather_side(&shared, store, at, inputs).map(Value::new)
        })?;

    let links = vec![Link::aligned(&to.hold(probe)?.layer), Link::all(&gathered)];
    to.layer(named("join", &joiner), probe.partitions, links, move |store, _, inputs| {
        let (probe, mut sink) = (pieces_of(&inputs[0])?, Sink::new(store, &joiner.output));
        let gathered = inputs[1..].iter().map(Value::get).collect::<Result<Vec<&Gathered>, _>>()?;
        let columns = gathered.iter().filter_map(|part| match part {
            Gathered::Column(column) => Some(column.clone()),
            _ => None,
        });
        match gathered[0] {
            Gathered::Table(table, rows) => {
                let schema = joiner.held[joiner.join.build].schema.clone();
                let built = batch_of(schema, columns.collect(), *rows)?;
                joiner.probe(store, (table, &built), &probe, &mut sink)?;
            }
            Gathered::Partitions(build) => {
                joiner.join(store, &all_pieces(build)?, &probe, &mut sink)?
            }
            Gathered::Column(_) => unreachable!("the first task makes no column"),
        }
        sink.finish()
    })
}

fn all_pieces(partitions: &[Value]) -> Result<Vec<Piece<'_>>, TaskError> {
    Ok(partitions.iter().map(pieces_of).collect::<Result<Vec<_>, _>>()?.concat())
}

fn gather_side(
    joiner: &Joiner,
    store: &Store,
    task: usize,
    partitions: Vec<Value>,
) -> Result<Gathered, TaskError> {
    let pieces = all_pieces(&partitions)?;
    if store.has_limit() && pieces.iter().map(Piece::bytes).sum::<usize>() > store.work_bytes {
        return Ok(Gathered::Partitions(partitions));
    }
    let batches = pieces.iter().map(Piece::read).collect::<Result<Vec<_>, _>>()?;
    let (side, held) = (joiner.join.build, &joiner.held[joiner.join.build]);
    let column = |at: usize| {
        let chunks = batches.iter().map(|batch| batch.column(at).as_ref());
        concat(held.schema.field(at).data_type(), chunks)
    };
    if let Some(at) = task.checked_sub(1) {
        return Ok(Gathered::Column(column(at)?));
    }
    let keys = joiner.join.keys[side].iter().map(|&key| column(held.position(key)));
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    Ok(Gathered::Table(JoinTable::new(joiner.join.types.clone(), &keys)?, keys[0].len()))
}

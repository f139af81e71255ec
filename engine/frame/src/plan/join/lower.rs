//! The layers of a join, for each way in which its sides meet.

use std::sync::Arc;

use arrow::array::ArrayRef;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_kernels::{JoinTable, batch_of, concat};

use super::run::Joiner;
use super::{How, Join, LEFT, Meeting, Origin, RIGHT};
use crate::Result;
use crate::plan::{Input, Lowering, Selection, Step};
use crate::spill::{Piece, Sink, Store, pieces_of, read_all};

/// On a cluster, each task is handed a broadcast side and builds its own table of it.
const SENT_BYTES: u64 = 32 << 20;

impl Step for Join {
    fn describe(&self) -> String {
        let built = ["left", "right"][self.build];
        match self.meeting {
            Meeting::Divisions => format!("{} along divisions", self.description),
            Meeting::Broadcast { .. } => {
                format!("{} by broadcast of the {built}", self.description)
            }
            Meeting::Shuffle => format!("{} by shuffle", self.description),
        }
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, input: usize, wanted: &[usize]) -> Vec<usize> {
        let passed = wanted.iter().filter_map(|&column| match self.origins[column] {
            Origin::Side(side, column) => (side == input).then_some(column),
            Origin::Either(columns) => Some(columns[input]),
        });
        passed.chain(self.keys[input].iter().copied()).collect()
    }

    fn filter_origin(&self, input: usize, column: usize) -> Option<usize> {
        // A row that is dropped early would come back as nulls beside the other side's row.
        let is_safe = !self.how.keeps_unmatched(1 - input) && self.how != How::Outer;
        match self.origins[column] {
            Origin::Side(side, column) if side == input && is_safe => Some(column),
            _ => None,
        }
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let held = [LEFT, RIGHT].map(|side| inputs[side].held.clone());
        let joiner = Arc::new(Joiner { join: self.clone(), held, output });
        let sides = (&inputs[self.build], &inputs[1 - self.build]);
        let room = if to.is_on_cluster { SENT_BYTES } else { to.store.work_bytes as u64 };
        let fits = self.build_bytes <= room;
        match self.meeting {
            Meeting::Divisions => along_divisions(to, joiner, sides),
            Meeting::Broadcast { is_forced } if fits || is_forced => {
                to.leaves_in_place = true;
                let lower = if to.is_on_cluster { by_copies } else { by_broadcast };
                lower(to, joiner, sides)
            }
            _ => by_shuffle(to, joiner, sides),
        }
    }
}

type Sides<'a> = (&'a Input, &'a Input);

fn named(name: &'static str, joiner: &Joiner) -> (&'static str, Option<serde_json::Value>) {
    let Join { how, keys, build, .. } = &joiner.join;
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

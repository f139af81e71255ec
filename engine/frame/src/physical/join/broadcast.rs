//! All partitions of one side probe one table of the other, and their rows stay in place.
//!
//! Only the run can tell whether that table fits, since filters may have left few rows. If it does not,
//! the join [overflows](super::overflow), and gives the same rows in the same places.

use std::sync::Arc;

use arrow::array::RecordBatch;
use shardframe_graph::{Layer, Link, Reservation, Value};
use shardframe_kernels::{JoinTable, batch_of, concat};
use shardframe_morsels as morsels;

use super::overflow::Overflow;
use super::{Joiner, Sides, named};
use crate::Result;
use crate::physical::Lowering;
use crate::spill::{
    self, Buckets, Piece, ShuffleWriter, Store, bytes_in, pieces_of, pieces_of_all, rows_in,
};

/// A guess at what a table adds to each of its rows.
const INDEX_BYTES: u64 = 16;

/// The size of the table of so many rows and bytes.
pub(in crate::physical) fn table_bytes(rows: u64, bytes: u64) -> u64 {
    bytes.saturating_add(rows.saturating_mul(INDEX_BYTES))
}

enum Built {
    Table(
        JoinTable,
        RecordBatch,
        #[expect(dead_code, reason = "it acts when dropped")] Reservation,
    ),
    Overflow(Overflow),
}

impl Built {
    fn new(joiner: &Joiner, store: &Store, pieces: &[Piece], room: usize) -> spill::Result<Self> {
        let bytes = table_bytes(rows_in(pieces) as u64, bytes_in(pieces) as u64) as usize;
        if bytes > room {
            return Ok(Self::Overflow(Overflow::new(joiner, store, pieces)?));
        }
        let (reservation, side) = (store.pool.claim(bytes), joiner.join.build);
        let batches = morsels::try_map(pieces, Piece::read)?;
        let schema = &joiner.held[side].schema;
        let column = |at: usize| {
            concat(schema.field(at).data_type(), batches.iter().map(|it| it.column(at).as_ref()))
        };
        let columns = match rows_in(pieces) > morsels::MORSEL_ROWS {
            true => morsels::try_map(0..schema.fields().len(), column),
            false => (0..schema.fields().len()).map(column).collect(),
        };
        let rows = batch_of(schema.clone(), columns?, rows_in(pieces))?;
        drop(batches);
        let table = JoinTable::new(joiner.join.types.clone(), &joiner.keys(side, &rows))?;
        Ok(Self::Table(table, rows, reservation))
    }
}

pub(super) fn lower(
    to: &mut Lowering,
    joiner: Arc<Joiner>,
    (build, probe): Sides,
    room: usize,
) -> Result<Layer> {
    let (own, links) = (joiner.clone(), vec![Link::all(&build.layer)]);
    let built = to.layer(named("join_build", &joiner), 1, links, move |store, _, inputs| {
        Built::new(&own, store, &pieces_of_all(&inputs)?, room).map(Value::new)
    })?;

    // Where no overflow is expected, no partition should wait for the others. If there is one all the
    // same, each reads the whole built side.
    let may_overflow = table_bytes(build.rows, build.bytes()) > room as u64;
    let (own, links) = (joiner.clone(), vec![Link::aligned(&probe.layer), Link::all(&built)]);
    let probed =
        to.layer(named("join", &joiner), probe.partitions, links, move |store, at, inputs| {
            let pieces = pieces_of(&inputs[0])?;
            match inputs[1].get()? {
                Built::Table(table, rows, _) => {
                    store.partition(&own.output, store.cut(&pieces), |pieces, sink| {
                        own.probe(store, (table, rows), &pieces, sink)
                    })
                }
                Built::Overflow(overflow) if may_overflow => {
                    overflow.send(store, at, &pieces).map(Value::new)
                }
                Built::Overflow(overflow) => {
                    let joined =
                        overflow.join(store, vec![overflow.send(store, 0, &pieces)?], 1)?;
                    overflow.restore(store, &joined.pieces(0..1)[0])
                }
            }
        })?;
    if !may_overflow {
        return Ok(probed);
    }

    // Either the joined rows of each partition, or all in buckets by their partitions.
    let partitions = probe.partitions;
    let links = vec![Link::all(&built), Link::all(&probed)];
    let joined =
        to.layer(named("join_overflow", &joiner), 1, links, move |store, _, mut inputs| {
            let (probed, built) = (inputs.split_off(1), inputs.remove(0));
            let Built::Overflow(overflow) = built.get()? else {
                return Ok(Value::new(Joined::InPlace(probed)));
            };
            let writers =
                probed.into_iter().map(Value::take::<ShuffleWriter>).collect::<Result<_, _>>()?;
            Ok(Value::new(Joined::Shuffled(
                overflow.join(store, writers, partitions)?,
                overflow.without_rows(),
            )))
        })?;
    to.layer(
        named("join_restore", &joiner),
        partitions,
        vec![Link::all(&joined)],
        |store, at, inputs| match inputs[0].get()? {
            Joined::InPlace(partitions) => Ok(partitions[at].clone()),
            Joined::Shuffled(rows, overflow) => {
                overflow.restore(store, &rows.pieces(at..at + 1)[0])
            }
        },
    )
}

enum Joined {
    InPlace(Vec<Value>),
    Shuffled(Buckets, Overflow),
}

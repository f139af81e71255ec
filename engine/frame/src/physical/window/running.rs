//! Running totals, whose carry is one value. The morsels of a partition hand it on as partitions do.

use arrow::array::RecordBatch;
use shardframe_graph::Value;
use shardframe_kernels::Cumulative;
use shardframe_morsels as morsels;

use super::{Carrier, morsel_count};
use crate::logical::Window;
use crate::physical::Selection;
use crate::spill::{Piece, Result, Store, cut, pieces_of, read_all, rows_in, whole};

pub(super) struct Running {
    pub window: Window,
    pub held: Selection,
}

impl Running {
    fn morsels<'a>(store: &Store, rows: &'a Value) -> Result<Vec<Vec<Piece<'a>>>> {
        let pieces = pieces_of(rows)?;
        Ok(cut(&pieces, morsel_count(store, rows_in(&pieces))))
    }

    fn read(&self, pieces: &[Piece]) -> Result<RecordBatch> {
        read_all(&self.held.schema, pieces)
    }

    /// Whether rows can be totalled without their carry. Floats are added one by one, as by a plain
    /// loop, so that their running sum is the same at any partitioning.
    fn is_associative(&self) -> bool {
        !(matches!(self.window, Window::Cumulative(Cumulative::Sum))
            && self.held.schema.field(0).data_type().is_floating())
    }

    /// One row that leaves the same carry, if there is such.
    fn total(&self, pieces: &[Piece]) -> Result<Option<RecordBatch>> {
        let rows = self.is_associative().then(|| self.read(pieces)).transpose()?;
        // A sum that overflows by itself may not do so after the carry.
        Ok(rows.and_then(|rows| self.window.carry(&rows.slice(0, 0), &rows).ok()))
    }

    /// The carry before each morsel, and after the last.
    fn carries(&self, first: Option<&Value>, morsels: &[Vec<Piece>]) -> Result<Vec<RecordBatch>> {
        let nothing = || Ok(RecordBatch::new_empty(self.held.schema.clone()));
        let mut carries = vec![first.map_or_else(nothing, |it| whole(&self.held.schema, it))?];
        let totals = morsels::try_map(morsels, |pieces| self.total(pieces))?;
        for (total, pieces) in totals.into_iter().zip(morsels) {
            let rows = total.map_or_else(|| self.read(pieces), Ok)?;
            carries.push(self.window.carry(&carries[carries.len() - 1], &rows)?);
        }
        Ok(carries)
    }
}

impl Carrier for Running {
    fn tail(&self, store: &Store, partition: Value) -> Result<Value> {
        let total = self.is_associative().then(|| self.carry(store, None, &partition).ok());
        Ok(total.flatten().unwrap_or(partition))
    }

    fn carry(&self, store: &Store, carry: Option<&Value>, tail: &Value) -> Result<Value> {
        let mut carries = self.carries(carry, &Self::morsels(store, tail)?)?;
        Ok(Value::new(carries.remove(carries.len() - 1)))
    }

    fn values(
        &self,
        store: &Store,
        (carry, partition): (Option<&Value>, &Value),
        output: &Selection,
    ) -> Result<Value> {
        let morsels = Self::morsels(store, partition)?;
        let carries = self.carries(carry, &morsels[..morsels.len() - 1])?;
        store.partition(
            output,
            carries.into_iter().zip(morsels).collect(),
            |(carry, pieces), sink| {
                let values = self.window.values_after(&carry, &self.read(&pieces)?)?;
                sink.push(output.pick(&[values]), rows_in(&pieces))
            },
        )
    }
}

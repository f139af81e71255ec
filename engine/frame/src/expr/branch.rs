//! Keeps a branch of `when` from failing on the rows that do not take it.
//!
//! A branch is computed for all rows, which is fastest. Only an operation that fails runs again,
//! with nulls in place of the rows that go elsewhere.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::nullif;
use shardframe_kernels::Result;

use super::evaluate::Values;

/// For each `when` that is under way, the rows that do not take its current branch.
#[derive(Default)]
pub(super) struct Branches(Vec<BooleanBuffer>);

impl Branches {
    /// Starts the branch of the rows whose `condition` is true, or of all others.
    pub fn enter(&mut self, condition: &BooleanArray, is_then: bool) {
        let is_true = match condition.nulls() {
            Some(nulls) => condition.values() & nulls.inner(),
            None => condition.values().clone(),
        };
        let elsewhere = if is_then { !&is_true } else { is_true };
        self.0.push(self.0.last().map_or(elsewhere.clone(), |outer| outer | &elsewhere));
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Runs an operation, which then fails only for a row of the current branch.
    pub fn run<const N: usize>(
        &self,
        operands: [Values; N],
        operation: impl Fn([Values; N]) -> Result<Values>,
    ) -> Result<Values> {
        let Some(elsewhere) = self.0.last() else { return operation(operands) };
        operation(operands.clone()).or_else(|_| {
            let (mut operands, elsewhere) = (operands, BooleanArray::new(elsewhere.clone(), None));
            for operand in &mut operands {
                let array = nullif(&operand.broadcast(elsewhere.len())?, &elsewhere)?;
                *operand = Values { array, is_scalar: false };
            }
            operation(operands)
        })
    }
}

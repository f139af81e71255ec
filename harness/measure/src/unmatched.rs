//! In a gate, runs B's benchmarks that could not be compared once, so that none passes broken.

use std::collections::HashMap;

use benchgate_stats::{Row, Side, Verdict};
use benchgate_system::interrupt::Interrupted;

use crate::catalogue::Address;
use crate::child::Child;
use crate::sampler::{Context, Fault};
use crate::{Kind, criterion, lockstep};

/// Turns each such row into a failure if B does not work.
pub(crate) fn try_out(
    rows: &mut [Row],
    in_b: &HashMap<String, Address>,
    context: Context<'_>,
) -> Result<(), Interrupted> {
    for row in rows.iter_mut().filter(|row| could_pass_unseen(row)) {
        let Some(address) = in_b.get(&row.name).filter(|at| at.offer.obstacle.is_none()) else {
            continue;
        };
        match run_once(address, context) {
            Ok(()) => row.add_reason("B ran once"),
            Err(fault) => *row = fault.into_row(&row.name)?,
        }
    }
    Ok(())
}

fn could_pass_unseen(row: &Row) -> bool {
    match row.verdict {
        Verdict::Missing | Verdict::Skipped | Verdict::WorkloadChanged => true,
        Verdict::Failed => row.side == Some(Side::A),
        _ => false,
    }
}

fn run_once(address: &Address, context: Context<'_>) -> Result<(), Fault> {
    let program = &context.programs[Side::B as usize][address.program];
    let mut command = match program.kind {
        Kind::Probe | Kind::Hooked => return lockstep::run_once(program, address, context),
        Kind::Criterion => criterion::test_command(program, &address.offer.name),
        Kind::Command => program.command(),
    };
    Child::spawn(Side::B, &mut command, context)?.finish().map(drop)
}

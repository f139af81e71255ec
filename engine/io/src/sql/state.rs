//! Keeps all partitions of a table to the state that it had when they were planned.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{Connection, Database, Statement};
use crate::Cause;

const CHANGED: &str = "its rows have changed since the frame was made, or differ from one run \
                       of the query to the next; make the frame again, or read it in one piece";

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// The rows of each partition. Even a snapshot does not survive `TRUNCATE` or `random()`.
    lengths: Vec<u64>,
    proof: Proof,
    /// The snapshot lasts as long as this connection's transaction.
    #[serde(skip)]
    planner: Option<Mutex<Box<dyn Connection>>>,
}

#[derive(Serialize, Deserialize)]
enum Proof {
    /// Other connections can join it.
    Snapshot(String),
    /// Where there are no snapshots, a change can only be noticed.
    Digests(Vec<u64>),
}

impl State {
    /// `planner` has seen that `sorted` falls into partitions of these lengths.
    pub fn keep(
        mut planner: Box<dyn Connection>,
        sorted: &Statement,
        lengths: Vec<u64>,
    ) -> Result<Self, Cause> {
        Ok(match planner.share_snapshot()? {
            Some(name) => {
                Self { lengths, proof: Proof::Snapshot(name), planner: Some(Mutex::new(planner)) }
            }
            None => {
                let proof = Proof::Digests(planner.digests(sorted, &lengths)?);
                Self { lengths, proof, planner: None }
            }
        })
    }

    /// Runs `read` on a connection that sees this state of a partition, which `whole` selects.
    pub fn read<T>(
        &self,
        database: &dyn Database,
        (partition, whole): (usize, &Statement),
        read: impl Fn(&mut dyn Connection) -> Result<(T, usize), Cause>,
    ) -> Result<T, Cause> {
        let (result, rows) = match (&self.proof, &self.planner) {
            (Proof::Digests(digests), _) => {
                let mut connection = database.connect()?;
                if connection.digests(whole, &[u64::MAX])? != [digests[partition]] {
                    return Err(CHANGED.into());
                }
                read(&mut *connection)?
            }
            (Proof::Snapshot(name), None) => read(&mut *database.join(name, false)?)?,
            (Proof::Snapshot(name), Some(planner)) => match planner.try_lock() {
                Ok(mut planner) => read(&mut **planner)?,
                Err(_) => match database.join(name, true) {
                    Ok(mut own) => read(&mut *own)?,
                    // The server or its pooler has no connection to spare.
                    Err(_) => read(&mut **planner.lock().map_err(|error| error.to_string())?)?,
                },
            },
        };
        if rows as u64 == self.lengths[partition] { Ok(result) } else { Err(CHANGED.into()) }
    }
}

//! What may explain a change: dependencies that moved, and where the time went.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A dependency whose resolved version differs between A and B.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// The crate.
    pub name: String,
    /// Its version in A, or none if only B has it.
    pub from: Option<String>,
    /// Its version in B, or none if only A has it.
    pub to: Option<String>,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "{name} {from} → {to}"),
            (Some(from), None) => write!(f, "{name} {from} removed"),
            (None, to) => write!(f, "{name} {} added", to.as_deref().unwrap_or_default()),
        }
    }
}

/// Where one benchmark spends its time, on both sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// The benchmark.
    pub name: String,
    /// Each function's own time, the greatest gain first.
    pub functions: Vec<Cost>,
    /// The time of each whole stack, named by its functions from the outermost, joined by `;`.
    #[serde(skip)]
    pub stacks: Vec<Cost>,
}

/// The seconds of one iteration that are spent in one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The place.
    pub name: String,
    /// In A.
    pub a: f64,
    /// In B.
    pub b: f64,
}

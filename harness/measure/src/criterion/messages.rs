//! The messages of the protocol that criterion offers to outside runners, since its 0.3.3.
//!
//! They are CBOR, each behind its length. Only the fields that Benchgate reads are here.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// What the runner says first, and a version of its own that criterion only logs.
pub(super) const GREETING: &[u8] = b"cargo-criterion\x01\x00\x00";
/// The answer is "Criterion", its version in three bytes, and four bytes about the protocol.
pub(super) const ANSWER_LENGTH: usize = 16;
pub(super) const VERSION_IN_ANSWER: usize = 9;

#[derive(Debug, Deserialize)]
pub(super) enum Incoming {
    BeginningBenchmarkGroup(IgnoredAny),
    /// criterion now waits for an [`Outgoing`].
    FinishedBenchmarkGroup(IgnoredAny),
    BeginningBenchmark {
        id: Id,
    },
    SkippingBenchmark {
        id: Id,
    },
    Warmup(IgnoredAny),
    MeasurementStart(IgnoredAny),
    /// Each time is the total of its iterations. criterion now waits for an [`Outgoing`].
    MeasurementComplete {
        iters: Vec<f64>,
        times: Vec<f64>,
    },
    ScaledValues {
        unit: String,
    },
}

#[derive(Debug, Serialize)]
pub(super) enum Outgoing {
    /// Answered by `ScaledValues`, which names the unit.
    ScaleForMachines {
        values: [f64; 1],
    },
    Continue,
}

#[derive(Debug, Deserialize)]
pub(super) struct Id {
    group_id: String,
    function_id: Option<String>,
    value_str: Option<String>,
    throughput: Vec<BTreeMap<String, serde_json::Value>>,
}

impl Id {
    /// The name that criterion's filter sees. The one that it prints is cut off at 100 bytes.
    pub(super) fn name(&self) -> String {
        let parts = [Some(&self.group_id), self.function_id.as_ref(), self.value_str.as_ref()];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/")
    }

    /// The declared work of an iteration: `1024 bytes`.
    pub(super) fn work(&self) -> Option<String> {
        let (unit, amount) = self.throughput.first()?.first_key_value()?;
        // `BytesDecimal` differs from `Bytes` only in how it is printed.
        Some(format!("{amount} {}", unit.trim_end_matches("Decimal").to_lowercase()))
    }
}

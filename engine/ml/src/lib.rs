//! Learning chunk by chunk, and searching for a model. Use it through the `shardframe` crate.

mod bracket;
mod classification;
mod estimator;
mod hyperband;
mod loss;
mod samples;
mod sgd;

pub use bracket::Round;
pub use classification::{Classification, make_classification};
pub use estimator::{Estimator, score};
pub use hyperband::{Hyperband, Sampler, Search, Trial};
pub use loss::Loss;
pub use samples::{Samples, train_test_split};
pub use sgd::SgdClassifier;
use shardframe_graph::{Error, Result};

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidArgument(message())) }
}

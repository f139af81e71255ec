//! Renders judged results for people. It does no statistics: every number in a
//! report is already in the [`Decided`](benchgate_stats::decision::Decided)
//! comparison, and so is its outcome.

mod charts;
mod html;
mod junit;
mod markdown;
mod profile;
mod reported;
mod site;
mod terminal;

pub use html::html;
pub use junit::junit;
pub use markdown::{finding_markdown, findings_markdown, markdown};
pub use site::save_site;
pub use terminal::{columns, table};

/// A report could not be rendered.
#[derive(Debug, thiserror::Error)]
#[error("cannot render the report: {0}")]
pub struct Error(String);

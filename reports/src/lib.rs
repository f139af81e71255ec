//! Renders judged results for people. It does no statistics: every number in a
//! report is already in the [`Comparison`](benchgate_results::Comparison).

mod charts;
mod html;
mod profile;
mod terminal;

pub use html::{html, save_html};
pub use terminal::{columns, table};

/// A report could not be rendered.
#[derive(Debug, thiserror::Error)]
#[error("cannot render the report: {0}")]
pub struct Error(String);

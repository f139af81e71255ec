//! Renders judged results for people. It does no statistics: every number in a
//! report is already in the [`Decided`](benchgate_stats::decision::Decided)
//! comparison or the [`Timeline`](benchgate_stats::timeline::Timeline), and so is its outcome.

mod charts;
mod families;
mod html;
mod junit;
mod markdown;
mod profile;
mod reported;
#[cfg(feature = "site")]
mod site;
mod terminal;

pub use html::html;
pub use junit::junit;
pub use markdown::{finding_markdown, findings_markdown, markdown};
#[cfg(feature = "site")]
pub use site::{foreign_file, save_site};
pub use terminal::{columns, rows, table};

/// The one look of the report and the site.
const STYLE: &str = include_str!("../web/style.css");

/// A report could not be rendered.
#[derive(Debug, thiserror::Error)]
#[error("cannot render the report: {0}")]
pub struct Error(String);

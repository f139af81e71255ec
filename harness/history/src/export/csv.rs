//! CSV that a spreadsheet can open safely.

use std::io::Write;

use super::{Cell, Failure, Kind, Sheet};
use crate::run::timestamp;

pub(super) struct Csv<W: Write>(csv::Writer<W>);

impl<W: Write> Csv<W> {
    pub(super) fn new(columns: &[(&str, Kind)], to: W) -> Result<Self, Failure> {
        let mut writer = csv::Writer::from_writer(to);
        writer.write_record(columns.iter().map(|(name, _)| name))?;
        Ok(Self(writer))
    }
}

impl<W: Write> Sheet for Csv<W> {
    fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), Failure> {
        Ok(self.0.write_record(cells.iter().map(|&cell| match cell {
            Cell::Null => String::new(),
            // A spreadsheet would run it as a formula.
            Cell::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{text}")
            }
            Cell::Text(text) => text.to_owned(),
            Cell::Integer(number) => number.to_string(),
            Cell::Float(number) => format!("{number:?}"),
            Cell::Milliseconds(ms) => timestamp(ms),
        }))?)
    }

    fn finish(mut self) -> Result<(), Failure> {
        Ok(self.0.flush()?)
    }
}

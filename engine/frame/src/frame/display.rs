//! Prints a frame as its structure, and a table as its rows.

use std::fmt;

use arrow::datatypes::{DataType, Schema};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::{DataFrame, Table};

/// Of a longer list, this many are shown from each end.
const SHOWN_AT_EACH_END: usize = 5;

/// The positions to show of `len`, with `None` for those between.
fn shown(len: usize) -> Vec<Option<usize>> {
    if len <= 2 * SHOWN_AT_EACH_END + 1 {
        return (0..len).map(Some).collect();
    }
    let (first, last) = (0..SHOWN_AT_EACH_END, len - SHOWN_AT_EACH_END..len);
    first.map(Some).chain([None]).chain(last.map(Some)).collect()
}

fn write_grid(
    f: &mut fmt::Formatter<'_>,
    schema: &Schema,
    rows: usize,
    cell: impl Fn(usize, usize) -> String,
) -> fmt::Result {
    let columns = schema.fields().iter().enumerate().map(|(column, field)| {
        let kind = match field.data_type() {
            DataType::Dictionary(..) => "category".to_owned(),
            other => other.to_string(),
        };
        let cells = shown(rows)
            .into_iter()
            .map(|row| row.map_or("...".to_owned(), |row| cell(row, column)));
        Vec::from_iter([field.name().clone(), kind].into_iter().chain(cells))
    });
    let columns: Vec<_> = columns.collect();
    let width =
        |cells: &Vec<String>| cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = columns.iter().map(width).collect();
    for line in 0..columns.first().map_or(0, Vec::len) {
        let cells = columns.iter().zip(&widths).map(|(cells, width)| {
            cells[line].clone() + &" ".repeat(width - cells[line].chars().count())
        });
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// The columns and their types, the divisions, and the numbers of partitions and tasks.
impl fmt::Display for DataFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let index = self.plan.index.as_ref();
        let rows = index.map_or(0, |index| index.divisions.keys.len());
        write_grid(f, self.schema(), rows, |row, column| match index {
            Some(index) if index.column == column => index.divisions.text(row),
            _ => "...".to_owned(),
        })?;
        write!(f, "npartitions={}", self.npartitions())?;
        if let Some(name) = self.index() {
            write!(f, ", index={name}")?;
        }
        self.to_graph().map_or(Ok(()), |graph| write!(f, ", tasks={}", graph.task_count()))
    }
}

impl fmt::Debug for DataFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DataFrame[npartitions={}] ", self.npartitions())?;
        let columns = self.schema().fields().iter().map(|field| (field.name(), field.data_type()));
        f.debug_map().entries(columns).finish()
    }
}

/// The first and last few rows.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = FormatOptions::new().with_null("null");
        write_grid(f, self.schema(), self.num_rows(), |mut row, column| {
            for batch in self.batches() {
                if row < batch.num_rows() {
                    let values = ArrayFormatter::try_new(batch.column(column), &options);
                    return values
                        .map_or_else(|error| error.to_string(), |v| v.value(row).to_string());
                }
                row -= batch.num_rows();
            }
            String::new()
        })?;
        write!(f, "rows={}", self.num_rows())
    }
}

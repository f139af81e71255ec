//! Parquet through the column writer, which needs no Arrow.

use std::io::Write;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{Cell, Failure, Kind, Sheet};

const ROWS_IN_A_GROUP: usize = 128 * 1024;

pub(super) struct Parquet<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    columns: Vec<(Kind, Column)>,
    rows: usize,
}

/// The part of a column that is not written yet. One of its lists of values is in use.
#[derive(Default)]
struct Column {
    /// 1 for a value and 0 for a null.
    present: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    floats: Vec<f64>,
}

impl<W: Write + Send> Parquet<W> {
    pub(super) fn new(columns: &[(&str, Kind)], to: W) -> Result<Self, Failure> {
        let fields = columns.iter().map(|(name, kind)| match kind {
            Kind::Text => format!("optional binary {name} (STRING);"),
            Kind::Integer => format!("optional int64 {name};"),
            Kind::Float => format!("optional double {name};"),
            Kind::Milliseconds => format!("optional int64 {name} (TIMESTAMP(MILLIS, true));"),
        });
        let schema = format!("message history {{ {} }}", fields.collect::<String>());
        let schema = Arc::new(parse_message_type(&schema)?);
        Ok(Self {
            writer: SerializedFileWriter::new(to, schema, Arc::default())?,
            columns: columns.iter().map(|&(_, kind)| (kind, Column::default())).collect(),
            rows: 0,
        })
    }

    fn write_group(&mut self) -> Result<(), Failure> {
        let mut group = self.writer.next_row_group()?;
        for (kind, column) in &mut self.columns {
            let Column { present, texts, integers, floats } = std::mem::take(column);
            let present = Some(&present[..]);
            let mut to = group.next_column()?.ok_or("the schema lacks a column")?;
            match kind {
                Kind::Text => to.typed::<ByteArrayType>().write_batch(&texts, present, None),
                Kind::Float => to.typed::<DoubleType>().write_batch(&floats, present, None),
                _ => to.typed::<Int64Type>().write_batch(&integers, present, None),
            }?;
            to.close()?;
        }
        group.close()?;
        self.rows = 0;
        Ok(())
    }
}

impl<W: Write + Send> Sheet for Parquet<W> {
    fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), Failure> {
        for (&cell, (_, column)) in cells.iter().zip(&mut self.columns) {
            column.present.push(i16::from(!matches!(cell, Cell::Null)));
            match cell {
                Cell::Null => {}
                Cell::Text(text) => {
                    // Most texts repeat the one above, and a clone shares its bytes.
                    let above = column.texts.last().filter(|last| last.data() == text.as_bytes());
                    column.texts.push(above.cloned().unwrap_or_else(|| text.into()));
                }
                Cell::Integer(number) | Cell::Milliseconds(number) => column.integers.push(number),
                Cell::Float(number) => column.floats.push(number),
            }
        }
        self.rows += 1;
        if self.rows == ROWS_IN_A_GROUP { self.write_group() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<(), Failure> {
        if self.rows > 0 {
            self.write_group()?;
        }
        Ok(self.writer.into_inner()?.flush()?)
    }
}

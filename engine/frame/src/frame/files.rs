//! Reads and writes files.

use arrow::datatypes::DataType;
use shardframe_graph::MemoryPool;
use shardframe_io::{
    self as io, Csv, FileWrite, FolderWrite, Format, JsonLines, Known, Location, Opened, Output,
};
use shardframe_kernels::{Domain, is_text};

use super::Distinct;
use crate::logical::Plan;
use crate::schema::Columns;
use crate::spill::{Piece, pieces_of, read_together, runs};
use crate::{DataFrame, Error, Result};

impl DataFrame {
    pub(crate) fn scan(source: io::Result<Opened>) -> Result<Self> {
        let source = source.map_err(Error::from_io)?;
        let index = source.foreign_index().map(String::from);
        let frame = Self::new(Plan::scan(source)?);
        match index.map(|name| frame.set_index_sorted(&name)) {
            // To sort the rows would lose their order, so the column stays a plain one.
            None | Some(Err(Error::InvalidArgument(_) | Error::WrongType(_))) => Ok(frame),
            Some(indexed) => indexed,
        }
    }

    /// Parquet, from a file, a folder or a glob. Only the footers are read now.
    ///
    /// Each row group is a partition. What Shardframe wrote comes back with its own partitions,
    /// index and categories. pandas' index is read now, and is the index if it is sorted.
    pub fn read_parquet(location: impl Into<Location>) -> Result<Self> {
        Self::scan(io::read_parquet(&location.into()))
    }

    /// CSV, from a file, a folder or a glob. The start of it is read now, to find the types.
    pub fn read_csv(location: impl Into<Location>) -> Result<Self> {
        Self::read_csv_with(location, &Csv::default())
    }

    /// CSV, with options.
    pub fn read_csv_with(location: impl Into<Location>, options: &Csv) -> Result<Self> {
        Self::scan(io::read_csv(&location.into(), options))
    }

    /// CSV whose bad rows are set aside: gives the good rows, and a frame of the others.
    ///
    /// That has the columns `file`, `line`, `column`, `cause` and `text`. Most of a column's
    /// sampled values decide its type, and a row is bad whichever columns are selected.
    pub fn read_csv_with_rejects(
        location: impl Into<Location>,
        options: &Csv,
    ) -> Result<(Self, Self)> {
        Self::scan_both(io::read_csv_with_rejects(&location.into(), options))
    }

    /// One JSON object a line. All of it is read now, to find the columns and their types.
    pub fn read_json_lines(location: impl Into<Location>) -> Result<Self> {
        Self::read_json_lines_with(location, &JsonLines::default())
    }

    /// JSON lines, with options.
    pub fn read_json_lines_with(
        location: impl Into<Location>,
        options: &JsonLines,
    ) -> Result<Self> {
        Self::scan(io::read_json_lines(&location.into(), options))
    }

    /// JSON lines whose bad lines are set aside, as
    /// [`read_csv_with_rejects`](Self::read_csv_with_rejects) does.
    pub fn read_json_lines_with_rejects(
        location: impl Into<Location>,
        options: &JsonLines,
    ) -> Result<(Self, Self)> {
        Self::scan_both(io::read_json_lines_with_rejects(&location.into(), options))
    }

    fn scan_both(sources: io::Result<(Opened, Opened)>) -> Result<(Self, Self)> {
        let (rows, rejects) = sources.map_err(Error::from_io)?;
        Ok((Self::scan(Ok(rows))?, Self::scan(Ok(rejects))?))
    }

    /// Arrow IPC files, also known as Feather, or streams. Only their schemas are read now.
    pub fn read_ipc(location: impl Into<Location>) -> Result<Self> {
        Self::scan(io::read_ipc(&location.into()))
    }

    /// Runs the plan into Parquet. See [`write`](Self::write).
    pub fn to_parquet(&self, location: impl Into<Location>) -> Result<()> {
        self.write(location, &Output::new(Format::Parquet))
    }

    /// Runs the plan into CSV. See [`write`](Self::write).
    pub fn to_csv(&self, location: impl Into<Location>) -> Result<()> {
        self.write(location, &Output::new(Format::Csv))
    }

    /// Runs the plan into JSON lines. See [`write`](Self::write).
    pub fn to_json_lines(&self, location: impl Into<Location>) -> Result<()> {
        self.write(location, &Output::new(Format::JsonLines))
    }

    /// Runs the plan into Arrow IPC files. See [`write`](Self::write).
    pub fn to_ipc(&self, location: impl Into<Location>) -> Result<()> {
        self.write(location, &Output::new(Format::Ipc))
    }

    /// Runs the plan into files, which appear whole or not at all.
    ///
    /// A name with the format's extension is one file, and replaces an earlier one. Any other is
    /// a folder with a file for each partition, written on all cores or by the workers.
    pub fn write(&self, location: impl Into<Location>, output: &Output) -> Result<()> {
        let location = location.into();
        Columns::of(self.schema()).positions(output.partition_columns())?;
        if !output.is_one_file(&location) {
            return self.write_folder(&location, output, false);
        }
        let write = FileWrite::new(&location, output, self.schema(), self.known());
        let add = |write: &mut FileWrite, pieces: &[Piece]| {
            write
                .add_partition(&mut pieces.iter().map(Piece::read))
                .map_err(|e| Error::from_io(e).into())
        };
        let write =
            self.plan.fold(("write", &self.settings), write.map_err(Error::from_io)?, add)?;
        write.commit().map_err(Error::from_io)
    }

    /// With `learn_categories`, unknown categories are noted on the way, and saved as known.
    pub(crate) fn write_folder(
        &self,
        location: &Location,
        output: &Output,
        learn_categories: bool,
    ) -> Result<()> {
        let mut known = self.known();
        let fields = self.schema().fields().iter().zip(self.plan.domains.iter()).enumerate();
        let unknown = fields.filter(|(_, (field, domain))| {
            let is_categorical =
                matches!(field.data_type(), DataType::Dictionary(..)) && is_text(field.data_type());
            learn_categories && is_categorical && matches!(domain, Domain::Unknown)
        });
        let unknown: Vec<_> =
            unknown.map(|(at, (field, _))| (at, Distinct::new(field.data_type()))).collect();

        let write =
            FolderWrite::new(location, output, self.schema(), &known).map_err(Error::from_io)?;
        let (writer, most_bytes) =
            (write.writer().clone(), MemoryPool::new(&self.settings).work_bytes());
        let (waits_for_all, shared) =
            (writer.is_for_bucket(), (writer, unknown.clone(), most_bytes));
        let written = self.plan.visit(
            ("write", &self.settings),
            (shared, waits_for_all),
            |shared, at, rows| {
                let pieces = pieces_of(&rows)?;
                let (writer, mut seen, most_bytes) = shared.clone();
                // Each batch makes files of its own in hive folders, so there it should be large.
                let limit = if writer.is_hive() { most_bytes } else { 0 };
                let runs = runs(0..pieces.len(), limit, |at| pieces[at].bytes()).into_iter();
                let mut batches = runs.filter(|run| !run.is_empty()).map(|run| {
                    let batch = read_together(&pieces[run])?;
                    seen.iter_mut()
                        .try_for_each(|(column, seen)| seen.add(batch.column(*column)))?;
                    Ok(batch)
                });
                Ok(writer
                    .write(at, &mut batches)
                    .map_err(Error::from_io)?
                    .map(|written| (written, seen)))
            },
        )?;
        let (written, seen): (Vec<_>, Vec<_>) = written.into_iter().unzip();
        for (at, (column, empty)) in unknown.into_iter().enumerate() {
            let categories = empty.sorted(seen.iter().map(|partition| &partition[at].1))?;
            known.categories.push((self.schema().field(column).name().clone(), categories));
        }
        write.commit(written, &known).map_err(Error::from_io)
    }

    fn known(&self) -> Known {
        let columns = self.schema().fields().iter().zip(self.plan.domains.iter());
        let categories = columns.filter_map(|(field, domain)| match domain {
            Domain::Categories { values, .. } => Some((field.name().clone(), values.clone())),
            _ => None,
        });
        let index = self.index().map(String::from).zip(self.divisions().cloned());
        Known { index, categories: categories.collect() }
    }
}

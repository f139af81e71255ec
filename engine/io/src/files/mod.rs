//! Several files of one format as one table. Their columns are matched by name.

mod row_group;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use shardframe_kernels::as_ipc::{self, AsIpc};
use shardframe_kernels::{batch_of, common_type, concat, convert, gather, is_text, plain_type};
use shardframe_wire::{Code, Portable, Wire};

use crate::manifest::Manifest;
use crate::parquet::ChunkCache;
use crate::readers::{Open, Readers, numbered};
use crate::storage::Found;
use crate::{Cause, Columnar, Format, Known, Location, Opened, Result, Source, hive, pandas};

/// One open file. Its methods mean what those of [`Source`] do.
pub(crate) trait Reader: Send + Sync {
    fn schema(&self) -> &SchemaRef;
    fn blocks(&self) -> usize;
    fn rows(&self) -> u64;
    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause>;

    /// The same for a part of the block, or for all of it.
    fn read_part(
        &self,
        block: usize,
        columns: &[usize],
        part: Option<Part>,
    ) -> Result<RecordBatch, Cause> {
        let batch = self.read(block, columns)?;
        Ok(part.map_or(batch.clone(), |Part { rows, .. }| batch.slice(rows.start, rows.len())))
    }

    /// One column as a [`RowGroup`](crate::RowGroup) gives it. None if it must be [`read`](Self::read).
    fn decode(
        &self,
        _block: usize,
        _column: usize,
        _rows: Option<&[u32]>,
        _cache: Option<&ChunkCache>,
    ) -> Option<ArrayRef> {
        None
    }

    fn ranges(&self, _column: usize) -> Option<[ArrayRef; 2]> {
        None
    }

    /// The one that it holds itself.
    fn manifest(&self) -> Result<Option<Manifest>, Cause> {
        Ok(None)
    }
}

/// Some rows of a block, whose other rows are being read too.
pub(crate) struct Part<'a> {
    pub rows: Range<usize>,
    pub cache: &'a ChunkCache,
}

struct Member {
    reader: Box<dyn Reader>,
    positions: OnceLock<Vec<Option<usize>>>,
}

impl Member {
    /// Where the file has each of the table's columns. Those in folder names it has nowhere.
    fn positions(&self, table: &Schema) -> &[Option<usize>] {
        self.positions.get_or_init(|| {
            let names = self.reader.schema().fields().iter().map(|field| field.name());
            let own: HashMap<_, _> = names.zip(0..).collect();
            table.fields().iter().map(|field| own.get(field.name()).copied()).collect()
        })
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Files {
    format: Format,
    place: String,
    #[serde(with = "as_ipc")]
    schema: SchemaRef,
    members: Readers<Member>,
    /// The number of blocks in each file.
    counts: Vec<usize>,
    rows: u64,
    /// For the columns that are in folder names, the value of each file.
    constants: HashMap<usize, AsIpc<ArrayRef>>,
    /// The file of each block, and its number there.
    blocks: Vec<(usize, usize)>,
    partitions: Vec<Range<usize>>,
    known: Known,
    foreign_index: Option<String>,
}

pub(crate) fn table<O: Wire>(
    (format, location): (Format, &Location),
    found: Found,
    options: O,
    open: Open<O, Box<dyn Reader>>,
) -> Result<Opened> {
    let refuse = |cause| location.cannot_read(cause);
    let (members, opened) =
        Readers::open(location, found.each(), (Code(open), options), |(open, options), file| {
            let reader = pandas::with_range_index(open.0(options, file)?)?;
            Ok(Member { reader, positions: OnceLock::new() })
        })?;
    let Found { files, mut manifest, schema: saved } = found;
    let readers = Vec::from_iter(opened.iter().map(|member| &member.1.reader));
    if let (Some(first), None) = (readers.first(), &manifest) {
        let applies =
            |own: &Manifest| own.lists(&files) || (own.files.is_empty() && files.len() == 1);
        manifest = first.manifest().map_err(refuse)?.filter(applies);
    }
    let saved = manifest.as_ref().map(Manifest::schema).transpose().map_err(refuse)?.or(saved);

    let mut fields = Vec::new();
    for (reader, (_, file)) in readers.iter().zip(&files) {
        unite(&mut fields, reader.schema(), &files[0].1.place())
            .map_err(|cause| file.cannot_read(cause))?;
    }
    let mut hive = hive::columns(files.iter().map(|(name, _)| &**name), saved.as_deref());
    hive.retain(|(name, _)| fields.iter().all(|field| field.name() != name));
    fields.extend(
        hive.iter().map(|(name, values)| Field::new(name, values.data_type().clone(), true)),
    );
    // Only formats that have types of their own are given back the saved ones.
    let is_typed = manifest.as_ref().is_some_and(|manifest| !manifest.partitions.is_empty());
    let schema = match saved {
        Some(saved) if fields.is_empty() || (is_typed && saved.fields().len() == fields.len()) => {
            saved
        }
        Some(saved) => {
            let order: HashMap<_, _> = saved.fields().iter().map(|f| f.name()).zip(0..).collect();
            fields.sort_by_key(|field| order.get(field.name()).copied().unwrap_or(usize::MAX));
            Arc::new(Schema::new(fields))
        }
        None => Arc::new(Schema::new(fields)),
    };
    let mut indexes = readers.iter().map(|reader| pandas::index_of(reader.schema()));
    let first_index = indexes.next().flatten();
    let foreign_index = first_index.filter(|first| indexes.all(|own| own.as_ref() == Some(first)));

    let constants = hive
        .into_iter()
        .filter_map(|(name, values)| Some((schema.index_of(&name).ok()?, AsIpc(values))));
    let (constants, blocks) = (constants.collect(), numbered(readers.iter().map(|r| r.blocks())));
    let mut known = match manifest.as_ref().filter(|_| is_typed) {
        Some(manifest) => manifest.known().map_err(refuse)?,
        None => Known::default(),
    };
    let counts = manifest.map(|manifest| manifest.partitions);
    let counts = counts.filter(|counts| is_typed && counts.iter().sum::<usize>() == blocks.len());
    known.index = known.index.filter(|_| counts.is_some());
    let counts =
        counts.unwrap_or_else(|| if blocks.is_empty() { vec![0] } else { vec![1; blocks.len()] });
    let partitions =
        counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end));

    let files = Files {
        format,
        place: location.to_string(),
        schema,
        members,
        counts: readers.iter().map(|reader| reader.blocks()).collect(),
        rows: readers.iter().fold(0, |rows, reader| reader.rows().saturating_add(rows)),
        constants,
        blocks,
        partitions: partitions.collect(),
        known,
        foreign_index,
    };
    Ok(Portable::new(files, |files| files))
}

/// Widens `fields`, which are those of `first`, to hold the next file's too.
fn unite(fields: &mut Vec<Field>, next: &Schema, first: &str) -> Result<(), Cause> {
    if fields.is_empty() {
        fields.extend(next.fields().iter().map(|field| field.as_ref().clone()));
        return Ok(());
    }
    let mut own = HashMap::new();
    own.extend(next.fields().iter().map(|field| (field.name().clone(), field)));
    for field in fields {
        let name = field.name().clone();
        let theirs =
            own.remove(&name).ok_or_else(|| format!("it lacks the column `{name}` of {first}"))?;
        let common = match (field.data_type(), theirs.data_type()) {
            (ours, theirs) if ours == theirs => ours.clone(),
            (DataType::Dictionary(_, values), other) if is_text(values) && is_text(other) => {
                DataType::Dictionary(Box::new(DataType::Int32), values.clone())
            }
            (ours, theirs) if is_text(ours) && is_text(theirs) => ours.clone(),
            (ours, theirs) => common_type(ours, theirs).ok_or_else(|| {
                let fix = "read the files apart, and cast or concat them";
                format!("`{name}` is {theirs} here, but {ours} in {first}; {fix}")
            })?,
        };
        field.set_data_type(common);
        field.set_nullable(field.is_nullable() || theirs.is_nullable());
    }
    own.into_keys()
        .min()
        .map_or(Ok(()), |name| Err(format!("its column `{name}` is not in {first}").into()))
}

impl Files {
    fn read_block(
        &self,
        member: &Member,
        (at, block): (usize, usize),
        (columns, part): (&[usize], Option<Part>),
    ) -> Result<RecordBatch, Cause> {
        let (reader, positions) = (&member.reader, member.positions(&self.schema));
        let mut own: Vec<_> = columns.iter().filter_map(|&column| positions[column]).collect();
        own.sort_unstable();
        let batch = reader.read_part(block, &own, part)?;
        let arrays = columns.iter().map(|&column| {
            let field = self.schema.field(column);
            let array = match (positions[column], self.constants.get(&column)) {
                (Some(position), _) => batch.column(own.partition_point(|&p| p < position)).clone(),
                (None, Some(AsIpc(values))) => {
                    gather(values, &UInt32Array::from(vec![at as u32; batch.num_rows()]))?
                }
                (None, None) => return Err(format!("it lacks `{}`", field.name()).into()),
            };
            let converted = convert(&array, field.data_type());
            converted.map_err(|error| Cause::from(format!("column `{}`: {error}", field.name())))
        });
        Ok(batch_of(
            self.schema.project(columns)?.into(),
            arrays.collect::<Result<_, _>>()?,
            batch.num_rows(),
        )?)
    }
}

impl Source for Files {
    fn name(&self) -> &'static str {
        match self.format {
            Format::Parquet => "read_parquet",
            Format::Csv => "read_csv",
            Format::JsonLines => "read_json_lines",
            Format::Ipc => "read_ipc",
        }
    }

    fn place(&self) -> String {
        self.place.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.blocks.len()
    }

    fn partitions(&self) -> Vec<Range<usize>> {
        self.partitions.clone()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn known(&self) -> &Known {
        &self.known
    }

    fn foreign_index(&self) -> Option<&str> {
        self.foreign_index.as_deref()
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch> {
        let block = self.blocks[block];
        let (file, member) = &*self.members.get(block.0)?;
        self.read_block(member, block, (columns, None)).map_err(|cause| file.cannot_read(cause))
    }

    fn columnar(&self) -> Option<&dyn Columnar> {
        (self.format == Format::Parquet).then_some(self)
    }

    fn ranges(&self, column: usize) -> Option<[ArrayRef; 2]> {
        if let Some(AsIpc(values)) = self.constants.get(&column) {
            let files =
                UInt32Array::from_iter_values(self.blocks.iter().map(|block| block.0 as u32));
            return gather(values, &files).ok().map(|values| [values.clone(), values]);
        }
        let data_type = plain_type(self.schema.field(column).data_type());
        let of_member = |at: usize| {
            let (_, member) = &*self.members.get(at).ok()?;
            let ends = member.reader.ranges(member.positions(&self.schema)[column]?)?;
            let [min, max] = ends.map(|end| convert(&end, data_type).ok());
            Some([min?, max?])
        };
        let unknown = |blocks| [0; 2].map(|_| new_null_array(data_type, blocks));
        let counts = self.counts.iter().enumerate();
        let ends =
            Vec::from_iter(counts.map(|(at, &n)| of_member(at).unwrap_or_else(|| unknown(n))));
        let [min, max] =
            [0, 1].map(|end| concat(data_type, ends.iter().map(|ends| ends[end].as_ref())).ok());
        Some([min?, max?])
    }
}

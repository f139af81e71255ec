//! Several files of one format as one table. Their columns are matched by name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use shardframe_kernels::{batch_of, cast, concat, gather, is_text, plain_type};
use shardframe_wire::{Code, Portable, Recipe, Wire};

use crate::manifest::Manifest;
use crate::storage::{File, Found, Pinned};
use crate::{Cause, Format, Known, Location, Result, Source, hive};

/// One open file. Its methods mean what those of [`Source`] do.
pub(crate) trait Reader: Send + Sync {
    fn schema(&self) -> &SchemaRef;
    fn blocks(&self) -> usize;
    fn rows(&self) -> u64;
    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch, Cause>;

    fn ranges(&self, _column: usize) -> Option<[ArrayRef; 2]> {
        None
    }

    /// The one that it holds itself.
    fn manifest(&self) -> Result<Option<Manifest>, Cause> {
        Ok(None)
    }
}

struct Member {
    file: File,
    reader: Box<dyn Reader>,
    /// Where the file has each of the table's columns. Those in folder names it has nowhere.
    positions: Vec<Option<usize>>,
}

struct Files {
    name: &'static str,
    place: String,
    schema: SchemaRef,
    members: Vec<Member>,
    /// For the columns that are in folder names, the value of each file.
    constants: HashMap<usize, ArrayRef>,
    /// The file of each block, and its number there.
    blocks: Vec<(usize, usize)>,
    partitions: Vec<Range<usize>>,
    known: Known,
}

type Open<O, T> = fn(&O, Location, Found) -> Result<T>;

/// Opens what is at `location`, and keeps the way to do so for a worker.
pub(crate) fn opened<O: Wire, T: 'static>(
    location: &Location,
    format: impl Into<Option<Format>>,
    options: O,
    open: Open<O, T>,
) -> Result<Portable<T>> {
    let (pinned, found) = Pinned::new(location, format.into())?;
    let here = open(&options, location.clone(), found)?;
    let again = Recipe::new((pinned, options, Code(open)), |(pinned, options, open)| {
        let (location, found) = pinned.find()?;
        Ok(open.0(&options, location, found)?)
    });
    Ok(Portable::with(here, again))
}

pub(crate) fn table(
    name: &'static str,
    location: &Location,
    Found { files, mut manifest }: Found,
    open: impl Fn(&File) -> Result<Box<dyn Reader>, Cause>,
) -> Result<Arc<dyn Source>> {
    let refuse = |cause| location.cannot_read(cause);
    let readers = files.iter().map(|(_, file)| open(file).map_err(|cause| file.cannot_read(cause)));
    let readers = readers.collect::<Result<Vec<_>>>()?;
    if let ([only], None) = (&readers[..], &manifest) {
        manifest = only.manifest().map_err(refuse)?;
    }
    let saved = manifest.as_ref().map(Manifest::schema).transpose().map_err(refuse)?;

    let mut fields = Vec::new();
    for (reader, (_, file)) in readers.iter().zip(&files) {
        unite(&mut fields, reader.schema(), &files[0].1)
            .map_err(|cause| file.cannot_read(cause))?;
    }
    let mut hive =
        hive::columns(files.iter().map(|(name, _)| &**name), saved.as_deref()).map_err(refuse)?;
    hive.retain(|(name, _)| fields.iter().all(|field| field.name() != name));
    fields.extend(
        hive.iter().map(|(name, values)| Field::new(name, values.data_type().clone(), true)),
    );
    // Only formats that have types of their own are given back the saved ones.
    let is_typed = manifest.as_ref().is_some_and(|manifest| !manifest.partitions.is_empty());
    let schema = match saved {
        Some(saved) if is_typed || files.is_empty() => saved,
        _ => Arc::new(Schema::new(fields)),
    };

    let constants =
        hive.into_iter().filter_map(|(name, values)| Some((schema.index_of(&name).ok()?, values)));
    let blocks = readers
        .iter()
        .enumerate()
        .flat_map(|(at, r)| (0..r.blocks()).map(move |block| (at, block)));
    let (constants, blocks): (_, Vec<_>) = (constants.collect(), blocks.collect());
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

    let members = files.into_iter().zip(readers).map(|((_, file), reader)| {
        let own: HashMap<_, _> =
            reader.schema().fields().iter().map(|f| f.name()).zip(0..).collect();
        let positions =
            schema.fields().iter().map(|field| own.get(field.name()).copied()).collect();
        Member { file, reader, positions }
    });
    let (members, partitions, place) =
        (members.collect(), partitions.collect(), location.to_string());
    Ok(Arc::new(Files { name, place, schema, members, constants, blocks, partitions, known }))
}

/// Widens `fields` to hold the next file's too.
fn unite(fields: &mut Vec<Field>, next: &Schema, first: &File) -> Result<(), Cause> {
    if fields.is_empty() {
        fields.extend(next.fields().iter().map(|field| field.as_ref().clone()));
        return Ok(());
    }
    let (first, mut own) = (first.place(), HashMap::new());
    own.extend(next.fields().iter().map(|field| (field.name().clone(), field)));
    for field in fields {
        let name = field.name().clone();
        let theirs =
            own.remove(&name).ok_or_else(|| format!("it lacks the column `{name}` of {first}"))?;
        let common = match (field.data_type(), theirs.data_type()) {
            (ours, theirs) if ours == theirs => ours.clone(),
            (DataType::Null, other) | (other, DataType::Null) => other.clone(),
            (DataType::Dictionary(_, values), other) if is_text(values) && is_text(other) => {
                DataType::Dictionary(Box::new(DataType::Int32), values.clone())
            }
            (ours, theirs) if is_text(ours) && is_text(theirs) => ours.clone(),
            (ours, theirs) => {
                let fix = "read the files apart, and cast or concat them";
                return Err(
                    format!("`{name}` is {theirs} here, but {ours} in {first}; {fix}").into()
                );
            }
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
        (at, block): (usize, usize),
        columns: &[usize],
    ) -> Result<RecordBatch, Cause> {
        let Member { reader, positions, .. } = &self.members[at];
        let mut own: Vec<_> = columns.iter().filter_map(|&column| positions[column]).collect();
        own.sort_unstable();
        let batch = reader.read(block, &own)?;
        let arrays = columns.iter().map(|&column| {
            let array = match (positions[column], self.constants.get(&column)) {
                (Some(position), _) => batch.column(own.partition_point(|&p| p < position)).clone(),
                (None, Some(values)) => {
                    gather(values, &UInt32Array::from(vec![at as u32; batch.num_rows()]))?
                }
                (None, None) => {
                    return Err(format!("it lacks `{}`", self.schema.field(column).name()).into());
                }
            };
            Ok::<_, Cause>(cast(&array, self.schema.field(column).data_type())?)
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
        self.name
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
        self.members.iter().fold(0, |rows, member| member.reader.rows().saturating_add(rows))
    }

    fn known(&self) -> &Known {
        &self.known
    }

    fn read(&self, block: usize, columns: &[usize]) -> Result<RecordBatch> {
        let block = self.blocks[block];
        self.read_block(block, columns)
            .map_err(|cause| self.members[block.0].file.cannot_read(cause))
    }

    fn ranges(&self, column: usize) -> Option<[ArrayRef; 2]> {
        if let Some(values) = self.constants.get(&column) {
            let files =
                UInt32Array::from_iter_values(self.blocks.iter().map(|block| block.0 as u32));
            return gather(values, &files).ok().map(|values| [values.clone(), values]);
        }
        let data_type = plain_type(self.schema.field(column).data_type());
        let of_member = |Member { reader, positions, .. }: &Member| {
            let [min, max] =
                reader.ranges(positions[column]?)?.map(|end| cast(&end, data_type).ok());
            Some([min?, max?])
        };
        let unknown =
            |member: &Member| [0; 2].map(|_| new_null_array(data_type, member.reader.blocks()));
        let ends: Vec<_> =
            self.members.iter().map(|m| of_member(m).unwrap_or_else(|| unknown(m))).collect();
        let [min, max] =
            [0, 1].map(|end| concat(data_type, ends.iter().map(|ends| ends[end].as_ref())).ok());
        Some([min?, max?])
    }
}

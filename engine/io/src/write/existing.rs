//! What a folder holds already, and whether a write may replace that or add to it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use arrow::datatypes::{Schema, SchemaRef};
use shardframe_kernels::{can_convert, is_text, plain_type};

use super::{Format, Mode, Output, foreign};
use crate::hive::{self, Key};
use crate::manifest::MANIFEST;
use crate::storage::{Found, Journal, Listing, part_number};
use crate::{Cause, Location, saved_schema};

/// In the name of the one part of a frame without rows, which only holds its columns.
pub(super) const PLACEHOLDER: &str = "part-00000-empty";

fn is_placeholder(name: &Path) -> bool {
    name.to_string_lossy().starts_with(PLACEHOLDER)
}

/// What a write needs to know of the files that stay.
#[derive(Default)]
pub(super) struct Existing {
    /// The number of the first new part, so that it is read after the old ones.
    pub next_part: usize,
    pub has_parts: bool,
    /// Whether another program has written or changed them, so that no schema is saved for them.
    pub is_foreign: bool,
    /// Those of the old parts. New ones get their order, since some programs go by position.
    pub columns: Option<SchemaRef>,
    /// The hive columns that the old parts hold too, as those of Polars do. New ones must as well.
    pub keys_in_files: Vec<String>,
    /// The old parts, if no schema is saved for them.
    pub foreign_files: Vec<PathBuf>,
    /// The folder's schema, if it has one that is not in [`saved_schema`]'s files.
    pub schema_to_save: Option<SchemaRef>,
}

impl Existing {
    /// Fails unless a frame with this schema may be written into the folder.
    pub fn check(
        location: &Location,
        output: &Output,
        schema: &SchemaRef,
        listing: Listing,
    ) -> Result<Self, Cause> {
        let mut existing = Self { schema_to_save: Some(schema.clone()), ..Self::default() };
        match output.mode {
            Mode::Create if !(listing.current.is_empty() && listing.pending.is_empty()) => {
                return Err(
                    "the folder is not empty; choose another, or use `Output::overwrite`, \
                            `append` or `overwrite_partitions`"
                        .into(),
                );
            }
            Mode::Create => return Ok(existing),
            Mode::Overwrite => {
                return check_replaces(output.format, listing.current_names()).map(|()| existing);
            }
            Mode::Append | Mode::OverwritePartitions => {}
        }

        let is_saved = listing.current_names().any(saved_schema::is_name);
        let Found { mut files, schema: saved, .. } =
            Found::among(listing, None, Some(output.format))?;
        files.retain(|(name, _)| !is_placeholder(name));
        if files.is_empty() {
            return Ok(existing);
        }
        for (name, _) in &files {
            check_layout(output, name)?;
        }
        let old = match &saved {
            Some(saved) => saved.clone(),
            None => foreign::columns_in(location, &files, output.format)?,
        };
        existing.is_foreign = saved.is_none();
        if existing.is_foreign {
            let in_files = output.partition_on.iter().filter(|name| old.index_of(name).is_ok());
            existing.keys_in_files = in_files.cloned().collect();
            existing.foreign_files = files.iter().map(|(name, _)| name.clone()).collect();
        }
        existing
            .check_fit(&old, schema, output)
            .map_err(|cause| format!("the frame does not fit the folder: {cause}"))?;
        existing.columns = Some(old);
        let last_part = files.iter().filter_map(|(name, _)| part_number(name)).max();
        existing.next_part = last_part.map_or(0, |last| last.saturating_add(1));
        existing.has_parts = true;
        existing.schema_to_save = saved.filter(|_| !is_saved);
        Ok(existing)
    }

    fn check_fit(&self, old: &Schema, new: &Schema, output: &Output) -> Result<(), Cause> {
        // Each line of JSON has the keys that it likes.
        if !(self.is_foreign && output.format == Format::JsonLines) {
            check_names(old, new, &output.partition_on)?;
        }
        check_types(old, new, output, self.is_foreign)?;
        foreign::check_keys(&self.foreign_files, old, new)
    }
}

fn check_layout(output: &Output, name: &Path) -> Result<(), Cause> {
    let columns = Vec::from_iter(hive::pairs(name).map(|[column, _]| column));
    let is_other_format = Format::ALL.iter().any(|f| *f != output.format && f.is_name(name));
    if is_other_format {
        Err(format!("the folder has {}, which is in another format", name.display()).into())
    } else if columns != output.partition_on {
        let (name, given) = (name.display(), &output.partition_on);
        Err(format!("{name} is partitioned on {columns:?}, but `partition_on` has {given:?}")
            .into())
    } else {
        Ok(())
    }
}

fn check_names(old: &Schema, new: &Schema, partition_on: &[String]) -> Result<(), String> {
    for (has, lacks, owner) in [(old, new, "folder"), (new, old, "frame")] {
        let mut names = has.fields().iter().map(|field| field.name());
        let is_extra =
            |name: &&String| lacks.index_of(name).is_err() && !partition_on.contains(name);
        if let Some(name) = names.find(is_extra) {
            return Err(format!("only the {owner} has the column `{name}`"));
        }
    }
    Ok(())
}

/// Other programs refuse a folder whose files differ in a type, even if one holds the other.
fn check_types(
    old: &Schema,
    new: &Schema,
    output: &Output,
    is_foreign: bool,
) -> Result<(), String> {
    for field in new.fields() {
        let name = field.name();
        let Ok(old) = old.field_with_name(name) else { continue };
        let [was, is] = [old.data_type(), field.data_type()];
        let [plain_was, plain_is] = [was, is].map(plain_type);
        let has_same_values = if is_foreign && !output.format.has_types() {
            foreign::keeps_inferred_type(was, is, output.format)
        } else {
            (is_text(was) && is_text(is))
                || (plain_was.equals_datatype(plain_is) && (was == is || can_convert(is, was)))
        };
        let is_in_files = is_foreign || !output.partition_on.contains(name);
        let stores_codes = output.format == Format::Parquet && is_in_files;
        let is_coded_alike = (was == plain_was) == (is == plain_is);
        if !has_same_values || (stores_codes && !is_coded_alike) {
            return Err(format!("`{name}` is {is} here, but {was} there; cast it to that"));
        }
    }
    Ok(())
}

/// The files among `listing` that a write takes the place of, given the hive folders that it has.
pub(super) fn covered<'a>(
    listing: &'a Listing,
    output: &Output,
    (schema, written): (&Schema, &HashSet<Key>),
    has_new_schema: bool,
) -> Result<HashSet<&'a Path>, Cause> {
    let names = listing.current_names().chain(listing.pending.iter().map(PathBuf::as_path));
    let mut covered = HashSet::new();
    match output.mode {
        Mode::Create | Mode::Overwrite => covered.extend(names),
        Mode::Append => {}
        Mode::OverwritePartitions => {
            let is_in_partition = |name: &&Path| {
                hive::pairs(name).map(|[column, _]| column).eq(output.partition_on.iter().cloned())
            };
            let names = Vec::from_iter(names.filter(is_in_partition));
            // By value, since writers escape names and spell null in many ways.
            let columns = hive::columns(names.iter().copied(), Some(schema));
            for (name, values) in &columns {
                let own = plain_type(schema.field_with_name(name)?.data_type());
                if values.data_type() != own {
                    return Err(format!("the folders of `{name}` are not all {own}").into());
                }
            }
            let keys = hive::keys(&columns, names.len())?;
            let named = names.iter().zip(keys).filter(|(_, key)| written.contains(key));
            covered.extend(named.map(|(name, _)| *name));
            // This write's count stands for them, so that they do not pile up.
            let counts = listing.current_names().filter(|n| saved_schema::count_in(n).is_some());
            covered.extend(counts);
        }
    }
    let is_outdated =
        |name: &&Path| is_placeholder(name) || (has_new_schema && saved_schema::is_name(name));
    covered.extend(listing.current_names().filter(is_outdated));
    check_replaces(output.format, listing.current_names().filter(|name| covered.contains(name)))?;
    Ok(covered)
}

/// Fails unless files of these names may be deleted.
fn check_replaces<'a>(
    format: Format,
    mut names: impl Iterator<Item = &'a Path>,
) -> Result<(), Cause> {
    // What writers and file managers leave beside data.
    let marks = [MANIFEST, "_SUCCESS", "_metadata", "_common_metadata", ".DS_Store"];
    let is_mark = |name: &Path| {
        marks.iter().any(|mark| name.ends_with(mark))
            || name.extension().is_some_and(|end| end == "crc")
            || name.to_string_lossy().ends_with("_$folder$")
            || saved_schema::is_name(name)
            || saved_schema::count_in(name).is_some()
            || Journal::is_name(name)
    };
    match names.find(|name| !format.is_name(name) && !is_mark(name)) {
        Some(other) => {
            Err(format!("the folder is not replaced, since it also has {}", other.display()).into())
        }
        None => Ok(()),
    }
}

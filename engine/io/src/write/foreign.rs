//! Whether new parts suit a folder that has no saved schema, as when another program wrote it.
//!
//! Readers find its types from its text and from the names of its hive folders. So new parts must
//! not change what they find, and must spell a value as the old ones do.

use std::path::{Path, PathBuf};

use arrow::datatypes::{DataType, Schema, SchemaRef};
use shardframe_kernels::{always_converts, common_type, is_text, plain_type};

use super::Format;
use crate::storage::File;
use crate::{Cause, Location, csv, hive, json, read_ipc, read_parquet};

/// The columns that are in `files`, of which there is at least one.
pub(super) fn columns_in(
    folder: &Location,
    files: &[(PathBuf, File)],
    format: Format,
) -> Result<SchemaRef, Cause> {
    let first = folder.join(&files[0].0);
    Ok(match format {
        Format::Parquet => read_parquet(&first)?.schema().clone(),
        Format::Ipc => read_ipc(&first)?.schema().clone(),
        Format::Csv => csv::schema_for_append(files)?,
        Format::JsonLines => json::inferred_schema(files.iter().map(|(_, file)| file))?,
    })
}

/// Whether a column of text that reads as `was` still does with values of the type `is`.
pub(super) fn keeps_inferred_type(was: &DataType, is: &DataType, format: Format) -> bool {
    let is = plain_type(is);
    if *was == DataType::Null || (is_text(was) && is_text(is)) {
        return true;
    }
    let is_held = match was.is_numeric() && is.is_numeric() {
        true => always_converts(is, was),
        false => common_type(was, is).is_some_and(|common| common.equals_datatype(was)),
    };
    // The types of CSV come from a sample, which may have only new rows.
    let kind = |t: &DataType| (t.is_integer(), t.is_floating(), *t == DataType::Date32);
    is_held && (format != Format::Csv || kind(was) == kind(is))
}

/// Fails unless the frame's types give each hive folder of `files` the name that it has.
pub(super) fn check_keys(files: &[PathBuf], in_files: &Schema, new: &Schema) -> Result<(), Cause> {
    let names = || files.iter().map(PathBuf::as_path);
    let inferred = hive::columns(names(), None);
    for (column, (_, read)) in hive::columns(names(), Some(new)).iter().zip(&inferred) {
        let (name, values) = column;
        let is = plain_type(new.field_with_name(name)?.data_type());
        let stored = in_files.field_with_name(name).ok();
        let was = stored.map_or(read.data_type(), |field| field.data_type());
        let misfit = format!("`{name}` is {is} here, but {was} there");

        let has_integers = was.is_integer() && read.null_count() < read.len();
        let reads_alike =
            (!has_integers || is.is_integer()) && values.null_count() == read.null_count();
        if values.data_type() != is || (stored.is_none() && !reads_alike) {
            return Err(match is_text(is) && is_text(was) {
                true => format!("a folder of `{name}` spells null as a word, which is text here"),
                false => format!("{misfit}; cast it to that"),
            }
            .into());
        }
        for (file, key) in names().zip(hive::keys(std::slice::from_ref(column), files.len())?) {
            let Some([_, theirs]) = hive::pairs(file).find(|[own, _]| own == name) else {
                continue;
            };
            let ours = match &key[0] {
                Some(ours) => ours.as_str(),
                None if is.is_floating() && theirs.eq_ignore_ascii_case("nan") => "NaN",
                None => continue,
            };
            if ours != theirs {
                let spelling = format!("its folder `{name}={theirs}` would be `{name}={ours}`");
                return Err(match stored {
                    Some(_) => format!("{spelling} here; write to another folder"),
                    None => format!("{misfit}, and {spelling}; cast it to text of that form"),
                }
                .into());
            }
        }
    }
    Ok(())
}

/// Fails if the hive folders of the `new` files would change how any folder's name is read.
pub(super) fn check_new_keys(
    [old, new]: [&[PathBuf]; 2],
    in_files: &[String],
    schema: &Schema,
) -> Result<(), Cause> {
    let all: Vec<&Path> = old.iter().chain(new).map(PathBuf::as_path).collect();
    let before = hive::columns(all[..old.len()].iter().copied(), None);
    let written = hive::columns(all[old.len()..].iter().copied(), Some(schema));
    let after = hive::columns(all.iter().copied(), None);
    for (((name, before), (_, written)), (_, after)) in before.iter().zip(&written).zip(&after) {
        let (kept, added) = (after.slice(0, old.len()), after.slice(old.len(), new.len()));
        let are_null = before.null_count() == old.len() && kept.null_count() == old.len();
        let is_same = (are_null || *kept == **before) && added.null_count() == written.null_count();
        if !is_same && !in_files.contains(name) {
            return Err(format!(
                "the frame does not fit the folder: with the new values of `{name}`, the names of \
                 its folders would be read as other values; write to another folder"
            )
            .into());
        }
    }
    Ok(())
}

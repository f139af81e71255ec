//! Finds the files that a location means.

use std::path::{Path, PathBuf};

use arrow::datatypes::SchemaRef;
use glob::{MatchOptions, Pattern};

use super::names::{Holds, holds, is_hidden, is_part, natural_order};
use super::{File, Listing, Location, Store};
use crate::manifest::Manifest;
use crate::{Cause, Format, Result, saved_schema};

#[derive(Default)]
pub(crate) struct Found {
    /// In order, each with its path below the folder or the fixed start of the glob.
    pub files: Vec<(PathBuf, File)>,
    /// If release 0.1 wrote exactly these files.
    pub manifest: Option<Manifest>,
    /// That of the frame which Shardframe wrote there, if the folder has it.
    pub schema: Option<SchemaRef>,
}

impl Found {
    pub fn each(&self) -> impl Iterator<Item = &File> + Clone {
        self.files.iter().map(|(_, file)| file)
    }

    /// The files of a folder that match `pattern`, or without one its files of `format`.
    pub fn among(
        listing: Listing,
        pattern: Option<&Pattern>,
        format: Option<Format>,
    ) -> Result<Self, Cause> {
        let is_as_written = |format: Format| {
            format.has_types()
                || saved_schema::unaccounted_bytes(listing.current.iter(), format) == 0
        };
        let saved = saved_schema::parse(listing.current_names());
        let saved = saved.filter(|_| format.is_some_and(is_as_written));
        if pattern.is_none() && listing.current_names().any(|name| name.starts_with("_delta_log")) {
            return Err("it is a Delta table, whose files also hold the rows that were deleted \
                        or replaced; to read them all the same, use a glob"
                .into());
        }
        let mut files = listing.current;
        files.retain(|(name, _)| !is_hidden(name));
        files.sort_by_cached_key(|(name, _)| (natural_order(name), name.clone()));
        if let Some(pattern) = pattern {
            let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
            files.retain(|(name, _)| pattern.matches_path_with(name, options));
        } else if let Some(format) = format {
            files.retain(|(name, _)| is_part(name, format));
            check_one_format(&files, format)?;
        }

        let manifest = listing.manifest.filter(|all| pattern.is_none() && all.lists(&files));
        let schema = manifest.as_ref().map(Manifest::schema).transpose()?.or(saved);
        Ok(Self { files, manifest, schema })
    }
}

fn check_one_format(files: &[(PathBuf, File)], format: Format) -> Result<(), Cause> {
    let first_with = |kind| files.iter().find(|(name, _)| holds(name, format) == kind);
    match (first_with(Holds::TheFormat), first_with(Holds::OtherData)) {
        (Some((own, _)), Some((other, _))) => Err(format!(
            "beside {} it has {}, which may hold rows too; move that, or choose the files with a \
             glob such as `**/*.{}`",
            own.display(),
            other.display(),
            own.extension().unwrap_or_default().display()
        )
        .into()),
        _ => Ok(()),
    }
}

pub(crate) fn find(location: &Location, format: impl Into<Option<Format>>) -> Result<Found> {
    let format = format.into();
    let found = location.open().and_then(|(store, path)| find_in(&store, &path, format));
    match found.map_err(|cause| location.cannot_read(cause))? {
        Found { files, manifest: None, .. } if files.is_empty() => {
            Err(location.cannot_read("there is no such file, nor any in such a folder or glob"))
        }
        found => Ok(found),
    }
}

fn find_in(store: &Store, path: &Path, format: Option<Format>) -> Result<Found, Cause> {
    let is_pattern = |part: &Path| part.to_string_lossy().contains(['*', '?', '[']);
    let exists = |part: &Path| matches!(store, Store::Local) && part.exists();
    let folder = path.ancestors().find(|part| !is_pattern(part) || exists(part)).unwrap_or(path);
    if folder == path {
        return match store.file(path)? {
            Some(file) => Ok(Found { files: vec![(PathBuf::new(), file)], ..Found::default() }),
            None => Found::among(Listing::of(store, folder, None)?, None, format),
        };
    }
    let pattern = path.strip_prefix(folder)?.to_string_lossy();
    let depth = (!pattern.contains("**")).then(|| pattern.split('/').count());
    Found::among(Listing::of(store, folder, depth)?, Some(&Pattern::new(&pattern)?), format)
}

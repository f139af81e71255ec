//! The types of a folder of text that Shardframe wrote, which only its manifest has.

use arrow::datatypes::Field;
use shardframe_kernels::plain_type;

use crate::storage::Found;
use crate::{Cause, hive};

/// The columns that are in the files, if those are the ones that the manifest lists.
pub(crate) fn saved_fields(found: &Found) -> Result<Option<Vec<Field>>, Cause> {
    let Some(manifest) = &found.manifest else { return Ok(None) };
    let schema = manifest.schema()?;
    let in_folder_names =
        hive::columns(found.files.iter().map(|(name, _)| &**name), Some(&schema))?;
    let fields = schema.fields().iter();
    let in_files = fields.filter(|f| in_folder_names.iter().all(|(name, _)| name != f.name()));
    let plain = in_files.map(|f| Field::new(f.name(), plain_type(f.data_type()).clone(), true));
    Ok(Some(plain.collect()))
}

//! Reads a footer, and corrects what writers are known to get wrong in it.

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader,
    RowGroupMetaData,
};
use parquet::file::reader::ChunkReader;

use super::thrift::without_private_fields;
use crate::Cause;

/// No page starts within the `PAR1` that a file starts with.
const MAGIC_BYTES: i64 = 4;

/// The header of a dictionary page is shorter than this.
const DICTIONARY_HEADER_BYTES: i64 = 100;

pub(super) fn read(file: &impl ChunkReader) -> Result<ParquetMetaData, Cause> {
    let (stored, footer_start) = decode(file)?;
    let (whole, mut groups) = (stored.file_metadata(), stored.row_groups().to_vec());

    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        check_offsets(chunk)?;
    }
    if whole.created_by().is_some_and(omits_dictionary_headers) {
        extend_chunks(&mut groups, footer_start as i64)?;
    }
    // Some writers leave the file's own count at 0.
    let mut rows = 0_i64;
    for (number, group) in groups.iter().enumerate() {
        check_rows(number, group)?;
        rows = rows.saturating_add(group.num_rows());
    }
    let whole = FileMetaData::new(
        whole.version(),
        rows,
        whole.created_by().map(String::from),
        whole.key_value_metadata().cloned(),
        whole.schema_descr_ptr(),
        whole.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(whole, groups))
}

/// The footer as it is stored, and where it starts.
fn decode(file: &impl ChunkReader) -> Result<(ParquetMetaData, u64), Cause> {
    let too_short = "it is cut short, or is no Parquet file";
    let end = file.len().checked_sub(FOOTER_SIZE as u64).ok_or(too_short)?;
    let tail = FooterTail::try_from(&file.get_bytes(end, FOOTER_SIZE)?[..])?;
    if tail.is_encrypted_footer() {
        return Err("it is encrypted".into());
    }
    let start = end.checked_sub(tail.metadata_length() as u64).ok_or(too_short)?;
    let bytes = file.get_bytes(start, tail.metadata_length())?;
    let footer = ParquetMetaDataReader::decode_metadata(&bytes).or_else(|error| {
        ParquetMetaDataReader::decode_metadata(&without_private_fields(&bytes).ok_or(error)?)
    });
    Ok((footer?, start))
}

fn check_offsets(chunk: &mut ColumnChunkMetaData) -> Result<(), Cause> {
    if let Some(other) = chunk.file_path().filter(|path| !path.is_empty()) {
        return Err(format!("it only describes other files, such as {other}; read those").into());
    }
    let data = chunk.data_page_offset();
    if data < 0 || chunk.compressed_size() < 0 {
        return Err(format!("its footer is damaged at column {}", chunk.column_path()).into());
    }
    // Some writers put 0 for "none". A dictionary comes first, unless there is no data page.
    let is_impossible = |start: i64| start < MAGIC_BYTES || (data >= MAGIC_BYTES && start > data);
    if chunk.dictionary_page_offset().is_some_and(is_impossible) {
        *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
    }
    Ok(())
}

/// Before 1.2.9, parquet-mr left the header of the dictionary page out of a chunk's size.
fn omits_dictionary_headers(created_by: &str) -> bool {
    let Some(rest) = created_by.strip_prefix("parquet-mr") else { return false };
    let numbers = rest.trim_start_matches(" version ").split(['.', '-', ' ']);
    let version = Vec::from_iter(numbers.map_while(|number| number.parse::<u32>().ok()));
    version < vec![1, 2, 9]
}

/// Lets each chunk reach up to what follows it, where the gap could be such a header.
fn extend_chunks(groups: &mut [RowGroupMetaData], footer_start: i64) -> Result<(), Cause> {
    let start_of = |chunk: &ColumnChunkMetaData| chunk.byte_range().0 as i64;
    let mut starts = Vec::from_iter(groups.iter().flat_map(|group| group.columns()).map(start_of));
    starts.sort_unstable();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        let start = start_of(chunk);
        let next = starts.get(starts.partition_point(|&other| other <= start));
        let size = next.unwrap_or(&footer_start) - start;
        if (1..DICTIONARY_HEADER_BYTES).contains(&size.saturating_sub(chunk.compressed_size())) {
            *chunk = chunk.clone().into_builder().set_total_compressed_size(size).build()?;
        }
    }
    Ok(())
}

/// `len` answers from a row group's count alone, so its columns must bear that out.
fn check_rows(number: usize, group: &RowGroupMetaData) -> Result<(), Cause> {
    let rows = group.num_rows();
    let flat = group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() == 0);
    let counts = Vec::from_iter(flat.map(ColumnChunkMetaData::num_values));
    match counts.first() {
        _ if rows < 0 => Err(format!("its row group {number} counts {rows} rows").into()),
        Some(&values) if !counts.contains(&rows) => Err(miscounted(number, rows, values)),
        _ => Ok(()),
    }
}

pub(super) fn miscounted(row_group: usize, counted: i64, found: i64) -> Cause {
    format!("it is damaged: row group {row_group} counts {counted} rows, but has {found}").into()
}

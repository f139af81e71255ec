//! Decodes some rows of a column chunk, and keeps its dictionary.
//!
//! Arrow's reader looks up every value in the dictionary before a filter can see it. This one covers the
//! usual types in the plain and the dictionary encoding, and skips the pages that have no wanted row.
//! Anything else, and any damage, gives None, and is left to Arrow's reader and its messages.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryViewArray, Decimal128Array, NullBufferBuilder, PrimitiveArray, UInt32Array,
    make_view, new_null_array,
};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, DataType, Float64Type, Int32Type, Int64Type,
};
use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use shardframe_kernels::{as_text, cast, coded};

use super::hybrid::{self, Wanted};

/// A dictionary is kept if it has this many rows for each of its values.
const ROWS_PER_VALUE: usize = 4;

/// `count` is the number of rows in the chunk.
pub(super) fn column<P: PageReader>(
    chunk: &ColumnChunkMetaData,
    to: &DataType,
    (count, rows): (u32, Option<&[u32]>),
    pages: impl FnOnce() -> Option<P>,
) -> Option<ArrayRef> {
    use DataType::*;
    use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    #[expect(deprecated, reason = "old writers list it for levels that a flat column lacks")]
    let is_known =
        |it| matches!(it, PLAIN | PLAIN_DICTIONARY | RLE | RLE_DICTIONARY | Encoding::BIT_PACKED);
    if !chunk.encodings().all(is_known) {
        return None;
    }
    let read = match (chunk.column_type(), to) {
        (Type::INT32, Int32 | Date32 | Decimal128(..)) => Chunk::read::<Numbers<Int32Type>>,
        (Type::INT64, Int64 | Timestamp(..) | Decimal128(..)) => Chunk::read::<Numbers<Int64Type>>,
        (Type::DOUBLE, Float64) => Chunk::read::<Numbers<Float64Type>>,
        (Type::BYTE_ARRAY, Utf8View) => Chunk::read::<Texts>,
        // Arrow copies a whole column of these sooner than it is viewed and then copied.
        (Type::BYTE_ARRAY, Utf8 | LargeUtf8)
            if rows.is_some() || chunk.dictionary_page_offset().is_some() =>
        {
            Chunk::read::<Texts>
        }
        _ => return None,
    };
    let is_optional = chunk.column_descr().max_def_level() > 0;
    read(&Chunk { to, count, rows, is_optional }, &mut pages()?)
}

/// The values of a dictionary page, and then those of any plain pages.
trait Values: Default {
    fn len(&self) -> usize;
    /// Keeps those at `codes`, each of which is below the length.
    fn pick(&mut self, codes: &[u32]);
    fn add_plain(&mut self, page: Bytes, wanted: Wanted) -> Option<()>;
    /// `is_sparse` says that they are few of the chunk's.
    fn finish(self, to: &DataType, nulls: Option<NullBuffer>, is_sparse: bool) -> Option<ArrayRef>;
}

struct Chunk<'a> {
    to: &'a DataType,
    count: u32,
    rows: Option<&'a [u32]>,
    is_optional: bool,
}

impl Chunk<'_> {
    fn read<V: Values>(&self, pages: &mut dyn PageReader) -> Option<ArrayRef> {
        // The footer's count is not trusted with an allocation.
        let expected = self.rows.map_or(self.count.min(1 << 20) as usize, <[u32]>::len);
        let (mut values, mut codes, mut nulls) =
            (V::default(), None::<Vec<u32>>, NullBufferBuilder::new(0));
        let (mut first, mut rest) = (0_u32, self.rows);
        while rest.is_none_or(|rest| !rest.is_empty()) {
            let Some(next) = pages.peek_next_page().ok()? else { break };
            let end = first.checked_add(u32::try_from(next.num_levels.unwrap_or(0)).ok()?)?;
            if !next.is_dict && rest.is_some_and(|rest| rest[0] >= end) {
                pages.skip_next_page().ok()?;
                first = end;
                continue;
            }
            let page = pages.get_next_page().ok()??;
            let count = page.num_values();
            if page.is_dictionary_page() {
                let is_first = codes.replace(Vec::with_capacity(expected)).is_none() && first == 0;
                values
                    .add_plain(page.buffer().clone(), Wanted { count, rows: None, first: 0 })
                    .filter(|()| is_first)?;
                continue;
            }
            let end = first.checked_add(count).filter(|&end| end <= self.count)?;
            let rows = rest
                .as_mut()
                .and_then(|rest| rest.split_off(..rest.partition_point(|&row| row < end)));
            let (levels, stored) = self.levels_and_values(&page)?;
            let mut positions = Vec::new();
            let wanted =
                without_nulls(&levels, Wanted { count, rows, first }, &mut nulls, &mut positions)?;
            match (page.encoding(), &mut codes) {
                _ if wanted.count == 0 => {}
                (Encoding::PLAIN, codes) => {
                    let before = values.len() as u32;
                    values.add_plain(stored, wanted)?;
                    codes.iter_mut().for_each(|codes| codes.extend(before..values.len() as u32));
                }
                (Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY, Some(codes)) => {
                    let (width, packed) = stored.split_first()?;
                    hybrid::decode(packed, u32::from(*width), wanted, codes)?;
                }
                _ => return None,
            }
            first = end;
        }
        let is_whole = nulls.len() == self.rows.map_or(self.count as usize, <[u32]>::len);
        is_whole.then(|| self.finish(values, codes, nulls.finish()))?
    }

    /// The levels are empty if there can be no null.
    fn levels_and_values(&self, page: &Page) -> Option<(Bytes, Bytes)> {
        let (mut levels, length) = match page {
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                let start =
                    Some(*rep_levels_byte_len as usize).filter(|&start| start <= buf.len())?;
                (buf.slice(start..), *def_levels_byte_len)
            }
            Page::DataPage { buf, .. } if !self.is_optional => (buf.clone(), 0),
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                let length = u32::from_le_bytes(*buf.first_chunk()?);
                (buf.slice(4..), length)
            }
            _ => return None,
        };
        let values =
            (length as usize <= levels.len()).then(|| levels.split_off(length as usize))?;
        match self.is_optional {
            true => (!levels.is_empty()).then_some((levels, values)),
            false => Some((Bytes::new(), values)),
        }
    }

    fn finish<V: Values>(
        &self,
        mut values: V,
        mut codes: Option<Vec<u32>>,
        nulls: Option<NullBuffer>,
    ) -> Option<ArrayRef> {
        let size = values.len();
        if let Some(nulls) = &nulls {
            if size == 0 {
                return Some(new_null_array(self.to, nulls.len()));
            }
            let mut spread = vec![0; nulls.len()];
            for (row, at) in nulls.valid_indices().zip(0..) {
                spread[row] = codes.as_ref().map_or(at, |codes| codes[at as usize]);
            }
            codes = Some(spread);
        }
        let is_sparse = self.rows.is_some_and(|rows| rows.len() < self.count as usize / 2);
        if let Some(codes) = codes {
            if codes.len() >= ROWS_PER_VALUE * size {
                let (codes, values) =
                    (UInt32Array::new(codes.into(), nulls), values.finish(self.to, None, false)?);
                return coded(codes, values);
            }
            (!codes.iter().fold(false, |any, &code| any | (code >= size as u32))).then_some(())?;
            values.pick(&codes);
        }
        values.finish(self.to, nulls, is_sparse)
    }
}

/// Notes which wanted rows are null, and gives the others as places among the page's stored values.
fn without_nulls<'a>(
    levels: &[u8],
    wanted: Wanted<'a>,
    nulls: &mut NullBufferBuilder,
    positions: &'a mut Vec<u32>,
) -> Option<Wanted<'a>> {
    let Wanted { count, rows, first } = wanted;
    if levels.is_empty() || hybrid::is_all_ones(levels, count) {
        nulls.append_n_non_nulls(rows.map_or(count as usize, <[u32]>::len));
        return Some(wanted);
    }
    let (mut are_valid, mut stored, mut rest) = (Vec::new(), 0, rows);
    hybrid::decode(levels, 1, Wanted { rows: None, ..wanted }, &mut are_valid)?;
    for (row, is_valid) in (first..).zip(are_valid) {
        let is_next =
            |rest: &mut &[u32]| rest.first() == Some(&row) && rest.split_off_first().is_some();
        if rest.as_mut().is_none_or(is_next) {
            nulls.append(is_valid == 1);
            positions.extend((is_valid == 1 && rows.is_some()).then_some(stored));
        }
        stored += is_valid;
    }
    Some(Wanted { count: stored, rows: rows.map(|_| &positions[..]), first: 0 })
}

struct Numbers<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    /// A whole page that follows them. It is copied late, since few of its values may be picked.
    page: Bytes,
}

impl<T: ArrowPrimitiveType> Default for Numbers<T> {
    fn default() -> Self {
        Self { values: Vec::new(), page: Bytes::new() }
    }
}

impl<T: ArrowPrimitiveType<Native: bytemuck::Pod>> Numbers<T> {
    const WIDTH: usize = size_of::<T::Native>();

    fn at(page: &[u8], position: u32) -> T::Native {
        bytemuck::pod_read_unaligned(&page[position as usize * Self::WIDTH..][..Self::WIDTH])
    }

    fn copy_page(&mut self) {
        let page = std::mem::take(&mut self.page);
        self.values
            .extend(page.chunks_exact(Self::WIDTH).map(bytemuck::pod_read_unaligned::<T::Native>));
    }
}

impl<T: ArrowPrimitiveType<Native: bytemuck::Pod>> Values for Numbers<T> {
    fn len(&self) -> usize {
        self.values.len() + self.page.len() / Self::WIDTH
    }

    fn pick(&mut self, codes: &[u32]) {
        if self.values.is_empty() {
            let page = &*std::mem::take(&mut self.page);
            self.values = codes.iter().map(|&code| Self::at(page, code)).collect();
        } else {
            self.copy_page();
            self.values = codes.iter().map(|&code| self.values[code as usize]).collect();
        }
    }

    fn add_plain(&mut self, page: Bytes, Wanted { count, rows, first }: Wanted) -> Option<()> {
        let bytes = page.get(..count as usize * Self::WIDTH)?;
        self.copy_page();
        match rows {
            Some(rows) => self.values.extend(rows.iter().map(|row| Self::at(bytes, row - first))),
            None => self.page = page.slice_ref(bytes),
        }
        Some(())
    }

    fn finish(mut self, to: &DataType, nulls: Option<NullBuffer>, _: bool) -> Option<ArrayRef> {
        self.copy_page();
        if !to.is_decimal() {
            return cast(&PrimitiveArray::<T>::new(self.values.into(), nulls), to).ok();
        }
        let digits =
            Vec::from_iter(self.values.iter().map(|it| i128::from(it.to_i64().unwrap_or(0))));
        Some(Arc::new(Decimal128Array::new(digits.into(), nulls).with_data_type(to.clone())))
    }
}

/// Views into the pages.
#[derive(Default)]
struct Texts {
    views: Vec<u128>,
    pages: Vec<Buffer>,
}

impl Values for Texts {
    fn len(&self) -> usize {
        self.views.len()
    }

    fn pick(&mut self, codes: &[u32]) {
        self.views = codes.iter().map(|&code| self.views[code as usize]).collect();
    }

    fn add_plain(&mut self, page: Bytes, Wanted { count, rows, first }: Wanted) -> Option<()> {
        let (mut start, mut rest, number) = (0, rows, self.pages.len() as u32);
        for row in first..first + count {
            let length = u32::from_le_bytes(*page.get(start..)?.first_chunk()?) as usize;
            let text = page.get(start + 4..)?.get(..length)?;
            let is_next =
                |rest: &mut &[u32]| rest.first() == Some(&row) && rest.split_off_first().is_some();
            if rest.as_mut().is_none_or(is_next) {
                self.views.push(make_view(text, number, start as u32 + 4));
            }
            start += 4 + length;
        }
        self.pages.push(page.into());
        Some(())
    }

    fn finish(self, to: &DataType, nulls: Option<NullBuffer>, is_sparse: bool) -> Option<ArrayRef> {
        // Without any buffer, the kernels know that all are short.
        let has_long =
            self.views.iter().any(|&view| view as u32 > arrow::array::MAX_INLINE_VIEW_LEN);
        let pages = if has_long { self.pages } else { Vec::new() };
        let texts = as_text(BinaryViewArray::try_new(self.views.into(), pages, nulls).ok()?)?;
        match to {
            DataType::Utf8View if is_sparse && has_long => Some(Arc::new(texts.gc())),
            _ => cast(&texts, to).ok(),
        }
    }
}

//! Hands lines to Arrow's decoder, and finds out which of them it refuses.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::json::reader::{Decoder, DecoderFactory, ReaderBuilder};

use crate::rejects::Fault;
use crate::text::line_end;

/// Lines are decoded this many at a time, and one by one only if one of them is bad.
const LINES_AT_ONCE: usize = 1024;

pub(super) struct LineDecoder {
    row: FieldRef,
    factory: Arc<dyn DecoderFactory>,
}

impl LineDecoder {
    /// Fails for a type that JSON cannot have.
    pub fn new(row: Field, factory: impl DecoderFactory + 'static) -> Result<Self, ArrowError> {
        let decoder = Self { row: row.into(), factory: Arc::new(factory) };
        decoder.arrow_decoder(1).map(|_| decoder)
    }

    /// The good lines in runs, and the faults of the others with their ends. With `is_strict` it
    /// stops at the first fault.
    pub fn decode(&self, text: &[u8], is_strict: bool) -> (Vec<ArrayRef>, Vec<(Fault, usize)>) {
        let (mut runs, mut faults) = (Vec::new(), Vec::new());
        for lines in filled_lines(text).chunks(LINES_AT_ONCE) {
            if let Ok(run) = self.decode_run(text, lines) {
                runs.push(run);
                continue;
            }
            for line in lines {
                match self.decode_run(text, std::slice::from_ref(line)) {
                    Ok(run) => runs.push(run),
                    Err(error) => faults.push((self.fault(line.start, error), line.end)),
                }
                if is_strict && !faults.is_empty() {
                    return (runs, faults);
                }
            }
        }
        (runs, faults)
    }

    fn arrow_decoder(&self, rows: usize) -> Result<Decoder, ArrowError> {
        ReaderBuilder::new_with_field(self.row.clone())
            .with_batch_size(rows)
            .with_coerce_primitive(true)
            .with_allow_non_finite_floats(true)
            .with_decoder_factory(self.factory.clone())
            .build_decoder()
    }

    fn decode_run(&self, text: &[u8], lines: &[Range<usize>]) -> Result<ArrayRef, ArrowError> {
        let refuse = |why: &str| ArrowError::JsonError(format!("it is not one JSON object: {why}"));
        let mut decoder = self.arrow_decoder(lines.len())?;
        for (before, line) in lines.iter().enumerate() {
            let line = with_surrogates_decoded(text[line.clone()].trim_ascii());
            match line[0] {
                b'{' => {}
                b'[' => return Err(refuse("it starts an array, and each line needs an object")),
                _ => return Err(refuse("it does not start with `{`")),
            }
            let used = decoder.decode(&line).map_err(|error| refuse(&message_of(error)))?;
            if used < line.len() || decoder.len() > before + 1 {
                return Err(refuse("more text follows the object"));
            }
            if decoder.has_partial_record() {
                return Err(refuse("it ends before the object does"));
            }
        }
        let batch = decoder.flush()?.ok_or_else(|| refuse("it is blank"))?;
        Ok(batch.column(0).clone())
    }

    fn fault(&self, position: usize, error: ArrowError) -> Fault {
        let message = message_of(error);
        let DataType::Struct(fields) = self.row.data_type() else {
            return Fault::new(position, message);
        };
        let in_column = fields.iter().find_map(|field| {
            let cause =
                message.strip_prefix(&format!("whilst decoding field '{}': ", field.name()))?;
            Some(Fault::new(position, cause).in_column(field.name()))
        });
        in_column.unwrap_or_else(|| Fault::new(position, message))
    }
}

fn message_of(error: ArrowError) -> String {
    match error {
        ArrowError::JsonError(message) => message,
        other => other.to_string(),
    }
}

fn filled_lines(text: &[u8]) -> Vec<Range<usize>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let end = line_end(text, start).unwrap_or(text.len());
        if !text[start..end].trim_ascii().is_empty() {
            lines.push(start..end);
        }
        start = end;
    }
    lines
}

/// Arrow 60 joins an escaped surrogate pair wrongly in every other plane, so that `\ud842\udfb7`
/// would become U+10BB7. It is given the character itself.
fn with_surrogates_decoded(line: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let hex = line.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
    };
    let (mut decoded, mut copied, mut from) = (Vec::new(), 0, 0);
    while let Some(len) = line.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        let at = from + len;
        from = at + 2;
        if let (Some(high @ 0xd800..=0xdbff), Some(low)) = (unit(at), unit(at + 6))
            && let Some(Ok(character)) = char::decode_utf16([high, low]).next()
        {
            decoded.extend_from_slice(&line[copied..at]);
            decoded.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            (copied, from) = (at + 12, at + 12);
        }
    }
    if copied == 0 {
        return line.into();
    }
    decoded.extend_from_slice(&line[copied..]);
    decoded.into()
}

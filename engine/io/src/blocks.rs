//! Cuts a text file into blocks of whole records, each of which is found without reading up to it.
//!
//! A block has the records that start within its share of the file. Its first line break ends a record
//! unless it is inside quotes, and that depends on the lines before. So a reader looks back, a block at
//! a time, until one of these is true:
//!
//! - Those lines end alike whether they began inside quotes or outside. Most with a quote do.
//! - They have had no closing quote for longer than a field may be.
//! - The file starts, or another reader has been here.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;

use crate::Cause;
use crate::storage::File;
use crate::text::{Text, line_breaks, line_end};

/// The default size of a block.
pub(crate) const BLOCK_BYTES: u64 = 16 << 20;

/// How far past its nominal end a block is read at first.
const OVERHANG_BYTES: u64 = 1 << 16;

/// No line is this long.
const MAX_LINE_BYTES: u64 = 1 << 28;

/// A row of several lines may have this much, or half a block. So one block is enough to look back.
const MAX_QUOTED_BYTES: u64 = 10 << 20;

/// More blocks than this in one file come from a mistaken block size.
const MAX_BLOCKS: u64 = 1_000_000;

/// A format in which a record may have line breaks, inside quotes. All bytes start with a line.
pub(crate) trait Quoting {
    /// Whether these lines end inside quotes. None if they begin there, and never leave.
    fn ends_inside(&self, lines: &[u8], begins_inside: bool) -> Option<bool>;

    /// The end of a record, from bytes that begin inside its quotes.
    fn end_from_inside(&self, bytes: &[u8]) -> Option<usize>;
}

/// What the lines of one block do to the quotes.
#[derive(Clone, Copy)]
struct Passage {
    /// Whether they end inside, if they begin outside and if they begin inside.
    ends_inside: [bool; 2],
    /// Their size, if they have no closing quote.
    unclosed_bytes: Option<u64>,
}

impl Passage {
    fn of(lines: &[u8], quoting: &dyn Quoting) -> Self {
        let both = |lines: &[u8]| [false, true].map(|begins| quoting.ends_inside(lines, begins));
        let tail =
            lines.len().checked_sub(OVERHANG_BYTES as usize).and_then(|at| line_end(lines, at));
        let settled = tail.map(|tail| both(&lines[tail..])).filter(|[a, b]| a == b);
        let ends = settled.unwrap_or_else(|| both(lines));
        let unclosed_bytes = ends[1].is_none().then_some(lines.len() as u64);
        Self { ends_inside: ends.map(|end| end.unwrap_or(true)), unclosed_bytes }
    }
}

#[derive(Default)]
struct Border {
    passage: OnceLock<Passage>,
    begins_inside: OnceLock<bool>,
}

/// The number of line breaks before some positions of a file.
type LineIndex = Arc<Mutex<BTreeMap<u64, usize>>>;

pub(crate) struct Blocks {
    text: Text,
    start: u64,
    block_bytes: u64,
    borders: Vec<Border>,
    lines: LineIndex,
}

/// Whole records, and where they are.
pub(crate) struct Block {
    pub bytes: Bytes,
    /// The whole text, decoded.
    pub file: File,
    pub start: u64,
    lines: LineIndex,
}

/// Some bytes from a position of the file on, of which those `within` are of interest.
struct Window {
    from: u64,
    bytes: Bytes,
    within: Range<usize>,
}

impl Window {
    fn own(&self) -> &[u8] {
        &self.bytes[self.within.clone()]
    }
}

impl Blocks {
    /// The first record is at `start` of the decoded text.
    pub fn new(text: Text, start: u64, block_bytes: u64) -> Result<Self, Cause> {
        if block_bytes == 0 || text.file.size / block_bytes > MAX_BLOCKS {
            return Err(
                format!("blocks of {block_bytes} bytes would be more than {MAX_BLOCKS}").into()
            );
        }
        let count = if text.is_plain() { text.file.size.div_ceil(block_bytes).max(1) } else { 1 };
        let borders = (0..count).map(|_| Border::default()).collect();
        Ok(Self { text, start, block_bytes, borders, lines: Arc::default() })
    }

    pub fn count(&self) -> usize {
        self.borders.len()
    }

    /// Without `quoting`, each line is a record.
    pub fn read(&self, block: usize, quoting: Option<&dyn Quoting>) -> Result<Block, Cause> {
        if !self.text.is_plain() {
            let (start, file) = (self.start, self.text.file.holding(self.text.start(u64::MAX)?.0));
            return Ok(Block {
                bytes: file.read(start..file.size)?,
                file,
                start,
                lines: self.lines.clone(),
            });
        }
        let mut window = self.lines_of(block)?;
        if let Some(quoting) = quoting.filter(|_| self.count() > 1 && !window.within.is_empty()) {
            let passage =
                *self.borders[block].passage.get_or_init(|| Passage::of(window.own(), quoting));
            let begins_inside = self.begins_inside(block, quoting)?;
            if begins_inside {
                window.within.start +=
                    quoting.end_from_inside(window.own()).unwrap_or(window.within.len());
            }
            if passage.ends_inside[usize::from(begins_inside)] && !window.within.is_empty() {
                let (end, most) = (window.within.end, self.max_quoted_bytes());
                let rest = |bytes: &[u8]| Some(end + quoting.end_from_inside(&bytes[end..])?);
                if !self.extend(&mut window, rest, most)? {
                    let fix =
                        "is a quote left open? If not, raise `block_size` to twice the row's size";
                    let start = last_record_start(window.own(), quoting);
                    return Err(self.too_long(window, start, (most, fix)));
                }
            }
        }
        Ok(self.block_of(window))
    }

    fn block_of(&self, Window { from, bytes, within }: Window) -> Block {
        let (file, lines) = (self.text.file.clone(), self.lines.clone());
        Block { start: from + within.start as u64, bytes: bytes.slice(within), file, lines }
    }

    fn max_quoted_bytes(&self) -> u64 {
        MAX_QUOTED_BYTES.max(self.block_bytes / 2)
    }

    /// The lines that start within a block's share of the file.
    fn lines_of(&self, block: usize) -> Result<Window, Cause> {
        let (file, nominal) = (&self.text.file, block as u64 * self.block_bytes);
        let limit = nominal.saturating_add(self.block_bytes).min(file.size);
        let is_first = nominal <= self.start;
        let from = if is_first { self.start } else { nominal - 1 };
        if from >= limit {
            return Ok(Window { from, bytes: Bytes::new(), within: 0..0 });
        }
        let (bytes, share) =
            (file.read(from..file.size.min(limit + OVERHANG_BYTES))?, (limit - from) as usize);
        let first = if is_first { Some(0) } else { line_end(&bytes, 0) };
        let mut window = Window { from, bytes, within: first.unwrap_or(share).min(share)..share };
        let rest = |bytes: &[u8]| line_end(bytes, share - 1);
        if !window.within.is_empty() && !self.extend(&mut window, rest, MAX_LINE_BYTES)? {
            let (last, fix) = (window.within.len() - 1, "does the file have line breaks?");
            return Err(self.too_long(window, last, (MAX_LINE_BYTES, fix)));
        }
        Ok(window)
    }

    /// For the row whose first line has this position among the window's own bytes.
    fn too_long(&self, window: Window, position: usize, (most, fix): (u64, &str)) -> Cause {
        let message = |line| format!("the row at line {line} is over {} MiB; {fix}", most >> 20);
        self.block_of(window).line_of(position).map_or_else(|cause| cause, |it| message(it).into())
    }

    /// Moves the window's end to where `find_end` says, or to the end of the file. False if that is `most` or further.
    fn extend(
        &self,
        window: &mut Window,
        find_end: impl Fn(&[u8]) -> Option<usize>,
        most: u64,
    ) -> Result<bool, Cause> {
        let (file, known) = (&self.text.file, window.within.end);
        loop {
            let is_all = window.from + window.bytes.len() as u64 == file.size;
            let end = find_end(&window.bytes).or(is_all.then_some(window.bytes.len()));
            let overhang = (end.unwrap_or(window.bytes.len()) - known) as u64;
            if overhang >= most {
                return Ok(false);
            }
            if let Some(end) = end {
                window.within.end = end;
                return Ok(true);
            }
            let further = (16 * overhang).clamp(OVERHANG_BYTES, most);
            window.bytes =
                file.read(window.from..file.size.min(window.from + known as u64 + further))?;
        }
    }

    /// Whether the first line of a block is inside quotes.
    fn begins_inside(&self, block: usize, quoting: &dyn Quoting) -> Result<bool, Cause> {
        // The passages from the block backwards, and how many of them follow the latest closing quote.
        let (mut passed, mut unclosed) = (Vec::<Passage>::new(), (0, 0));
        let mut is_inside = loop {
            let at = block - passed.len();
            if let Some(&known) =
                self.borders[at].begins_inside.get().or((at == 0).then_some(&false))
            {
                break known;
            }
            let passage = self.passage(at - 1, quoting)?;
            if passage.ends_inside[0] == passage.ends_inside[1] {
                break passage.ends_inside[0];
            }
            passed.push(passage);
            unclosed =
                passage.unclosed_bytes.map_or((0, 0), |bytes| (unclosed.0 + 1, unclosed.1 + bytes));
            if unclosed.1 >= self.max_quoted_bytes() {
                passed.truncate(passed.len() - unclosed.0);
                break false;
            }
        };
        for (back, passage) in passed.iter().enumerate().rev() {
            let _ = self.borders[block - back - 1].begins_inside.set(is_inside);
            is_inside = passage.ends_inside[usize::from(is_inside)];
        }
        Ok(*self.borders[block].begins_inside.get_or_init(|| is_inside))
    }

    fn passage(&self, block: usize, quoting: &dyn Quoting) -> Result<Passage, Cause> {
        let known = &self.borders[block].passage;
        if let Some(passage) = known.get() {
            return Ok(*passage);
        }
        let window = self.lines_of(block)?;
        Ok(*known.get_or_init(|| Passage::of(window.own(), quoting)))
    }
}

/// Of `lines` that start with a record, and end inside quotes.
fn last_record_start(lines: &[u8], quoting: &dyn Quoting) -> usize {
    let (mut start, mut at) = (0, 0);
    while let Some(end) = line_end(lines, at) {
        if quoting.ends_inside(&lines[at..end], at > start) == Some(false) {
            start = end;
        }
        at = end;
    }
    start
}

impl Block {
    /// The line of the file, from 1, that has this position of the block.
    pub fn line_of(&self, position: usize) -> Result<usize, Cause> {
        Ok(self.first_line()? + line_breaks(&self.bytes[..position]))
    }

    /// The same for positions that ascend.
    pub fn lines_of(&self, positions: impl Iterator<Item = usize>) -> Result<Vec<usize>, Cause> {
        let (mut lines, mut counted) = (Vec::new(), 0);
        for position in positions {
            let line = lines.last().map_or_else(|| self.first_line(), |&line| Ok(line))?;
            lines.push(line + line_breaks(&self.bytes[counted..position]));
            counted = position;
        }
        Ok(lines)
    }

    /// Only faults need lines, so they are counted on demand, and no part of the file twice.
    fn first_line(&self) -> Result<usize, Cause> {
        let mut known = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        let nearest = known.range(..=self.start).next_back();
        let (mut at, mut breaks) = nearest.map_or((0, 0), |(&at, &breaks)| (at, breaks));
        while at < self.start {
            let mut bytes = self.file.read(at..self.start.min(at + BLOCK_BYTES))?;
            if bytes.ends_with(b"\r") && at + (bytes.len() as u64) < self.start {
                bytes.truncate(bytes.len() - 1);
            }
            (at, breaks) = (at + bytes.len() as u64, breaks + line_breaks(&bytes));
            known.insert(at, breaks);
        }
        Ok(1 + breaks)
    }
}

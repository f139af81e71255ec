//! The values, cut into tiles of a few series by a few points.
//!
//! A chart loads one row of tiles, and a run or a comparison one column for each point. So every
//! value is shipped once, and no page loads them all.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use benchgate_stats::timeline::{Environment, Series};
use serde_json::{Value, json};

use super::folder::Folder;
use crate::Error;

pub(super) const SERIES: usize = 32;
pub(super) const POINTS: usize = 128;

/// The files, by row and column. A tile without any result has none.
pub(super) type Grid = Vec<Vec<Option<String>>>;

pub(super) fn write(environment: &Environment, folder: &mut Folder<'_>) -> Result<Grid, Error> {
    let all = environment.points.len();
    let mut grid = Grid::new();
    for series in environment.series.chunks(SERIES) {
        let columns = (0..all).step_by(POINTS).map(|start| start..all.min(start + POINTS));
        let files = columns.map(|points| tile(series, points).map(|it| folder.write_data(&it)));
        grid.push(files.map(Option::transpose).collect::<Result<_, _>>()?);
    }
    Ok(grid)
}

/// Series by series, as little-endian floats, with NaN where there is no value.
fn tile(all: &[Series], points: Range<usize>) -> Option<Value> {
    let (mut values, mut uncertainties, mut failures) = (Vec::new(), Vec::new(), BTreeMap::new());
    let mut has_values = false;
    let cells = all.iter().flat_map(|series| points.clone().map(move |point| (series, point)));
    for (cell, (series, point)) in cells.enumerate() {
        let index = series.index_at(point);
        has_values |= index.is_some();
        values.extend(index.map_or(f64::NAN, |at| series.values[at]).to_le_bytes());
        uncertainties.extend(index.map_or(f32::NAN, |at| series.uncertainties[at]).to_le_bytes());
        failures.extend(series.failure_at(point).map(|why| (cell, why)));
    }
    (has_values || !failures.is_empty()).then(|| {
        json!({
            "width": points.len(),
            "values": STANDARD.encode(values),
            "uncertainties": STANDARD.encode(uncertainties),
            "failures": failures,
        })
    })
}

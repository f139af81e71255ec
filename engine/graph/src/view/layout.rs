//! Places the nodes of a small graph in rows, so that edges go upwards and seldom cross.
//!
//! An edge that passes rows gets a waypoint in each, so that it goes around their nodes. Then each
//! node is moved, several times over, towards the middle of its neighbours.

const GAP: f64 = 18.0;
const SWEEPS: usize = 9;

pub(super) struct Layout {
    /// The row and the horizontal centre of each node, and after those of each waypoint.
    pub spots: Vec<(usize, f64)>,
    /// For each edge, the spots that it goes through, from its input to its reader.
    pub routes: Vec<Vec<usize>>,
    pub rows: usize,
    pub width: f64,
}

/// `edges` go from an earlier node to a later one, and are sorted by the later.
pub(super) fn lay_out(widths: &[f64], edges: &[(usize, usize)]) -> Layout {
    let mut spots: Vec<_> =
        rows_of(widths.len(), edges).into_iter().map(|row| (row, 0.0)).collect();
    let mut routes = Vec::new();
    for &(input, reader) in edges {
        let first = spots.len();
        spots.extend((spots[input].0 + 1..spots[reader].0).map(|row| (row, 0.0)));
        routes.push(Vec::from_iter([input].into_iter().chain(first..spots.len()).chain([reader])));
    }
    let (mut below, mut above) = (vec![Vec::new(); spots.len()], vec![Vec::new(); spots.len()]);
    for step in routes.iter().flat_map(|route| route.windows(2)) {
        above[step[0]].push(step[1]);
        below[step[1]].push(step[0]);
    }
    let mut rows = vec![Vec::new(); spots.iter().map(|spot| spot.0 + 1).max().unwrap_or(0)];
    spots.iter().enumerate().for_each(|(spot, &(row, _))| rows[row].push(spot));

    let width_of = |spot: usize| widths.get(spot).copied().unwrap_or(0.0);
    for sweep in 0..SWEEPS {
        let neighbours = if sweep % 2 == 0 { &below } else { &above };
        for row in &mut rows {
            for &spot in row.iter().filter(|&&spot| !neighbours[spot].is_empty()) {
                let sum: f64 = neighbours[spot].iter().map(|&other| spots[other].1).sum();
                spots[spot].1 = sum / neighbours[spot].len() as f64;
            }
            row.sort_by(|&a, &b| spots[a].1.total_cmp(&spots[b].1));
            spread(row, &mut spots, width_of);
        }
        rows.reverse();
    }

    let edge = |side: f64| spots.iter().enumerate().map(move |(at, s)| s.1 + side * width_of(at));
    let left = edge(-0.5).fold(f64::INFINITY, f64::min);
    let width = edge(0.5).fold(left, f64::max) - left;
    spots.iter_mut().for_each(|spot| spot.1 -= left);
    Layout { spots, routes, rows: rows.len(), width: width.max(0.0) }
}

/// Each node is above its inputs, and one that has readers is just below the first of them.
fn rows_of(nodes: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut rows, mut readers) = (vec![0; nodes], vec![Vec::new(); nodes]);
    for &(input, reader) in edges {
        rows[reader] = rows[reader].max(rows[input] + 1);
        readers[input].push(reader);
    }
    for node in (0..nodes).rev() {
        rows[node] =
            readers[node].iter().map(|&reader| rows[reader] - 1).min().unwrap_or(rows[node]);
    }
    rows
}

/// Moves the spots of a row apart: halfway between pushing them right and pushing them left.
fn spread(row: &[usize], spots: &mut [(usize, f64)], width_of: impl Fn(usize) -> f64) {
    let distance = |at: usize| (width_of(row[at - 1]) + width_of(row[at])) / 2.0 + GAP;
    let mut right: Vec<_> = row.iter().map(|&spot| spots[spot].1).collect();
    let mut left = right.clone();
    for at in 1..row.len() {
        right[at] = right[at].max(right[at - 1] + distance(at));
    }
    for at in (1..row.len()).rev() {
        left[at - 1] = left[at - 1].min(left[at] - distance(at));
    }
    for (at, &spot) in row.iter().enumerate() {
        spots[spot].1 = (left[at] + right[at]) / 2.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_never_overlap_and_edges_rise_a_row_at_a_time() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let widths: Vec<_> = (0..rng.usize(1..20)).map(|_| 20.0 + rng.f64() * 90.0).collect();
            let pairs = (0..widths.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
            let edges: Vec<_> = pairs.filter(|_| rng.u8(..5) == 0).collect();
            let Layout { spots, routes, width, .. } = lay_out(&widths, &edges);
            for (a, b) in (0..widths.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
                let is_apart = (spots[a].1 - spots[b].1).abs() > (widths[a] + widths[b]) / 2.0;
                assert!(is_apart || spots[a].0 != spots[b].0, "seed {seed}");
            }
            assert!(spots.iter().all(|spot| (0.0..=width).contains(&spot.1)), "seed {seed}");
            let mut steps = routes.iter().flat_map(|route| route.windows(2));
            assert!(steps.all(|step| spots[step[0]].0 + 1 == spots[step[1]].0), "seed {seed}");
        }
    }
}

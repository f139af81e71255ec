//! Where to look next in a row of candidates, some of which do not build.

/// After this many failures among the candidates that are left, those between two failures are
/// taken to be broken too. Trying each one of a long broken stretch would take linear time.
const PATIENCE: usize = 6;

/// The middle of the longest untried stretch, or none if nothing is worth trying.
pub(super) fn next(is_broken: &[bool]) -> Option<usize> {
    let is_patient = is_broken.iter().filter(|&&broken| broken).count() < PATIENCE;
    let mut start = 0;
    let stretches = is_broken.split(|&broken| broken).map(|stretch| {
        let range = start..start + stretch.len();
        start = range.end + 1;
        range
    });
    let open =
        stretches.filter(|range| is_patient || range.start == 0 || range.end == is_broken.len());
    let longest = open.max_by_key(|range| range.len()).filter(|range| !range.is_empty())?;
    Some(longest.start + longest.len() / 2)
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// The candidates that are left, and how many were tried.
    fn search(
        commits: usize,
        culprit: usize,
        builds: impl Fn(usize) -> bool,
    ) -> (Range<usize>, usize) {
        let (mut low, mut bad, mut tries) = (0, commits - 1, 0);
        let mut is_broken = vec![false; commits];
        while let Some(at) = next(&is_broken[low..bad]).map(|at| low + at) {
            tries += 1;
            match (builds(at), at >= culprit) {
                (false, _) => is_broken[at] = true,
                (true, true) => bad = at,
                (true, false) => low = at + 1,
            }
        }
        (low..bad + 1, tries)
    }

    #[test]
    fn scattered_broken_commits_hide_only_their_neighbours() {
        let builds = |commit: usize| commit % 5 != 2;
        for culprit in 0..1000 {
            let (left, tries) = search(1000, culprit, builds);
            let is_hidden = !builds(culprit) || culprit > 0 && !builds(culprit - 1);
            assert!(
                left.contains(&culprit) && left.len() == 1 + usize::from(is_hidden),
                "{culprit}: {left:?}"
            );
            assert!(tries <= 18, "{culprit}: {tries}");
        }
    }

    #[test]
    fn a_long_broken_stretch_takes_logarithmic_time() {
        let broken = 30_000..70_000;
        for (culprit, expected) in
            [(50_000, 30_000..70_001), (29_999, 29_999..30_000), (70_001, 70_001..70_002)]
        {
            let (left, tries) = search(100_000, culprit, |commit| !broken.contains(&commit));
            assert_eq!(left, expected);
            assert!(tries <= 45, "{tries}");
        }
    }
}

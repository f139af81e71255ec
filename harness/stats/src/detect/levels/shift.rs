//! How large a step is and where exactly it lies, given about where it is.
//!
//! Neither assumes one bell-shaped cluster. On a pool of runners with two speeds,
//! the median jumps whenever the mix changes, though no code got slower.

/// How many points on each side are looked at.
const REACH: usize = 80;
/// No single point is trusted with more than this log-likelihood.
const MAX_WEIGHT: f64 = 6.0;
/// The chance that a step lies before its span, and that it lies after.
const TAIL: f64 = 0.025;

/// The shift that best lays the left side's values over the right side's: the
/// most common difference between a point of one and a point of the other.
pub(super) fn size(left: &[f64], right: &[f64], cluster_width: f64) -> f64 {
    let thin = |side: &[f64]| side.iter().step_by(side.len().div_ceil(REACH)).copied().collect();
    let (left, right): (Vec<_>, Vec<_>) = (thin(left), thin(right));
    let mut gaps: Vec<_> = left.iter().flat_map(|l| right.iter().map(move |r| r - l)).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    let within = |centre: f64, radius: f64| {
        let start = gaps.partition_point(|&gap| gap < centre - radius);
        &gaps[start..gaps.partition_point(|&gap| gap <= centre + radius)]
    };
    let candidates = gaps.iter().step_by(gaps.len().div_ceil(200));
    let densest = candidates.max_by_key(|&&gap| within(gap, 1.5 * cluster_width).len());
    // The median of the peak is steadier than its top, and exact where there is no noise.
    (0..4).fold(densest.copied().unwrap_or(0.0), |centre, _| {
        let peak = within(centre, 3.0 * cluster_width);
        peak.get(peak.len() / 2).copied().unwrap_or(centre)
    })
}

/// The earliest, the likeliest and the latest first index of the new level.
pub(super) fn place(values: &[f64], about: usize, shift: f64, cluster_width: f64) -> [usize; 3] {
    let start = about.saturating_sub(REACH);
    let near = &values[start..values.len().min(about + REACH)];
    let undone = |(i, value): (usize, &f64)| if start + i < about { *value } else { value - shift };
    let aligned: Vec<_> = near.iter().enumerate().map(undone).collect();
    let sharpness = 1.0 / cluster_width.powi(2);
    let kernel = |gap: f64| (1.0 + gap * gap * sharpness).powi(-2);
    // Without the point itself, which would vote for the side that it is on already.
    let density = |value: f64, own: usize| {
        let others = aligned[..own].iter().chain(&aligned[own + 1..]);
        0.02 + others.map(|other| kernel(value - other)).sum::<f64>()
    };

    let mut log_likelihoods = Vec::with_capacity(near.len());
    let mut sum = 0.0;
    for (i, &value) in near[..near.len() - 1].iter().enumerate() {
        sum += (density(value, i) / density(value - shift, i)).ln().clamp(-MAX_WEIGHT, MAX_WEIGHT);
        log_likelihoods.push(sum);
    }
    let top = log_likelihoods.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut total = 0.0;
    let accumulate = |log_likelihood: &f64| {
        total += (log_likelihood - top).exp();
        total
    };
    let chances: Vec<_> = log_likelihoods.iter().map(accumulate).collect();
    [TAIL, 0.5, 1.0 - TAIL].map(|share| start + 1 + chances.partition_point(|&c| c < share * total))
}

/// Whether both sides have the same speeds and only their shares differ. The shift then
/// leaves clearly more points with no like on the other side than no shift does.
pub(super) fn is_new_mix(left: &[f64], right: &[f64], shift: f64, cluster_width: f64) -> bool {
    let (left, right) =
        (&left[left.len().saturating_sub(REACH)..], &right[..right.len().min(REACH)]);
    let strangers = |side: &[f64], other: &[f64], shift: f64| {
        let alone = |value: &&f64| other.iter().all(|o| (*value + shift - o).abs() > cluster_width);
        side.iter().filter(alone).count() as f64 / side.len() as f64
    };
    let misfit = |shift: f64| strangers(left, right, shift) + strangers(right, left, -shift);
    shift.abs() > 4.0 * cluster_width && misfit(shift) > misfit(0.0) + 0.15
}

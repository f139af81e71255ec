//! Averages that a few wild values cannot move. Each needs at least one value.

pub struct Trimmed {
    pub mean: f64,
    /// Tukey and McLaughlin's, from the winsorised variance. NaN for one value.
    pub standard_error: f64,
    pub degrees_of_freedom: f64,
}

/// The mean without `cut` values at each end, and its uncertainty.
pub fn trimmed(values: impl Iterator<Item = f64>, cut: usize) -> Trimmed {
    let values = sorted(values);
    let kept = &values[cut..values.len() - cut];
    let (least, most) = (kept[0], kept[kept.len() - 1]);
    let winsorised = || values.iter().map(|value| value.max(least).min(most));
    let centre = winsorised().sum::<f64>() / values.len() as f64;
    let squares: f64 = winsorised().map(|value| (value - centre).powi(2)).sum();
    let count = kept.len() as f64;
    Trimmed {
        mean: kept.iter().sum::<f64>() / count,
        standard_error: (squares / (count * (count - 1.0))).sqrt(),
        degrees_of_freedom: count - 1.0,
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

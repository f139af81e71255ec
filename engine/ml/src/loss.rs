/// What a classifier pays for a row, as a function of its margin: its side times its decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// Of a linear support vector machine.
    #[default]
    Hinge,
    /// Of logistic regression.
    Log,
    /// Quadratic near the border, and linear far on the wrong side, so outliers count less.
    ModifiedHuber,
    /// The square of the hinge.
    SquaredHinge,
}

impl Loss {
    /// The loss, and how fast it falls as the margin grows.
    pub(crate) fn at(self, margin: f64) -> (f64, f64) {
        let shortfall = (1.0 - margin).max(0.0);
        match self {
            Self::Hinge => (shortfall, f64::from(margin <= 1.0)),
            Self::Log => {
                let loss = (-margin).max(0.0) + (-margin.abs()).exp().ln_1p();
                (loss, 1.0 / (1.0 + margin.exp()))
            }
            Self::ModifiedHuber if margin < -1.0 => (-4.0 * margin, 4.0),
            Self::ModifiedHuber | Self::SquaredHinge => (shortfall * shortfall, 2.0 * shortfall),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slope_is_that_of_its_loss() {
        for loss in [Loss::Hinge, Loss::Log, Loss::ModifiedHuber, Loss::SquaredHinge] {
            for margin in [-800.0, -3.0, -0.9, 0.0, 0.7, 1.2, 800.0] {
                let measured = (loss.at(margin - 1e-4).0 - loss.at(margin + 1e-4).0) / 2e-4;
                assert!((measured - loss.at(margin).1).abs() < 1e-4, "{loss:?} at {margin}");
            }
        }
    }
}

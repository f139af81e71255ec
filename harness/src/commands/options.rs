//! The flags that every measuring command takes.

use std::time::Duration;

use regex::Regex;

use benchgate_measure::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub(super) struct Measuring {
    /// Compare only the benchmarks whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The smallest change of time that matters [default: 2%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,
    /// Measuring time for each benchmark [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
    /// How long one setup or iteration may take before it counts as a hang [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Do not run the benchmarks ahead of the machine's other work
    #[arg(long)]
    no_priority: bool,
}

impl Measuring {
    pub(super) fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            filter: self.filter.clone(),
            threshold: self.threshold.unwrap_or(default.threshold),
            budget: self.budget.unwrap_or(default.budget),
            timeout: self.timeout.unwrap_or(default.timeout),
            raise_priority: !self.no_priority,
        }
    }
}

/// The sign is required, since a bare 0.5 could mean 0.5% or 50%.
fn percentage(text: &str) -> Result<f64, &'static str> {
    (text.strip_suffix('%'))
        .and_then(|number| number.parse::<f64>().ok())
        .filter(|number| number.is_finite() && *number > 0.0)
        .map(|number| number / 100.0)
        .ok_or("expected a percentage above zero, such as 2% or 0.5%")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    (humantime::parse_duration(text).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a time above zero with its unit, such as 500ms, 15s or 2m")
}

//! `suites scaling`.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use suites::scaling::CASES;

use crate::print_json;
use crate::timing::best_of;

#[derive(clap::Args)]
pub struct Args {
    /// Run these cases [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(CASES.iter().map(|case| case.name)))]
    only: Vec<String>,
    /// The numbers of partitions, steps or columns
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<NonZeroUsize>,
    /// Print the best time of this many runs
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let is_chosen = |name: &str| self.only.is_empty() || self.only.iter().any(|it| it == name);
        for case in CASES.iter().filter(|case| is_chosen(case.name)) {
            for size in self.sizes.iter().map(|size| size.get()) {
                let (best, answer) = best_of(self.runs, || (case.plan)(size)?.compute())?;
                let (seconds, rows) = (best.as_secs_f64(), answer.num_rows());
                print_json(
                    &serde_json::json!({ "case": case.name, "size": size, "seconds": seconds, "rows": rows }),
                )?;
            }
        }
        Ok(())
    }
}

//! Asks a criterion program for its benchmarks.

use std::collections::HashMap;

use benchgate_stats::Side;

use super::messages::Incoming;
use super::session::{Session, command};
use crate::Program;
use crate::catalogue::Offer;
use crate::sampler::{Context, Fault};

/// Skipping a benchmark, criterion gives its whole name and declared work. `--list` gives neither.
const MATCHES_NOTHING: &str = "a^";
/// The first with `--quick`.
const OLDEST_VERSION: [u8; 2] = [0, 4];

pub(crate) fn list(
    side: Side,
    program: &Program,
    context: Context<'_>,
) -> Result<Vec<Offer>, Fault> {
    let mut session = Session::start(side, &mut command(program, MATCHES_NOTHING), context)?;
    let (mut offers, mut group) = (Vec::new(), Vec::new());
    while let Some(message) = session.next()? {
        match message {
            Incoming::SkippingBenchmark { id } => group.push(id),
            Incoming::BeginningBenchmark { .. } => {
                let obstacle = "it does not obey criterion's filter; use `criterion_group!`";
                let (name, obstacle) = (program.name.clone(), Some(obstacle.to_owned()));
                return Ok(vec![Offer { name, work: None, obstacle }]);
            }
            Incoming::FinishedBenchmarkGroup(_) => {
                let unit = session.unit()?;
                let obstacle = if session.version() < OLDEST_VERSION {
                    Some("it needs criterion 0.4 or newer".to_owned())
                } else {
                    (unit != "ns").then(|| format!("it measures {unit}, and not time"))
                };
                let offers_of_group = group.drain(..).map(|id| (id.name(), id.work()));
                offers.extend(offers_of_group.map(|(name, work)| Offer {
                    name,
                    work,
                    obstacle: obstacle.clone(),
                }));
            }
            _ => {}
        }
    }
    mark_repeats(&mut offers);
    Ok(offers)
}

/// criterion allows a name twice, but no filter can then reach the second alone.
fn mark_repeats(offers: &mut [Offer]) {
    let mut seen = HashMap::<String, usize>::new();
    for offer in offers {
        let count = seen.entry(offer.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            offer.name = format!("{} #{count}", offer.name);
            offer.obstacle = Some("an earlier benchmark has the same name; rename one".to_owned());
        }
    }
}

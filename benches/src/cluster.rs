//! The cluster that the environment asks for, and what it used.

use std::ops::RangeInclusive;

use benchgate_probe::Reading;
use shardframe::cluster::{Cluster, Options};

const MOST_WORKERS: u64 = 1024;
const MOST_THREADS: u64 = 1024;
/// An idle Dask worker needs about the least, so a smaller number was not meant as bytes.
const MEMORY_BYTES: RangeInclusive<u64> = 100_000_000..=1_000_000_000_000_000;

/// Where the workloads are computed.
pub(crate) enum Venue {
    ThisProcess,
    LocalCluster { workers: usize, options: Options },
    Scheduler { address: String },
}

impl Venue {
    /// `setting` gives a variable's value, which is empty if it is not set.
    pub fn from_settings(setting: impl Fn(&'static str) -> String) -> Result<Self, String> {
        let number = |name, range| number(name, &setting(name), range);
        let threads = number("H2O_WORKER_THREADS", 1..=MOST_THREADS)?;
        let memory = number("H2O_WORKER_MEMORY", MEMORY_BYTES)?;
        let address = setting("SHARDFRAME_CLUSTER");
        match number("H2O_WORKERS", 0..=MOST_WORKERS)? {
            Some(0) => Ok(Self::ThisProcess),
            Some(workers) => {
                let mut options = Options::default().threads(threads.unwrap_or(1) as usize);
                if let Some(bytes) = memory {
                    options = options.memory_limit(bytes);
                }
                Ok(Self::LocalCluster { workers: workers as usize, options })
            }
            None if threads.or(memory).is_some() => {
                Err("H2O_WORKER_THREADS and H2O_WORKER_MEMORY need H2O_WORKERS too".to_owned())
            }
            None if address.is_empty() => Ok(Self::ThisProcess),
            None => Ok(Self::Scheduler { address }),
        }
    }

    /// While the cluster lives, everything is computed there.
    pub fn open(&self) -> shardframe::graph::Result<Option<Cluster>> {
        match self {
            Self::ThisProcess => Ok(None),
            Self::LocalCluster { workers, options } => options.local(*workers).map(Some),
            Self::Scheduler { address } => Cluster::connect(address).map(Some),
        }
    }
}

/// Takes `2e9` as well as `2000000000`.
fn number(name: &str, value: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
    let whole = value.trim().parse().ok().filter(|n: &f64| *n >= 0.0 && n.fract() == 0.0);
    match whole.map(|number| number as u64).filter(|number| range.contains(number)) {
        None if !value.is_empty() => {
            let (least, most) = range.into_inner();
            Err(format!("{name} must be a whole number from {least} to {most}, not `{value}`"))
        }
        number => Ok(number),
    }
}

/// What the workers have used since the last call.
pub(crate) fn readings(cluster: &Cluster) -> shardframe::Result<Vec<Reading>> {
    let usage = cluster.usage()?;
    let peaks = || usage.workers.iter().map(|worker| worker.peak_memory_bytes);
    Ok(vec![
        Reading::bytes("worker_peak_memory", peaks().max().unwrap_or(0)),
        Reading::bytes("cluster_peak_memory", peaks().sum()),
        Reading::seconds("compute", usage.compute),
        Reading::seconds("transfer", usage.transfer),
        Reading::seconds("spill", usage.spill),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn venue(settings: &str) -> Result<Venue, String> {
        Venue::from_settings(|name| {
            let mut values = settings.split(' ').filter_map(|setting| setting.split_once('='));
            values.find(|(key, _)| *key == name).map_or("", |(_, value)| value).to_owned()
        })
    }

    #[test]
    fn a_number_of_workers_wins_over_an_address_and_zero_means_no_cluster() {
        assert!(matches!(venue(""), Ok(Venue::ThisProcess)));
        assert!(matches!(venue("SHARDFRAME_CLUSTER=x"), Ok(Venue::Scheduler { .. })));
        let workers = |count| {
            venue(&format!("SHARDFRAME_CLUSTER=x H2O_WORKER_MEMORY=2e9 H2O_WORKERS={count}"))
        };
        assert!(matches!(workers(0), Ok(Venue::ThisProcess)));
        assert!(matches!(workers(3), Ok(Venue::LocalCluster { workers: 3, .. })));
    }

    #[test]
    fn a_bad_or_idle_setting_is_refused_by_name() {
        for (settings, message) in [
            ("H2O_WORKERS=-1", "H2O_WORKERS must be a whole number from 0 to 1024, not `-1`"),
            ("H2O_WORKERS=1.5", "H2O_WORKERS must be"),
            ("H2O_WORKERS=1 H2O_WORKER_THREADS=0", "H2O_WORKER_THREADS must be"),
            ("H2O_WORKERS=1 H2O_WORKER_MEMORY=512", "H2O_WORKER_MEMORY must be"),
            ("H2O_WORKERS=1 H2O_WORKER_MEMORY=inf", "H2O_WORKER_MEMORY must be"),
            ("H2O_WORKER_THREADS=2", "need H2O_WORKERS"),
        ] {
            assert!(venue(settings).err().unwrap().contains(message), "{settings}");
        }
    }
}

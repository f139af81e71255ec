//! The names in addresses. Each stays the same from one report to the next.

use std::path::Path;

use benchgate_stats::Metric;
use benchgate_stats::timeline::{Environment, Point};
use sha2::{Digest, Sha256};

const DIGEST_DIGITS: usize = 16;
/// Enough to tell the series of one history apart.
const SERIES_DIGITS: usize = 10;
const MAX_SLUG: usize = 40;

/// From the site's root.
pub(super) fn benchmark(name: &str) -> String {
    format!("benchmarks/{}-{}.html", slug(name), digest(name))
}

pub(super) fn point_id(point: &Point) -> String {
    digest(point.runs.first().map_or("", String::as_str))
}

pub(super) fn series_id(environment: &Environment, name: &str, metric: Metric) -> String {
    let Environment { machine, settings, .. } = environment;
    let key = serde_json::json!([machine, settings, name, metric, metric.unit()]);
    digest(&key.to_string())[..SERIES_DIGITS].to_owned()
}

/// The project's page, unless a link to it could run a script.
pub(super) fn on_the_web(repository: Option<&str>) -> Option<&str> {
    let address = repository?.trim_end_matches('/');
    (address.starts_with("https://") || address.starts_with("http://")).then_some(address)
}

/// Only for the eye. The digest is what keeps names apart, on any file system.
fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = format!("{:.MAX_SLUG$}", words.collect::<Vec<_>>().join("-").to_lowercase());
    if slug.is_empty() { "benchmark".to_owned() } else { slug }
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..DIGEST_DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether a file is named as our pages and data are.
pub(super) fn ends_with_a_digest(path: &Path, extension: &str) -> bool {
    let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(extension));
    (stem.and_then(|stem| stem.rsplit('-').next()))
        .is_some_and(|end| end.len() == DIGEST_DIGITS && end.bytes().all(|b| b.is_ascii_hexdigit()))
}

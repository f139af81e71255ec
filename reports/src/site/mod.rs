//! The history as a static site. Pages are small shells, which the scripts of `web/` fill.
//!
//! ```text
//! index.html            the status, and all that the overview lists
//! compare.html          any two points
//! benchmarks/, runs/    a shell for each, so that each has an address that lasts
//! badge.svg
//! benchgate-files/      the scripts, the chart library, and the data that pages load on demand
//! ```
//!
//! Data files are scripts too, since a page from `file://` may load nothing else.

mod catalogue;
mod folder;
mod links;
mod overview;
mod status;
mod tiles;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use askama::Template;
use benchgate_stats::timeline::Timeline;
use benchgate_stats::{reorders_text, visible};
use serde_json::{Value, json};

use self::folder::Folder;
pub use self::folder::foreign_file;
use self::status::Status;
use crate::Error;

const ASSETS: &str = "benchgate-files";
const CHART_LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.js"));
/// Modules cannot be loaded from `file://`, so these share one scope.
const SCRIPTS: [&str; 14] = [
    include_str!("../../web/src/text.js"),
    include_str!("../../web/src/dom.js"),
    include_str!("../../web/src/address.js"),
    include_str!("../../web/src/data.js"),
    include_str!("../../web/src/widgets.js"),
    include_str!("../../web/src/judge.js"),
    include_str!("../../web/src/reproduce.js"),
    include_str!("../../web/src/figure.js"),
    include_str!("../../web/src/chart.js"),
    include_str!("../../web/src/pages/overview.js"),
    include_str!("../../web/src/pages/benchmark.js"),
    include_str!("../../web/src/pages/run.js"),
    include_str!("../../web/src/pages/compare.js"),
    include_str!("../../web/src/start.js"),
];

#[derive(Template)]
#[template(path = "site/page.html")]
struct Page<'a> {
    kind: &'static str,
    root: &'static str,
    title: &'a str,
    /// Only the overview has one.
    status: Option<&'a Status<'a>>,
    data: String,
}

/// Writes the site, and gives its first page. Commits link to `repository/commit/ID`.
///
/// Ask [`foreign_file`] first. Pages that an earlier site had there and this one lacks are removed.
/// No other file is.
pub fn save_site(
    timeline: &Timeline,
    repository: Option<&str>,
    dir: &Path,
) -> Result<PathBuf, Error> {
    let mut folder = Folder::create(dir)?;
    let style = [crate::STYLE, include_str!("../../web/site.css")].concat();
    folder.write(&format!("{ASSETS}/site.css"), &style)?;
    folder
        .write(&format!("{ASSETS}/site.js"), &format!("\"use strict\";\n{}", SCRIPTS.join("\n")))?;
    folder.write(&format!("{ASSETS}/plotly.js"), CHART_LIBRARY)?;

    let repository = links::on_the_web(repository);
    let tiles = timeline.environments.iter().map(|it| tiles::write(it, &mut folder));
    let tiles = tiles.collect::<Result<Vec<_>, _>>()?;
    let catalogue = folder.write_data(&catalogue::of(timeline, &tiles, repository))?;
    let overview = overview::write(timeline, repository, &mut folder)?;

    let mut write = |path: &str, kind, title: &str, status, data: Value| {
        let root = if path.contains('/') { "../" } else { "" };
        let page = Page { kind, root, title, status, data: script_safe(&data) };
        folder.write(path, &visible(&render(&page)?))
    };
    let series = timeline.environments.iter().flat_map(|environment| &environment.series);
    for name in BTreeSet::from_iter(series.map(|series| &series.name)) {
        let data = json!({ "catalogue": catalogue, "name": name });
        write(&links::benchmark(name), "benchmark", name, None, data)?;
    }
    for point in timeline.environments.iter().flat_map(|environment| &environment.points) {
        let id = links::point_id(point);
        let title =
            point.commit.as_ref().map_or("Run".into(), |it| format!("Run of {}", it.short()));
        let data = json!({ "catalogue": catalogue, "point": id });
        write(&format!("runs/{id}.html"), "run", &title, None, data)?;
    }
    write("compare.html", "compare", "Compare", None, json!({ "catalogue": catalogue }))?;
    let status = Status::of(timeline);
    write("index.html", "overview", status.headline, Some(&status), overview)?;
    folder.write("badge.svg", &status.badge()?)?;
    folder.remove_outdated()?;
    Ok(dir.join("index.html"))
}

fn render(page: &impl Template) -> Result<String, Error> {
    page.render().map_err(|error| Error(error.to_string()))
}

/// JSON that can neither end a script element nor reorder the page around it.
fn script_safe(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        match character == '<' || reorders_text(character) {
            true => text += &format!("\\u{:04x}", u32::from(character)),
            false => text.push(character),
        }
    }
    text
}

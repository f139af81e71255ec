//! The site, as files and in Chromium.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::{MARKUP, Project};

/// Seven commits. The benchmark and the commit that are named with markup regress.
fn project() -> Project {
    let project = Project::new();
    project.git(&["remote", "add", "origin", "https://ci:secret@example.org/team/app.git"]);
    let long = ["1", "2"].map(|end| "x".repeat(300) + end);
    for n in 0..7 {
        let mut times =
            ["a/b", "a_b", "A/b", &long[0], &long[1], ".."].map(|name| (name, 1.0)).to_vec();
        times.push((MARKUP, if n < 4 { 1.0 } else { 1.4 }));
        project.measure(if n == 4 { MARKUP } else { "Tidy" }, &times);
    }
    project.run("report --out site", 0);
    project
}

fn pages(project: &Project, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(project.path("site").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn every_benchmark_has_its_own_page_and_every_link_leads_somewhere() {
    let project = project();
    project.git(&["reset", "-q", "--hard", "HEAD~"]);
    project.run("report --out site", 0);
    let (benchmarks, runs) = (pages(&project, "benchmarks"), pages(&project, "runs"));
    let names: std::collections::HashSet<_> =
        benchmarks.iter().map(|p| p.to_str().unwrap().to_lowercase()).collect();
    assert_eq!((names.len(), runs.len()), (7, 7));
    for page in benchmarks.iter().chain(&runs).chain([&project.path("site/index.html")]) {
        let html = fs::read_to_string(page).unwrap();
        assert!(!html.contains("<img") && !html.contains("<script>") && !html.contains("secret"));
        for link in html.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            let outside =
                link == "data:," || link.starts_with("https://example.org/team/app/commit/");
            assert!(outside || page.with_file_name(link).is_file(), "{link}");
        }
    }

    fs::write(project.path("site/benchmarks/mine.html"), "").unwrap();
    project.run("report --out site --filter ^a_b$", 0);
    assert_eq!(pages(&project, "benchmarks").len(), 2);
}

/// What Chromium makes of a page, once its scripts have run. None without Chromium.
fn rendered(address: &str) -> Option<String> {
    let profile = tempfile::tempdir().unwrap();
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --window-size=1200,900 --dump-dom";
    let is_root = std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0;
    let output =
        ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(|browser| {
            let mut browser = Command::new(browser);
            browser.args(flags.split_whitespace()).args(is_root.then_some("--no-sandbox"));
            browser.arg(format!("--user-data-dir={}", profile.path().display()));
            browser.args(["--virtual-time-budget=20000", address]).output().ok()
        });
    output.map(|output| String::from_utf8(output.stdout).unwrap())
}

/// Serves a folder on loopback, under a prefix as a project's pages are.
fn host(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/app", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let folder = folder.clone();
            std::thread::spawn(move || {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|l| !l.is_empty())
                    .collect();
                let path = head.first()?.split([' ', '?']).nth(1)?.strip_prefix("/app/")?;
                let (kind, body) = (
                    path.rsplit('.').next()?.replace("js", "javascript"),
                    fs::read_to_string(folder.join(path)).ok()?,
                );
                write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/{kind}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).ok()
            });
        }
    });
    address
}

#[test]
fn a_visitor_can_search_switch_the_theme_and_follow_a_point() {
    let project = project();
    let Some(from_file) =
        rendered(&format!("file://{}?q=A_B", project.path("site/index.html").display()))
    else {
        // Past the test harness, which hides what a passing test prints.
        return writeln!(std::io::stderr(), "skipped: the site's test needs Chromium").unwrap();
    };
    assert!(from_file.contains("<title>1 open finding"));
    assert_eq!(from_file.matches(r#"<tr data-search="">"#).count(), 1);

    fs::write(project.path("site/visit.html"), include_str!("visit.html")).unwrap();
    let page = rendered(&format!("{}/visit.html", host(project.path("site")))).unwrap();
    let report =
        page.split("<output>").nth(1).and_then(|rest| rest.split("</output>").next()).expect(&page);
    let report = report.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let expected = json!({
        "first": format!("▲ open {MARKUP} time +40.0%"),
        "found": 2,
        "heading": MARKUP,
        "dots": 7,
        "label": "▲ +40.0% open",
        "switched": true,
        "remembered": true,
        "commit": MARKUP,
        "host": "example.org",
    });
    assert_eq!(serde_json::from_str::<Value>(&report).expect(&page), expected);
}

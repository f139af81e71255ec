//! Every `benchgate` command line that we publish, against the real definition of the commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::error::ErrorKind;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use crate::services::source;

/// What stands for a variable or a command's output, after these flags. Elsewhere `1` does.
const SAMPLES: [(&str, &str); 3] = [
    ("--github", "owner/name"),
    ("--commit", "0123456789012345678901234567890123456789"),
    ("--link", "https://a.example"),
];

/// Parses each command in a text, and gives how many there were. Prose may leave out what is required.
fn check(text: &str, is_prose: bool) -> Result<usize, String> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?m)(?:^|[ \t(]|release/)benchgate +",
            r"\$\{\w+:\+([^}]*)\}",
            r"\$(\w+|\{[^}]*\}|\([^)]*\))",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [start, optional, variable] = &*PATTERNS;
    let text = text.replace("\\\n", " ");
    // An optional word that is a variable alone holds one of our flags, which the jobs' tests run.
    let text = text.replace(r#"${base:+"$base"}"#, "");
    let text = variable.replace_all(&optional.replace_all(&text, "$1"), "\u{1}").into_owned();
    let mut count = 0;
    for found in start.find_iter(&text) {
        let before = text[..found.start()].rsplit('\n').next().unwrap_or_default();
        let line = text[found.end()..].lines().next().unwrap_or_default();
        // Cargo's flag names the package, and the program gets what follows `--`.
        let line = if before.ends_with(" -p") { line.strip_prefix("-- ") } else { Some(line) };
        let is_command =
            |line: &&str| line.starts_with(|c: char| c.is_ascii_lowercase() || c == '-');
        let Some(line) = line.filter(is_command).filter(|_| !before.contains('#')) else {
            continue;
        };
        let words = shlex::split(line).ok_or_else(|| format!("cannot split {line}"))?;
        let is_ours = |word: &String| {
            !(["|", "||", "&&", ";"].contains(&word.as_str()) || word.starts_with('>'))
        };
        let mut args = vec!["benchgate".to_owned()];
        for word in words.into_iter().take_while(is_ours) {
            let sample =
                SAMPLES.iter().find(|(flag, _)| args.last().is_some_and(|last| last == flag));
            args.push(word.replace('\u{1}', sample.map_or("1", |(_, sample)| sample)));
        }
        if let Err(error) = benchgate::command_line().try_get_matches_from(&args) {
            let is_short = matches!(
                error.kind(),
                ErrorKind::MissingRequiredArgument
                    | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            );
            if error.use_stderr() && !(is_prose && is_short) {
                return Err(format!("benchgate {line}\n{error}"));
            }
        }
        count += 1;
    }
    Ok(count)
}

fn check_markdown(text: &str) -> Result<usize, String> {
    let (mut count, mut block) = (0, None::<String>);
    for event in Parser::new(text) {
        match (event, &mut block) {
            (Event::Code(code), _) => count += check(&code, true)?,
            (Event::Start(Tag::CodeBlock(_)), _) => block = Some(String::new()),
            (Event::Text(text), Some(block)) => *block += &text,
            (Event::End(TagEnd::CodeBlock), _) => count += check(&block.take().unwrap(), false)?,
            _ => {}
        }
    }
    Ok(count)
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn every_command_line_of_the_manual_and_the_templates_parses() {
    let (mut count, mut faults) = (0, Vec::new());
    let places = ["README.md", "docs", "action.yml", ".github", "ci/templates", "ci/jobs"];
    for file in places.iter().flat_map(|place| files(&source().join(place))) {
        let text = || fs::read_to_string(&file).unwrap();
        let checked = match file.extension().and_then(|extension| extension.to_str()) {
            Some("png" | "svg") => continue,
            Some("md") => check_markdown(&text()),
            // It names the program only as a member of an archive.
            _ => check(&text().replace("benchgate cargo-benchgate", ""), false),
        };
        match checked {
            Ok(lines) => count += lines,
            Err(fault) => faults.push(format!("{}: {fault}", file.display())),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count > 60, "only {count} were found");
}

#[test]
fn every_example_of_the_help_parses() {
    let (mut count, mut commands) = (0, vec![benchgate::command_line()]);
    while let Some(command) = commands.pop() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        for example in help.lines().filter_map(|line| line.strip_prefix("  ")) {
            // A remark follows a gap.
            let line = example.split("  ").next().unwrap_or_default();
            count += check(line, false).unwrap_or_else(|fault| panic!("{fault}"));
        }
        commands.extend(command.get_subcommands().cloned());
    }
    assert!(count > 20, "only {count} were found");
}

#[test]
fn a_flag_or_a_command_that_does_not_exist_is_found() {
    let step = r#"      - run: benchgate gate --target "origin/$GITHUB_BASE_REF" --out "$RUNNER_TEMP/gate""#;
    assert!(check(step, false).unwrap_err().contains("--target"));
    assert!(check("benchgate gate && benchgate accept --why x", false).is_err());
    assert!(check("cargo run -p benchgate -- gates", false).is_err());
    assert!(check_markdown("Run `cargo benchgate gates`.").is_err());
    assert!(check_markdown("```sh\nbenchgate ab \\\n  --threshold lots\n```").is_err());
}

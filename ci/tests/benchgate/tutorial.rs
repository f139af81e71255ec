//! The tutorial's commands, as a reader would type them.

use std::os::unix::fs::symlink;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::fixture::{Fixture, Run};

const TUTORIAL: &str = include_str!("../../../docs/benchgate/tutorial.md");

/// Each code block's language and text.
fn blocks() -> Vec<(String, String)> {
    let events = Vec::from_iter(pulldown_cmark::TextMergeStream::new(Parser::new(TUTORIAL)));
    let block = |pair: &[Event<'_>]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
            Some((language.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

#[test]
fn each_step_ends_and_reads_as_the_tutorial_says() {
    let fixture = Fixture::empty();
    let (home, tools) = (fixture.dir.path(), fixture.dir.path().join("tools"));
    std::fs::create_dir(&tools).unwrap();
    symlink(env!("CARGO_BIN_EXE_benchgate-under-test"), tools.join("benchgate")).unwrap();
    let (mut output, mut checked) = (String::new(), 0);
    // The executable under test stands in for the one that the first block installs.
    for (language, text) in blocks().into_iter().skip(1) {
        if language == "text" {
            let has_figures = |word: &&str| word.contains(|c: char| c.is_ascii_digit() || c == '/');
            for word in text.split_whitespace().filter(|word| !has_figures(word) && word.len() > 2)
            {
                assert!(output.contains(word), "no {word:?} in:\n{output}");
            }
            checked += 1;
            continue;
        }
        let project = Some(home.join("words")).filter(|folder| folder.exists());
        let mut shell = fixture.program("bash");
        shell.args(["-ec", &text]).current_dir(project.unwrap_or(home.to_owned()));
        shell.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "Test");
            shell.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        let run = Run::of(&mut shell).exits(i32::from(text.contains("# exits with 1")));
        output = run.stdout + &run.stderr;
    }
    assert!(checked >= 3);
}

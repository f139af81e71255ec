//! Keeps passwords and tokens out of whatever is shown or stored.
//!
//! A secret is known by the name of its variable, or by its place in a URL or a header. In what a
//! program prints, any long and random-looking value of the environment is taken for one too.

use std::env;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex::{Captures, Regex};

/// What stands in a secret's place.
pub const MASK: &str = "***";
/// Masking shorter values would mask ordinary words and numbers.
const SHORTEST: usize = 4;
/// A value of this many letters and digits is a key, and not the name of one.
const SHORTEST_RANDOM: usize = 16;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) (token|secret|passw(or)?d|passphrase|credential|(api|access|private|signing|license)[_-]?key)([_-]|\d|$)
        | secrets | credentials | [_-]pwd$
        | (^|[_-])(pass|pat|auth|authorization|cookie|dsn|jwt|webhook)([_-]|$)",
    )
});
/// `NAME=value`, with the value quoted or not.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([A-Za-z_][\w-]*)=(?:"([^"]*)"|'([^']*)'|([^\s"'&;]+))"#));
/// What precedes a secret in a URL and in a header, and that secret.
static IN_PLACE: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        pattern(r"(://[^\s/:@]*:)([^\s/]+)(@)"),
        pattern(r"(https?://)([^\s/:@]+)(@)"),
        pattern(r"(?i)(\bbearer +|\bauthorization: *(?:basic|token) +)([\w.~+/=-]{8,})()"),
    ]
});
static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| {
    let mut known = Known::default();
    for (name, value) in env::vars_os() {
        known.add(&name.to_string_lossy(), &value.to_string_lossy());
    }
    Mutex::new(known)
});

#[derive(Default)]
struct Known {
    secrets: Vec<String>,
    /// These only look like secrets. A commit's id does too, and must stay whole in a label.
    suspects: Vec<String>,
}

impl Known {
    fn add(&mut self, name: &str, value: &str) {
        if is_secret(name, value) {
            // A key of several lines may be printed a line at a time, or with escapes.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
            self.secrets.extend(lines.map(String::from));
        } else if looks_random(value) {
            self.suspects.push(value.to_owned());
        }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn known() -> MutexGuard<'static, Known> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn looks_random(value: &str) -> bool {
    let is_one_word = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-+/=.".contains(c));
    let is_mixed = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
    // Names of targets and toolchains are short words between separators.
    let longest_part = value.split(['_', '-', '.', '/']).map(str::len).max().unwrap_or(0);
    let is_uuid = value.len() == 36 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid || is_one_word && is_mixed && longest_part >= SHORTEST_RANDOM && !is_a_file(value)
}

fn is_a_file(value: &str) -> bool {
    value.starts_with('/') && Path::new(value).exists()
}

/// Whether a variable's value must not be shown.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_a_switch = ["", "true", "false"].contains(&value);
    // Plain `KEY` also names what a table is sorted or joined by.
    let is_a_key = name.to_ascii_lowercase().ends_with("key") && value.len() >= SHORTEST_RANDOM;
    (is_a_key || SECRET_NAME.is_match(name)) && !is_a_switch && !is_a_file(value)
}

/// Notes a variable that the benchmarks get, beyond Benchgate's own environment.
pub fn note_variable(name: &str, value: &str) {
    known().add(name, value);
}

/// Notes the secrets that a shell command spells out, in case it prints them.
pub fn note_command(line: &str) {
    for assignment in ASSIGNMENT.captures_iter(line) {
        note_variable(&assignment[1], assigned(&assignment));
    }
    for found in IN_PLACE.iter().flat_map(|place| place.captures_iter(line)) {
        note_variable("secret", &found[2]);
    }
}

fn assigned<'a>(assignment: &Captures<'a>) -> &'a str {
    (2..=4).find_map(|group| assignment.get(group)).map_or("", |value| value.as_str())
}

/// A label, a name or a message, without secrets.
pub fn mask(text: &str) -> String {
    let text = without(text, &known().secrets);
    let mut text = ASSIGNMENT
        .replace_all(&text, |found: &Captures<'_>| {
            let value = assigned(found);
            match is_secret(&found[1], value) && !value.starts_with(MASK) {
                true => format!("{}={MASK}", &found[1]),
                false => found[0].to_owned(),
            }
        })
        .into_owned();
    for place in &*IN_PLACE {
        text = place.replace_all(&text, format!("${{1}}{MASK}${{3}}")).into_owned();
    }
    text
}

/// What a program printed, without secrets or anything that looks like one.
pub fn mask_output(text: &str) -> String {
    let all = {
        let known = known();
        [&known.secrets[..], &known.suspects].concat()
    };
    mask(&without(text, &all))
}

fn without(text: &str, values: &[String]) -> String {
    let mut values = Vec::from_iter(values);
    // One may be a part of another.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.into_iter().fold(text.to_owned(), |text, value| text.replace(value, MASK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings_by_their_names() {
        for name in ["TOKEN", "CI_JOB_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "db-pass"] {
            assert!(is_secret(name, "hunter2"), "{name}");
        }
        for name in ["THREADS", "MAX_TOKENS", "TOKENIZER", "SORT_KEY", "PASSES", "AUTHOR", "PWD"] {
            assert!(!is_secret(name, "hunter2"), "{name}");
        }
    }

    #[test]
    fn a_secret_is_masked_by_its_place() {
        for (text, masked) in [
            ("API_KEY='a b' THREADS=4 ./run", "API_KEY=*** THREADS=4 ./run"),
            ("./run --password=hunter2 --rows=9", "./run --password=*** --rows=9"),
            ("postgres://me:p@ss@db/x", "postgres://me:***@db/x"),
            ("https://abc123@host/x#main", "https://***@host/x#main"),
            ("ssh://git@host/x", "ssh://git@host/x"),
            ("curl -H 'Authorization: Bearer abc.def.ghi'", "curl -H 'Authorization: Bearer ***'"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn a_random_value_is_masked_in_output_and_kept_in_a_label() {
        let (id, target) = ("0f3c9a7be1d24c58aa01", "x86_64-unknown-linux-gnu");
        note_variable("DEPLOY", id);
        note_variable("TARGET", target);
        note_variable("SIGNING_KEY", "first line\nsecond line");
        let text = format!("{id} {target} second line");
        assert_eq!(mask(&text), format!("{id} {target} ***"));
        assert_eq!(mask_output(&text), format!("*** {target} ***"));
    }
}

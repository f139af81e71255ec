//! Reads the few of criterion's flags that concern baselines. criterion reads
//! the same arguments afterwards, and refuses what it does not know.

use benchgate_system::BadInput;

/// criterion's name for it too.
const DEFAULT_BASELINE: &str = "base";
/// With any of these, criterion does not measure, so there is nothing to compare.
const NOT_MEASURING: [&str; 9] = [
    "--test",
    "--list",
    "--profile-time",
    "--ignored",
    "--discard-baseline",
    "--help",
    "-h",
    "--version",
    "-V",
];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub(super) baseline: String,
    pub(super) action: Action,
}

/// What to do besides comparing with the baseline, if it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    SaveIfAbsent,
    Replace,
    FailIfAbsent,
    Nothing,
}

/// None if this run has nothing to do with baselines.
pub(super) fn parse(args: &[String]) -> Result<Option<Request>, BadInput> {
    let mut request =
        Request { baseline: DEFAULT_BASELINE.to_owned(), action: Action::SaveIfAbsent };
    // `cargo bench` passes it, and `cargo test --benches` does not.
    let mut benching = false;
    let mut args = args.iter().take_while(|&arg| arg != "--");
    while let Some(arg) = args.next() {
        let (flag, attached) = split(arg);
        request.action = match flag {
            "--save-baseline" | "-s" => Action::Replace,
            "--baseline" | "-b" => Action::FailIfAbsent,
            "--baseline-lenient" => Action::Nothing,
            "--load-baseline" => {
                return Err(BadInput(
                    "--load-baseline cannot work here, since a baseline is an executable and \
                     not a set of timings; use --baseline NAME"
                        .to_owned(),
                ));
            }
            _ if NOT_MEASURING.contains(&flag) => return Ok(None),
            _ => {
                benching |= flag == "--bench";
                continue;
            }
        };
        let name = attached.or_else(|| args.next().map(String::as_str));
        request.baseline = checked_name(flag, name.unwrap_or_default())?;
    }
    Ok(benching.then_some(request))
}

/// Splits `--flag=value`, `-f=value` and `-fvalue`.
fn split(arg: &str) -> (&str, Option<&str>) {
    match arg.split_at_checked(2) {
        Some((flag @ ("-s" | "-b"), value)) if !value.is_empty() => {
            (flag, Some(value.strip_prefix('=').unwrap_or(value)))
        }
        _ => (arg.split_once('=')).map_or((arg, None), |(flag, value)| (flag, Some(value))),
    }
}

fn checked_name(flag: &str, name: &str) -> Result<String, BadInput> {
    /// Leaves room for escapes within a file name's 255 bytes.
    const LONGEST: usize = 80;
    if name.is_empty() || name.starts_with(['-', '.']) || name.len() > LONGEST {
        return Err(BadInput(format!(
            "{flag} needs a name of 1 to {LONGEST} bytes that does not start with `-` or `.`, \
             as in `{flag} before`"
        )));
    }
    Ok(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Option<(String, Action)>, BadInput> {
        let args: Vec<_> = line.split(' ').map(String::from).collect();
        Ok(parse(&args)?.map(|request| (request.baseline, request.action)))
    }

    #[test]
    fn every_spelling_of_a_baseline_flag_is_read() {
        for (line, name, action) in [
            ("q1 --bench", "base", Action::SaveIfAbsent),
            ("--save-baseline x --bench", "x", Action::Replace),
            ("--bench --save-baseline=x", "x", Action::Replace),
            ("-sx --bench", "x", Action::Replace),
            ("-b fix/y --bench", "fix/y", Action::FailIfAbsent),
            ("--baseline-lenient x --bench", "x", Action::Nothing),
        ] {
            assert_eq!(parsed(line).unwrap(), Some((name.into(), action)), "{line}");
        }
    }

    #[test]
    fn runs_that_do_not_measure_leave_baselines_alone() {
        for line in ["q1", "--bench --list", "--profile-time=2 --bench", "-s x --test --bench"] {
            assert_eq!(parsed(line).unwrap(), None, "{line}");
        }
    }

    #[test]
    fn unusable_names_are_refused() {
        for line in
            ["--save-baseline --bench", "--bench -s ../x", "--bench -b", "--load-baseline x"]
        {
            assert!(parsed(line).is_err(), "{line}");
        }
    }
}

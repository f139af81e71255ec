//! Turns two sides' sampled stacks into time for each stack and each function.

use std::collections::BTreeMap;

use benchgate_stats::{Cost, Profile};

use super::recorder::Share;

/// The benchmark's closure is usually inlined into the harness's loop, and has no name of its own.
const BODY: &str = "(the benchmark's body)";
const OFF_CPU: &str = "(waiting, off the CPU)";
/// Less than this off the CPU is the machine's noise.
const LEAST_WAIT: f64 = 0.05;
const HARNESSES: [&str; 3] = ["benchgate_probe::", "criterion::", "alloca::"];
const STANDARD_LIBRARY: [&str; 4] = ["std::", "core::", "alloc::", "__rust"];

/// `seconds` are each side's time for an iteration.
pub(super) fn compare(name: &str, sides: &[Vec<Share>; 2], seconds: [f64; 2]) -> Profile {
    let (mut stacks, mut functions) = (BTreeMap::new(), BTreeMap::new());
    for (side, shares) in sides.iter().enumerate() {
        let mut add = |stack: &[&str], share: f64| {
            let names: Vec<_> = stack.iter().map(|name| name.replace(';', ",")).collect();
            for (costs, place) in
                [(&mut stacks, names.join(";")), (&mut functions, owner(stack).into())]
            {
                costs.entry(place).or_insert([0.0; 2])[side] += share * seconds[side];
            }
        };
        shares.iter().for_each(|share| add(&without_harness(&share.stack), share.of_wall));
        let waiting = 1.0 - shares.iter().map(|share| share.of_wall).sum::<f64>();
        if waiting > LEAST_WAIT {
            add(&[OFF_CPU], waiting);
        }
    }
    let costs = |costs: BTreeMap<String, [f64; 2]>| {
        Vec::from_iter(costs.into_iter().map(|(name, [a, b])| Cost { name, a, b }))
    };
    let mut functions = costs(functions);
    functions.sort_by(|x, y| (y.b - y.a).total_cmp(&(x.b - x.a)));
    Profile { name: name.to_owned(), functions, stacks: costs(stacks) }
}

fn without_harness(stack: &[String]) -> Vec<&str> {
    let names = || stack.iter().map(String::as_str);
    if let Some(last) = names().rposition(|name| belongs_to(name, &HARNESSES)) {
        return [BODY].into_iter().chain(names().skip(last + 1)).collect();
    }
    // Another thread, whose first frames only start it.
    let start = names().position(|name| !is_system(name)).unwrap_or(0);
    names().skip(start).collect()
}

/// Time in the standard library or in C goes to the function that called it, which is the one
/// that somebody can change.
fn owner<'a>(stack: &[&'a str]) -> &'a str {
    let own = stack.iter().rfind(|name| !is_system(name));
    let called_by_body = stack.get(1).filter(|_| stack[0] == BODY);
    own.or(called_by_body).or(stack.last()).unwrap_or(&"(no symbols)")
}

fn is_system(name: &str) -> bool {
    !name.contains("::") || belongs_to(name, &STANDARD_LIBRARY)
}

/// A method's name starts with its type, as in `<alloc::vec::Vec<T> as Clone>::clone`.
fn belongs_to(name: &str, crates: &[&str]) -> bool {
    let name = name.trim_start_matches(['<', '&']).trim_start_matches("mut ");
    crates.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(of_wall: f64, stack: &str) -> Share {
        let harness = ["_start", "bench::main", "criterion::Bencher::iter"];
        Share {
            of_wall,
            stack: harness.into_iter().chain(stack.split(',')).map(String::from).collect(),
        }
    }

    #[test]
    fn library_time_goes_to_its_caller_and_the_greatest_gain_leads() {
        let a = vec![share(0.5, "app::parse"), share(0.5, "app::join")];
        let b = vec![
            share(0.125, "app::parse"),
            share(0.125, "app::join"),
            share(0.5, "app::join,<alloc::vec::Vec<[u8; 2]> as Clone>::clone,memcpy"),
        ];
        let profile = compare("x", &[a, b], [2.0, 8.0]);
        let functions = profile.functions.iter().map(|cost| (cost.name.as_str(), cost.a, cost.b));
        let expected = [("app::join", 1.0, 5.0), (OFF_CPU, 0.0, 2.0), ("app::parse", 1.0, 1.0)];
        assert_eq!(Vec::from_iter(functions), expected);
        let deepest = format!("{BODY};app::join;<alloc::vec::Vec<[u8, 2]> as Clone>::clone;memcpy");
        assert!(profile.stacks.contains(&Cost { name: deepest, a: 0.0, b: 4.0 }));
    }
}

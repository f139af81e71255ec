//! Holds B's answers to A's, on a process's first call and on later ones.
//!
//! Both sides make the same number of calls, so even an answer that depends on earlier calls must
//! be the same on both.

use benchgate_probe::Digest;
use benchgate_stats::Side;

#[derive(Default)]
pub(crate) struct Answers {
    /// Those of the first call.
    first: Option<[Digest; 2]>,
    /// Whether they differ, and the next pair must confirm that before B is blamed.
    is_disputed: bool,
    has_changed: bool,
}

/// What is wrong with some answers.
#[derive(Debug, PartialEq)]
pub(crate) enum Objection {
    /// B steadily gives another answer, which may be intended.
    Changed { reason: String, fingerprint: Option<String> },
    /// B disagrees with itself, where A does not.
    Wrong(String),
    /// A disagrees with itself. The side is A if B does not.
    Unsteady(Option<Side>, String),
}

impl Answers {
    /// Whether the next pair should digest its first call.
    pub(crate) fn are_disputed(&self) -> bool {
        self.is_disputed
    }

    /// Checks one pair's answers: to its first call, if those were asked for, and to later calls.
    pub(crate) fn check(
        &mut self,
        first: Option<[Digest; 2]>,
        later: &[[Digest; 2]],
    ) -> Option<Objection> {
        let mut objection = None;
        if self.first.is_none() {
            self.is_disputed = first.as_ref().is_some_and(|[a, b]| !a.agrees_with(b));
            self.first = first;
        } else if let (Some(again), true) = (first, std::mem::take(&mut self.is_disputed)) {
            let [a, b] = self.first.as_ref()?;
            let reason = format!("the answers differ: {}", difference(a, b));
            match self.steadiness(&again)? {
                [true, true] => self.has_changed = true,
                [true, false] => return Some(Objection::Wrong(reason)),
                [false, b_is_steady] => return Some(unsteady(b_is_steady)),
            }
            objection = Some(Objection::Changed { reason, fingerprint: Some(b.fingerprint()) });
        }
        if self.is_disputed {
            return None;
        }
        for answers @ [a, b] in later {
            let reason = || format!("the answers differ on a later call: {}", difference(a, b));
            match self.steadiness(answers)? {
                [true, false] => return Some(Objection::Wrong(reason())),
                _ if self.has_changed || a.agrees_with(b) => {}
                [false, true] => return Some(unsteady(true)),
                _ => {
                    self.has_changed = true;
                    objection = Some(Objection::Changed { reason: reason(), fingerprint: None });
                }
            }
        }
        objection
    }

    /// Whether each side agrees with its own first answer.
    fn steadiness(&self, answers: &[Digest; 2]) -> Option<[bool; 2]> {
        let first = self.first.as_ref()?;
        Some([0, 1].map(|side| answers[side].agrees_with(&first[side])))
    }
}

fn unsteady(b_is_steady: bool) -> Objection {
    let reason = "A's answer differs from one run to the next, so B's cannot be checked; \
                  digest only what is deterministic";
    Objection::Unsteady(b_is_steady.then_some(Side::A), reason.to_owned())
}

pub(crate) fn difference(a: &Digest, b: &Digest) -> String {
    match (a.rows(), b.rows()) {
        (a, b) if a == b => format!("both have {a} rows, but not the same values"),
        (a, b) => format!("A has {a} rows and B has {b}"),
    }
}

#[cfg(test)]
mod tests {
    use benchgate_probe::Value;

    use super::*;

    fn digest(value: i128) -> Digest {
        let mut digest = Digest::new();
        digest.add_row(&[Value::Int(value)]);
        digest
    }

    /// The last objection in two pairs of three calls, given A's and B's answer by pair and call.
    fn objection(answer: impl Fn(i128, i128) -> [i128; 2]) -> &'static str {
        let (mut answers, mut last) = (Answers::default(), "none");
        for pair in 0..2 {
            let [first, later @ ..] = [0, 1, 2].map(|call| answer(pair, call).map(digest));
            let first = (pair == 0 || answers.are_disputed()).then_some(first);
            match answers.check(first, &later) {
                None => {}
                Some(Objection::Changed { .. }) => last = "changed",
                Some(Objection::Wrong(_)) => return "wrong",
                Some(Objection::Unsteady(Some(_), _)) => return "A is unsteady",
                Some(Objection::Unsteady(None, _)) => return "both are unsteady",
            }
        }
        last
    }

    #[test]
    fn b_is_blamed_only_if_a_agrees_with_itself() {
        assert_eq!(objection(|_, _| [1, 1]), "none");
        assert_eq!(objection(|_, _| [1, 2]), "changed");
        assert_eq!(objection(|pair, _| [1, pair]), "wrong");
        assert_eq!(objection(|pair, _| [pair, 9]), "A is unsteady");
        assert_eq!(objection(|pair, _| [pair, 9 + pair]), "both are unsteady");
    }

    #[test]
    fn later_calls_are_checked_too() {
        assert_eq!(objection(|_, call| [0, call]), "wrong");
        assert_eq!(objection(|pair, call| [0, pair * (call / 2)]), "wrong");
        assert_eq!(objection(|_, call| [0, 5 + call]), "wrong");
        assert_eq!(objection(|_, call| [call, 0]), "A is unsteady");
    }

    #[test]
    fn an_answer_may_depend_on_earlier_calls() {
        assert_eq!(objection(|_, call| [call, call]), "none");
        assert_eq!(objection(|_, call| [call, 2 * call]), "changed");
    }
}

//! The first line of an issue, which ties it to its finding.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::github::{Need, Notice, Searched};

const OPENING: &str = "<!-- benchgate ";
const CLOSING: &str = " -->";
/// Enough to know a finding again, and a small part of the room in an issue.
const MAX_SUBJECTS: usize = 200;

#[derive(Serialize, Deserialize)]
pub(crate) struct Marker {
    pub(crate) place: String,
    pub(crate) subjects: Vec<String>,
    /// Whether it was Benchgate that closed the issue.
    pub(crate) closed: bool,
}

impl Marker {
    pub(crate) fn of(notice: &Notice) -> Self {
        let subjects = notice.subjects.iter().take(MAX_SUBJECTS).cloned().collect();
        Self { place: notice.place.clone(), subjects, closed: notice.need == Need::Close }
    }

    pub(crate) fn read(body: &str) -> Option<Self> {
        serde_json::from_str(body.split_once(OPENING)?.1.split_once(CLOSING)?.0).ok()
    }

    pub(crate) fn is_same(&self, notice: &Notice) -> bool {
        self.is_at(notice) && self.shares_a_subject(notice)
    }

    pub(crate) fn is_near(&self, notice: &Notice) -> bool {
        notice.nearby.contains(&self.place) && self.shares_a_subject(notice)
    }

    /// Enough by itself once a benchmark has been renamed.
    pub(crate) fn is_at(&self, notice: &Notice) -> bool {
        self.place == notice.place
    }

    pub(crate) fn was_searched(&self, searched: &Searched) -> bool {
        searched.places.contains(&self.place)
            && self.subjects.iter().all(|subject| searched.subjects.contains(subject))
    }

    fn shares_a_subject(&self, notice: &Notice) -> bool {
        self.subjects.iter().any(|subject| notice.subjects.contains(subject))
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPENING}{}{CLOSING}", serde_json::json!(self))
    }
}

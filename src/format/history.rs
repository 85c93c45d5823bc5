//! The stored form of an effect's history.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Version, stored_as};
use crate::Digest;
use crate::effect::{self, history};

#[derive(Serialize, Deserialize)]
struct History {
    format: Version<1>,
    runs: Vec<Run>,
    flat_since: Option<Timestamp>,
    has_moved: bool,
    failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    value: Sample,
    first: Timestamp,
    last: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sample {
    Number(f64),
    Digest(Digest),
}

stored_as!(effect::History, History);

impl From<&effect::History> for History {
    fn from(history: &effect::History) -> History {
        let effect::History { runs, flat_since, has_moved, failure } = history.clone();
        let store = |history::Run { value, first, last }| {
            let value = match value {
                effect::Sample::Number(number) => Sample::Number(number),
                effect::Sample::Digest(digest) => Sample::Digest(digest),
            };
            Run { value, first, last }
        };
        let runs = runs.into_iter().map(store).collect();
        History { format: Version, runs, flat_since, has_moved, failure }
    }
}

impl From<History> for effect::History {
    fn from(History { runs, flat_since, has_moved, failure, .. }: History) -> effect::History {
        let load = |Run { value, first, last }| {
            let value = match value {
                Sample::Number(number) => effect::Sample::Number(number),
                Sample::Digest(digest) => effect::Sample::Digest(digest),
            };
            history::Run { value, first, last }
        };
        let runs = runs.into_iter().map(load).collect();
        effect::History { runs, flat_since, has_moved, failure }
    }
}

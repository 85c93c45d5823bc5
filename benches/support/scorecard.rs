//! Measurements beside their peers and their targets.

use super::{Result, is_picked, table};

/// A bound on ours over the peer's.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    Faster(f64),
    None,
}

#[derive(Default)]
pub struct Scorecard {
    rows: Vec<Vec<String>>,
}

impl Scorecard {
    /// Adds a row of seconds, ours and then the peer's, if the filter picks it.
    pub fn time(
        &mut self,
        work: &str,
        peer: &str,
        target: Target,
        measure: impl FnOnce() -> Result<[f64; 2]>,
    ) -> Result {
        self.compare(work, peer, target, table::seconds, measure)
    }

    /// As [`Scorecard::time`], in any unit.
    pub fn compare(
        &mut self,
        work: &str,
        peer: &str,
        target: Target,
        unit: fn(f64) -> String,
        measure: impl FnOnce() -> Result<[f64; 2]>,
    ) -> Result {
        self.add(work, || {
            let [ours, theirs] = measure()?;
            let (ratio, speedup) = (ours / theirs, theirs / ours);
            let (times, faster) = (format!("{ratio:.2}×"), format!("{speedup:.2}× faster"));
            let (ratio, target, met) = match target {
                Target::AtMost(most) => (times, format!("at most {most}×"), met(ratio <= most)),
                Target::Faster(least) => {
                    let ratio = if speedup > 1.0 { faster } else { times };
                    (ratio, format!("{least}× faster"), met(speedup >= least))
                }
                Target::None => (if speedup > 1.0 { faster } else { times }, none(), none()),
            };
            Ok([unit(ours), format!("{peer}: {}", unit(theirs)), ratio, target, met])
        })
    }

    /// Adds a row of bytes that has a limit instead of a peer.
    pub fn limit(
        &mut self,
        work: &str,
        most: f64,
        measure: impl FnOnce() -> Result<f64>,
    ) -> Result {
        self.add(work, || {
            let (ours, target) = (measure()?, format!("at most {}", table::bytes(most)));
            Ok([table::bytes(ours), none(), none(), target, met(ours <= most)])
        })
    }

    fn add(&mut self, work: &str, cells: impl FnOnce() -> Result<[String; 5]>) -> Result {
        if is_picked(work) {
            eprintln!("Measuring {work}");
            self.rows.push([work.to_owned()].into_iter().chain(cells()?).collect());
        }
        Ok(())
    }

    pub fn print(self) {
        if !self.rows.is_empty() {
            table::print(&["Work", "Ours", "Peer", "Ratio", "Target", "Met"], self.rows);
        }
    }
}

fn met(is_met: bool) -> String {
    if is_met { "yes" } else { "**no**" }.to_owned()
}

fn none() -> String {
    "–".to_owned()
}

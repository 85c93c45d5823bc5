//! Markdown tables, and the figures in them.

use std::fmt;
use std::ops::AddAssign;

pub fn print(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    println!("\n| {} |", header.join(" | "));
    println!("|{}", "---|".repeat(header.len()));
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
}

pub fn seconds(seconds: f64) -> String {
    scaled(seconds * 1e6, &["µs", "ms", "s"])
}

pub fn bytes(bytes: f64) -> String {
    scaled(bytes, &["B", "kB", "MB", "GB"])
}

/// Three figures, in the first unit that keeps them under a thousand.
fn scaled(value: f64, units: &[&str]) -> String {
    if value >= 999.5 && units.len() > 1 {
        return scaled(value / 1000.0, &units[1..]);
    }
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", units[0])
}

/// How often something happened, of the times that it could have.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub count: u32,
    pub of: u32,
}

impl Rate {
    pub fn note(&mut self, happened: bool) {
        *self += Rate { count: happened.into(), of: 1 };
    }

    pub fn share(self) -> f64 {
        f64::from(self.count) / f64::from(self.of.max(1))
    }
}

impl AddAssign for Rate {
    fn add_assign(&mut self, more: Rate) {
        self.count += more.count;
        self.of += more.of;
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Rate { of: 0, .. } => f.write_str("–"),
            Rate { count: 0, of } => write!(f, "0% (0/{of})"),
            Rate { count, of } => write!(f, "{:.1}% ({count}/{of})", self.share() * 100.0),
        }
    }
}

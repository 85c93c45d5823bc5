//! How fast many URLs are checked, and how often a check of one is wrong.
//!
//!     .ci/with-servers cargo bench --features http --bench urls

mod rates;
mod speed;
#[path = "../../tests/sources/support/stub.rs"]
#[allow(dead_code)]
mod stub;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    speed::run()?;
    println!();
    rates::run()
}

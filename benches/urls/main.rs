//! How fast many URLs are checked.
//!
//!     cargo bench --features http --bench urls

mod speed;
#[path = "../../tests/sources/support/stub.rs"]
#[allow(dead_code)]
mod stub;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    speed::run()
}

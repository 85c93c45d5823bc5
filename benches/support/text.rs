//! Seeded file contents.

use fastrand::Rng;

/// Formatted Rust of at least `size` bytes. As in real code, some lines are unique and some repeat.
pub fn source(rng: &mut Rng, size: usize) -> String {
    let mut text = String::new();
    while text.len() < size {
        let (name, value) = (text.len(), rng.u32(100_000..1_000_000));
        text += &format!("fn step_{name}() -> u32 {{\n    let base = {value};\n    base + 1\n}}\n");
    }
    text
}

/// Other source of the same size.
pub fn altered(source: &str) -> String {
    source.replacen("base + 1", "base + 2", 1)
}

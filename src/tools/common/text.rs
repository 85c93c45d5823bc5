//! The marks that say how a file's text is encoded.

#[cfg(feature = "agent")]
pub(crate) const BOM: &str = "\u{feff}";

/// The text of a file that starts with the mark of UTF-16 or UTF-32.
pub(crate) fn wide(content: &[u8]) -> Option<String> {
    fn utf16(rest: &[u8], unit: fn([u8; 2]) -> u16) -> String {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    }
    fn utf32(rest: &[u8], unit: fn([u8; 4]) -> u32) -> String {
        let units = rest.as_chunks().0.iter().copied().map(unit);
        units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
    match content {
        [0xff, 0xfe, 0, 0, rest @ ..] => Some(utf32(rest, u32::from_le_bytes)),
        [0, 0, 0xfe, 0xff, rest @ ..] => Some(utf32(rest, u32::from_be_bytes)),
        [0xff, 0xfe, rest @ ..] => Some(utf16(rest, u16::from_le_bytes)),
        [0xfe, 0xff, rest @ ..] => Some(utf16(rest, u16::from_be_bytes)),
        _ => None,
    }
}

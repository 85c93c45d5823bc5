//! How far an ETag can be trusted.

use std::time::Duration;

use crate::token::Stamp;

/// Whether it can be the condition of a write. An empty one makes some servers overwrite.
pub fn is_strong(tag: &str) -> bool {
    !tag.starts_with("W/") && !matches!(tag.trim_matches('"'), "" | "*") && !tag.contains(',')
}

/// Whether a later match proves the same bytes. `age` is `None` if the server gives no dates.
pub fn earns_trust(tag: &str, len: u64, age: Option<Duration>) -> bool {
    let is_settled = age.is_none_or(|age| age.as_nanos() >= Stamp::SETTLING_NANOS as u128);
    is_strong(tag) && is_settled && !is_a_stat(tag, len)
}

/// File servers join mtime and size, which a deploy that pins mtime fools at any age.
fn is_a_stat(tag: &str, len: u64) -> bool {
    let is_len = |field| [16, 10].iter().any(|base| u64::from_str_radix(field, *base) == Ok(len));
    tag.contains('-') && tag.trim_matches('"').split('-').any(is_len)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: Option<Duration> = Some(Duration::from_secs(3));

    #[test]
    fn a_tag_that_holds_the_length_never_earns_trust() {
        for tag in ["\"65a1b2c3-1f\"", "\"1f-60e3c1a2b3c4d\"", "\"9a-1f-60e3\"", "\"17.5-31-99\""] {
            assert!(!earns_trust(tag, 31, OLD), "{tag}");
            assert!(earns_trust(tag, 32, OLD), "{tag}");
        }
    }

    #[test]
    fn a_tag_earns_trust_at_three_seconds() {
        assert!(!earns_trust("\"abc\"", 1, Some(Duration::from_millis(2999))));
        assert!(earns_trust("\"abc\"", 1, OLD));
    }

    #[test]
    fn a_tag_that_could_match_other_versions_is_not_strong() {
        for tag in ["W/\"abc\"", "", "\"\"", "*", "\"*\"", "\"a\", \"b\""] {
            assert!(!is_strong(tag), "{tag}");
        }
    }
}

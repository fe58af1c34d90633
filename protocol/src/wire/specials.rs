//! Finds the bytes that a format must escape. Every byte of every reply passes here, so it tests eight at a time.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// The place of the first control character, or of the first of `others`, which are ASCII.
#[inline]
pub(super) fn first_in<const N: usize>(text: &str, others: [u8; N]) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_special = |word: &[u8; 8]| {
        let word = u64::from_ne_bytes(*word);
        let found =
            others.iter().fold(below(word, b' '), |found, other| found | below(word ^ (ONES * u64::from(*other)), 1));
        found & (ONES << 7) != 0
    };
    let plain = match (bytes.as_chunks().0.iter().position(is_special), bytes.last_chunk()) {
        (Some(words), _) => words * 8,
        (None, Some(last)) if !is_special(last) => return None,
        (None, _) => bytes.len() / 8 * 8,
    };
    bytes[plain..].iter().position(|byte| *byte < b' ' || others.contains(byte)).map(|place| plain + place)
}

/// Sets the top bit of some byte if, and only if, `word` has a byte below `limit`.
#[inline]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn the_first_special_byte_is_found(text in "[ !#a\\x7fé😀]{0,20}[\\x00\\x1f\"<]?[ !\"a]{0,10}") {
            let expected = text.bytes().position(|byte| byte < b' ' || byte == b'"' || byte == b'<');
            prop_assert_eq!(super::first_in(&text, *b"\"<"), expected);
        }
    }
}

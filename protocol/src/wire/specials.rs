//! Finds the bytes that a format must escape. Every byte of every reply passes here, so it tests eight at a time.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// The place of the first control character, or of the first of `others`, which are ASCII.
#[inline]
pub(super) fn first_in<const N: usize>(text: &str, others: [u8; N]) -> Option<usize> {
    let bytes = text.as_bytes();
    let first_in_word = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let equal = others.map(|other| below(word ^ (ONES * u64::from(other)), 1));
        let found = equal.into_iter().fold(below(word, b' '), |found, more| found | more) & (ONES << 7);
        (found != 0).then(|| found.trailing_zeros() as usize / 8)
    };
    let Some(last) = bytes.last_chunk() else {
        return bytes.iter().position(|byte| *byte < b' ' || others.contains(byte));
    };
    let mut words = bytes.as_chunks().0.iter().enumerate();
    let in_words = words.find_map(|(number, word)| Some(number * 8 + first_in_word(word)?));
    in_words.or_else(|| Some(bytes.len() - 8 + first_in_word(last)?))
}

/// Sets the top bit of the lowest byte of `word` that is below `limit`, and of no lower byte.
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

//! Queries and forms: `application/x-www-form-urlencoded`.

use growler_json::MOST_VALUES;

/// The decoded pairs, as `form_urlencoded` gives them, at a third of its cost: an ARN in a query is mostly escapes.
/// It stops at one more than a request may have, which is enough to refuse it.
pub(crate) fn pairs(text: &[u8]) -> Vec<(String, String)> {
    let pair = |pair: &[u8]| {
        let (name, value) = pair.split_at(pair.iter().position(|byte| *byte == b'=').unwrap_or(pair.len()));
        (decode(name), decode(value.get(1..).unwrap_or_default()))
    };
    text.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()).take(MOST_VALUES + 1).map(pair).collect()
}

fn decode(encoded: &[u8]) -> String {
    if !encoded.iter().fold(false, |any, byte| any | matches!(byte, b'%' | b'+')) {
        return text(encoded.to_vec());
    }
    let digit = |place: usize| u8::try_from(char::from(*encoded.get(place)?).to_digit(16)?).ok();
    let (mut plain, mut read, mut written) = (encoded.to_vec(), 0, 0);
    while let Some(&byte) = encoded.get(read) {
        let (byte, width) = match byte {
            b'+' => (b' ', 1),
            b'%' => digit(read + 1).zip(digit(read + 2)).map_or((byte, 1), |(high, low)| (high * 16 + low, 3)),
            _ => (byte, 1),
        };
        plain[written] = byte;
        (read, written) = (read + width, written + 1);
    }
    plain.truncate(written);
    text(plain)
}

fn text(plain: Vec<u8>) -> String {
    String::from_utf8(plain).unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn pairs_are_those_of_the_url_standard(text in "([%&=+aF2é]|%[0-9a-fA-G]{2}){0,24}") {
            let expected: Vec<_> = form_urlencoded::parse(text.as_bytes()).into_owned().collect();
            prop_assert_eq!(super::pairs(text.as_bytes()), expected);
        }
    }
}

//! Damage to valid input, for property tests of parsers.

use proptest::prelude::*;
use proptest::sample::{Index, select};

/// What parsers split at, count with or trip over.
const AWKWARD: [&str; 12] =
    ["é", "𝄞", "\u{feff}", "\r\n", "%2F", "%ff", "..", "${", "-1", "null", "4294967296", "ffffffffffffffff"];
const PUNCTUATION: &[u8] = b"/:.,;=&?*%+\"\\<>[]{} \n\x000";

/// Mostly a few edits, which take a parser deeper than noise does. Sometimes it leaves only arbitrary bytes.
#[derive(Clone, Debug)]
pub enum Damage {
    /// Each is a place, how many bytes go there, and what comes instead.
    Edits(Vec<(Index, usize, Vec<u8>)>),
    Noise(Vec<u8>),
}

impl Arbitrary for Damage {
    type Parameters = ();
    type Strategy = BoxedStrategy<Self>;

    fn arbitrary_with((): ()) -> Self::Strategy {
        let removed = prop_oneof![8 => 0..3_usize, 2 => 3..24_usize, 1 => Just(usize::MAX)];
        let added = prop_oneof![
            prop::collection::vec(any::<u8>(), 0..3),
            select(PUNCTUATION).prop_map(|byte| vec![byte]),
            select(&AWKWARD).prop_map(Vec::from),
        ];
        let edits = prop::collection::vec((any::<Index>(), removed, added), 1..4);
        prop_oneof![9 => edits.prop_map(Self::Edits), 1 => any::<Vec<u8>>().prop_map(Self::Noise)].boxed()
    }
}

impl Damage {
    pub fn to_bytes(&self, valid: &[u8]) -> Vec<u8> {
        match self {
            Self::Noise(noise) => noise.clone(),
            Self::Edits(edits) => edits.iter().fold(valid.to_vec(), |bytes, (place, removed, added)| {
                let (before, rest) = bytes.split_at(place.index(bytes.len() + 1));
                [before, added, rest.get(*removed..).unwrap_or_default()].concat()
            }),
        }
    }

    pub fn to_text(&self, valid: &str) -> String {
        String::from_utf8_lossy(&self.to_bytes(valid.as_bytes())).into_owned()
    }
}

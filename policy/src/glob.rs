//! Wildcard matching without backtracking.
//!
//! A pattern is cut at its stars, and each piece is taken at its first occurrence, which is always the best choice.

use std::collections::HashMap;

/// A pattern in which `*` stands for any run of characters and `?` for exactly one.
#[derive(Debug, Clone)]
pub struct Glob {
    first: Piece,
    /// The piece that follows each star.
    rest: Vec<Piece>,
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let mut glob = Self { first: Piece::default(), rest: Vec::new() };
        glob.push_pattern(pattern);
        glob
    }

    pub(crate) fn push_pattern(&mut self, pattern: &str) {
        for symbol in pattern.chars() {
            match symbol {
                '*' => self.rest.push(Piece::default()),
                '?' => self.last().push_hole(),
                _ => self.last().text.push(symbol),
            }
        }
    }

    /// Appends text in which `*` and `?` mean themselves.
    pub(crate) fn push_literal(&mut self, text: &str) {
        self.last().text.push_str(text);
    }

    fn last(&mut self) -> &mut Piece {
        self.rest.last_mut().unwrap_or(&mut self.first)
    }

    /// Whether the whole of `text` fits the pattern.
    pub fn matches(&self, text: &str) -> bool {
        let Some(text) = self.first.strip_from(text) else { return false };
        let Some((last, middle)) = self.rest.split_last() else { return text.is_empty() };
        middle.iter().try_fold(text, |text, piece| piece.skip_past(text)).is_some_and(|text| last.ends(text))
    }
}

/// A part of a pattern that holds no star.
#[derive(Debug, Clone, Default)]
struct Piece {
    text: String,
    /// Ascending offsets in `text` of each `?` that is a wildcard.
    holes: Vec<usize>,
}

impl Piece {
    fn push_hole(&mut self) {
        self.holes.push(self.text.len());
        self.text.push('?');
    }

    /// Each character wanted, with `None` for any.
    fn symbols(&self) -> impl DoubleEndedIterator<Item = Option<char>> {
        self.text.char_indices().map(|(at, symbol)| self.holes.binary_search(&at).is_err().then_some(symbol))
    }

    fn strip_from<'t>(&self, text: &'t str) -> Option<&'t str> {
        if self.holes.is_empty() {
            return text.strip_prefix(&self.text);
        }
        let mut rest = text.chars();
        self.symbols().all(|wanted| fits(wanted, rest.next())).then_some(rest.as_str())
    }

    fn ends(&self, text: &str) -> bool {
        let mut rest = text.chars();
        self.symbols().rev().all(|wanted| fits(wanted, rest.next_back()))
    }

    /// The text after this piece's first occurrence.
    fn skip_past<'t>(&self, text: &'t str) -> Option<&'t str> {
        if self.text.len() > text.len() {
            return None;
        }
        let end = if self.holes.is_empty() { text.find(&self.text)? + self.text.len() } else { self.shift_and(text)? };
        Some(&text[end..])
    }

    /// The Shift-And search: bit `i` of the state says that the first `i + 1` symbols end here.
    fn shift_and(&self, text: &str) -> Option<usize> {
        let length = self.text.chars().count();
        let blank = vec![0_u64; length.div_ceil(64)];
        let (mut any, mut state) = (blank.clone(), blank.clone());
        let mut places = HashMap::new();
        for (index, symbol) in self.symbols().enumerate() {
            let mask = symbol.map_or(&mut any, |symbol| places.entry(symbol).or_insert_with(|| blank.clone()));
            mask[index / 64] |= 1 << (index % 64);
        }
        text.char_indices().find_map(|(at, symbol)| {
            let mask = places.get(&symbol).unwrap_or(&blank);
            let mut carry = 1;
            for (word, bits) in state.iter_mut().enumerate() {
                (*bits, carry) = ((*bits << 1 | carry) & (mask[word] | any[word]), *bits >> 63);
            }
            (state[(length - 1) / 64] >> ((length - 1) % 64) & 1 == 1).then(|| at + symbol.len_utf8())
        })
    }
}

fn fits(wanted: Option<char>, found: Option<char>) -> bool {
    found.is_some() && (wanted.is_none() || wanted == found)
}

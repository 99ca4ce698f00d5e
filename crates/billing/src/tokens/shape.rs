//! The shape of a text: how many of its bytes start a word, lengthen a number, and so on.
//!
//! A private vocabulary can't be run, but its token count is close to a weighted sum of these
//! counts. They are found for a whole window of bytes at once, in masks with one bit for each.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// The index of the feature for text outside ASCII, which comes last.
pub const WIDE: usize = Feature::Wide as usize;

/// How many features there are.
pub const FEATURES: usize = WIDE + 1;

/// One number per feature.
pub type Vector = [f64; FEATURES];

/// The part that a byte plays. A byte has at most one, besides [`Feature::Cluster`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Feature {
    WordAfterSpace,
    WordAfterOther,
    LetterAfterDigit,
    LetterTwoToFour,
    LetterFiveToSeven,
    LetterEightOn,
    Capital,
    CapitalAfterSmall,
    CapitalAfterCapital,
    /// A third consonant in a row, which marks a rare word.
    Cluster,
    Number,
    NumberAfterSpace,
    NumberAfterSpaces,
    DigitTwoToThree,
    DigitFourOn,
    Sign,
    SignAfterSpace,
    SignTwo,
    SignThreeOn,
    Newline,
    NewlineAfterSign,
    NewlineAgain,
    Tab,
    TabAgain,
    SpaceTwo,
    SpaceThreeOn,
    /// Each byte after the first of a character outside ASCII.
    Wide,
}

/// As many bytes as a mask has bits.
const WINDOW: usize = 64;
/// The first bytes of a window only tell what the others follow.
const BEFORE: usize = 8;

/// Counts each feature in a text.
pub fn of(text: &str) -> Vector {
    dispatch!(Level::new(), simd => count(simd, text.as_bytes())).map(f64::from)
}

// The processor's own instructions reach only the code that is inlined into `dispatch!`.
#[inline(always)]
fn count<S: Simd>(simd: S, bytes: &[u8]) -> [u32; FEATURES] {
    let mut counts = [0; FEATURES];
    for start in (0..bytes.len()).step_by(WINDOW - BEFORE) {
        let held = &bytes[start.saturating_sub(BEFORE)..bytes.len().min(start + WINDOW - BEFORE)];
        let missing = BEFORE.saturating_sub(start);
        let window = if held.len() == WINDOW {
            u8x64::from_slice(simd, held)
        } else {
            // A text starts a line.
            let mut padded = [b'\n'; WINDOW];
            padded[missing..][..held.len()].copy_from_slice(held);
            u8x64::from_slice(simd, &padded)
        };
        let counted = u64::MAX >> (WINDOW - missing - held.len()) & u64::MAX << BEFORE;
        for (feature, mask) in features(simd, window) {
            counts[feature as usize] += (mask & counted).count_ones();
        }
    }
    counts
}

#[inline(always)]
fn within<S: Simd>(simd: S, window: u8x64<S>, first: u8, last: u8) -> u64 {
    (window - u8x64::splat(simd, first)).simd_le(u8x64::splat(simd, last - first)).to_bitmask()
}

/// The bytes that have each feature. A mask shifted left by one is of the bytes that follow.
#[inline(always)]
fn features<S: Simd>(simd: S, window: u8x64<S>) -> [(Feature, u64); FEATURES] {
    let (small, capital) = (within(simd, window, b'a', b'z'), within(simd, window, b'A', b'Z'));
    let digit = within(simd, window, b'0', b'9');
    let (space, tab) = (within(simd, window, b' ', b' '), within(simd, window, b'\t', b'\t'));
    let newline = within(simd, window, b'\n', b'\n') | within(simd, window, b'\r', b'\r');
    let letter = small | capital;
    let sign = within(simd, window, 0, 0x7f) & !(letter | digit | space | tab | newline);
    let mut consonant = small;
    for vowel in *b"aeiouy" {
        consonant &= !within(simd, window, vowel, vowel);
    }
    // Each of these is at least so far into its word, number or run. A capital starts a word anew.
    let letter_two = small & letter << 1;
    let three_small = small & small << 1 & small << 2;
    let letter_five = three_small & letter_two << 3;
    let letter_eight = three_small & letter_five << 3;
    let (digit_two, sign_two, space_two) =
        (digit & digit << 1, sign & sign << 1, space & space << 1);
    let (digit_four, sign_three, space_three) =
        (digit_two & digit_two << 2, sign & sign_two << 1, space & space_two << 1);
    [
        (Feature::WordAfterSpace, small & space << 1),
        (Feature::WordAfterOther, small & !(letter | digit | space) << 1),
        (Feature::LetterAfterDigit, letter & digit << 1),
        (Feature::LetterTwoToFour, letter_two & !letter_five),
        (Feature::LetterFiveToSeven, letter_five & !letter_eight),
        (Feature::LetterEightOn, letter_eight),
        (Feature::Capital, capital & !(letter | digit) << 1),
        (Feature::CapitalAfterSmall, capital & small << 1),
        (Feature::CapitalAfterCapital, capital & capital << 1),
        (Feature::Cluster, consonant & consonant << 1 & consonant << 2),
        (Feature::Number, digit & !(digit | space) << 1),
        (Feature::NumberAfterSpace, digit & (space & !space_two) << 1),
        (Feature::NumberAfterSpaces, digit & space_two << 1),
        (Feature::DigitTwoToThree, digit_two & !digit_four),
        (Feature::DigitFourOn, digit_four),
        (Feature::Sign, sign & !(sign | space) << 1),
        (Feature::SignAfterSpace, sign & space << 1),
        (Feature::SignTwo, sign_two & !sign_three),
        (Feature::SignThreeOn, sign_three),
        (Feature::Newline, newline & !(newline | sign) << 1),
        (Feature::NewlineAfterSign, newline & sign << 1),
        (Feature::NewlineAgain, newline & newline << 1),
        (Feature::Tab, tab & !tab << 1),
        (Feature::TabAgain, tab & tab << 1),
        (Feature::SpaceTwo, space_two & !space_three),
        (Feature::SpaceThreeOn, space_three),
        (Feature::Wide, within(simd, window, 0x80, 0xbf)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_plays_its_part() {
        let counts = of("let maxLength = 1024;\n\t→");
        let count = |feature: Feature| counts[feature as usize];
        assert_eq!(count(Feature::WordAfterSpace), 1.0);
        assert_eq!(count(Feature::CapitalAfterSmall), 1.0);
        assert_eq!(count(Feature::Cluster), 2.0);
        assert_eq!(count(Feature::DigitFourOn), 1.0);
        assert_eq!(count(Feature::NewlineAfterSign), 1.0);
        assert_eq!(count(Feature::Wide), 2.0);
    }

    #[test]
    fn lines_add_up() {
        // Its odd length moves each byte through every place in a window.
        let line = "xy   if (internationalised) { goHTTP(12345); }\n\t\té\n\n";
        assert_eq!(line.len(), 53);
        assert_eq!(of(&line.repeat(WINDOW)), of(line).map(|count| count * WINDOW as f64));
    }
}

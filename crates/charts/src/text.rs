//! Measures and wraps text, with the font that is built into the binary.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef};
use poundwise_present::text::{printable, shorten};

use crate::Colour;

/// An SVG's reader may lack the condensed face. The widest likely stand-in is the normal face,
/// which is this much wider, so text is given that much room.
const WIDEST_STAND_IN: f64 = 1.0 / 0.9;

/// Longer text ends in an ellipsis, so that a stray paragraph can't make a plot endless.
const LONGEST_TEXT: usize = 600;

static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
    [dejavu::sans_condensed::regular(), dejavu::sans_condensed::bold()]
        .map(|bytes| FontRef::try_from_slice(bytes).expect("the built-in font is valid"))
});

static ASCII_EMS: LazyLock<[Vec<f64>; 2]> = LazyLock::new(|| {
    FACES.each_ref().map(|face| ('\0'..='~').map(|character| ems(face, character)).collect())
});

/// A character's width. One that the font lacks, such as Chinese, is square.
fn ems(face: &FontRef, character: char) -> f64 {
    let glyph = face.glyph_id(character);
    match face.units_per_em() {
        Some(units) if glyph.0 != 0 => f64::from(face.h_advance_unscaled(glyph) / units),
        _ => 1.0,
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: Colour,
}

impl Font {
    pub const TITLE: Self = Self { size: 19.0, bold: true, colour: Colour::INK };
    pub const NARROW_TITLE: Self = Self { size: 16.0, ..Self::TITLE };
    pub const SUBTITLE: Self = Self { size: 13.0, bold: false, colour: Colour::MUTED };
    pub const LABEL: Self = Self { size: 13.0, bold: false, colour: Colour::INK };
    pub const STRONG: Self = Self { bold: true, ..Self::LABEL };
    pub const SMALL: Self = Self { size: 11.5, bold: false, colour: Colour::MUTED };

    pub fn face(self) -> &'static FontRef<'static> {
        &FACES[usize::from(self.bold)]
    }

    pub fn line_height(self) -> f64 {
        (self.size * 1.32).round()
    }

    /// How far a character moves the pen.
    pub fn advance(self, character: char) -> f64 {
        let known = ASCII_EMS[usize::from(self.bold)].get(character as usize).copied();
        known.unwrap_or_else(|| ems(self.face(), character)) * self.size
    }

    /// The room that a line needs, whichever font ends up drawing it.
    pub fn width(self, line: &str) -> f64 {
        line.chars().map(|character| self.advance(character)).sum::<f64>() * WIDEST_STAND_IN
    }

    /// Breaks text into lines no wider than `room`: after a space or a separator where possible.
    pub fn wrap(self, text: &str, room: f64) -> Vec<String> {
        let text = clean(text);
        let mut lines = Vec::new();
        let (mut line, mut used) = (String::new(), 0.0);
        for word in text.split_inclusive([' ', '/', '_', ',']) {
            let whole = self.width(word.trim_end());
            for (place, character) in word.char_indices() {
                let width = self.advance(character) * WIDEST_STAND_IN;
                let needed = if place == 0 && whole <= room { whole } else { width };
                if character != ' ' && !line.is_empty() && used + needed > room {
                    lines.push(std::mem::take(&mut line));
                    used = 0.0;
                }
                line.push(character);
                used += width;
            }
        }
        lines.push(line);
        lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
    }

    /// The height of text once it is wrapped.
    pub fn height(self, text: &str, room: f64) -> f64 {
        self.wrap(text, room).len() as f64 * self.line_height()
    }

    pub fn widest<'a>(self, texts: impl IntoIterator<Item = &'a str>) -> f64 {
        texts.into_iter().map(|text| self.width(&clean(text))).fold(0.0, f64::max)
    }
}

/// Text that is safe in XML, which has no way to write control characters or the last two of a plane.
pub(crate) fn clean(text: &str) -> String {
    printable(&shorten(text, LONGEST_TEXT)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

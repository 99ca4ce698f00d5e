//! The palettes, each colour with its twin for a dark page.

/// A colour and its opacity.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Colour {
    light: u32,
    dark: u32,
    pub(crate) opacity: f64,
}

/// Grey for the baseline, then Okabe and Ito's colours, then Paul Tol's muted ones. Both sets were
/// made for colour-blind readers.
const SERIES: [Colour; 12] = [
    Colour::new(0x6B7280, 0xA3AAB5),
    Colour::new(0x0072B2, 0x3F9BDB),
    Colour::new(0xD55E00, 0xEE7A20),
    Colour::new(0x009E73, 0x1FB98E),
    Colour::new(0xCC79A7, 0xDA8FB9),
    Colour::new(0xE69F00, 0xF0BC3C),
    Colour::new(0x56B4E9, 0x9AD5F7),
    Colour::new(0x332288, 0x9486E8),
    Colour::new(0x999933, 0xBBBB55),
    Colour::new(0x882255, 0xC4558C),
    Colour::new(0x117733, 0x6CC070),
    Colour::new(0xAA4499, 0xD070E0),
];

/// Lighter colours, after Paul Tol's, so that the parts of a whole are never taken for variants.
const PARTS: [Colour; 9] = [
    Colour::new(0x77AADD, 0x77AADD),
    Colour::new(0x99DDFF, 0x99DDFF),
    Colour::new(0x44BB99, 0x44BB99),
    Colour::new(0xBBCC33, 0xBBCC33),
    Colour::new(0xEE8866, 0xEE8866),
    Colour::new(0xEEDD88, 0xEEDD88),
    Colour::new(0xFFAABB, 0xFFAABB),
    Colour::new(0x9988CC, 0x9988CC),
    Colour::new(0xCCCCCC, 0x777777),
];

impl Colour {
    /// Text, and marks that belong to no series.
    pub const INK: Self = Self::new(0x1B1F24, 0xE8EAED);
    pub(crate) const MUTED: Self = Self::new(0x59616C, 0xA9B0BA);
    pub(crate) const GRID: Self = Self::new(0xE4E7EB, 0x2E333A);
    pub(crate) const PAPER: Self = Self::new(0xFFFFFF, 0x15181C);

    const fn new(light: u32, dark: u32) -> Self {
        Self { light, dark, opacity: 1.0 }
    }

    /// The colour of a series. The first is the baseline's grey, which never comes round again.
    pub fn series(index: usize) -> Self {
        SERIES[index.checked_sub(1).map_or(0, |index| 1 + index % (SERIES.len() - 1))]
    }

    /// The colour of one part of a stack.
    pub fn part(index: usize) -> Self {
        PARTS[index % PARTS.len()]
    }

    /// The same colour, letting what is behind it show.
    #[must_use]
    pub fn faded(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    /// The colour as it is written in a plot's SVG.
    pub fn hex(self) -> String {
        format!("#{:06X}", self.light)
    }

    /// Style rules that recolour inline plots for a dark page.
    pub fn dark_css() -> String {
        let neutrals = [Self::INK, Self::MUTED, Self::GRID, Self::PAPER];
        let rules = neutrals.iter().chain(&SERIES).chain(&PARTS).flat_map(|colour| {
            let (light, dark) = (colour.hex(), colour.dark);
            ["fill", "stroke"].map(|key| format!("svg [{key}=\"{light}\"]{{{key}:#{dark:06X}}}"))
        });
        rules.collect()
    }

    pub(crate) fn rgb(self) -> [u8; 3] {
        let [_, red, green, blue] = self.light.to_be_bytes();
        [red, green, blue]
    }
}

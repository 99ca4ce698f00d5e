//! A whole plot: its words, its legend and its body.

use crate::drawing::Align;
use crate::frame::Room;
use crate::text::{Font, clean};
use crate::{Colour, Drawing, Error, Rows, Scatter, Sequence};

/// A finding and the figure that shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Plot {
    /// The finding, as a sentence.
    pub title: String,
    /// What is plotted.
    pub subtitle: String,
    /// What the colours mean, where the body does not label them itself.
    pub legend: Vec<(String, Colour)>,
    /// The figure.
    pub body: Body,
    /// Small print under the figure.
    pub notes: Vec<String>,
}

/// The kinds of figure.
#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Labelled rows of intervals, bars or distributions.
    Rows(Rows),
    /// Points on two axes.
    Scatter(Scatter),
    /// Lines or stacked bars over ordered steps.
    Sequence(Sequence),
}

/// A value with its interval, if it has one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The best guess.
    pub value: f64,
    /// The low and high ends. Either may be infinite.
    pub bounds: Option<(f64, f64)>,
}

/// The size to lay a plot out for, in CSS pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    /// The width, which is kept within [`Size::WIDTHS`].
    pub width: u32,
    /// The height, if not the one that suits the content. A plot that needs more takes more.
    pub height: Option<u32>,
}

impl Size {
    /// The widths that a plot can be laid out for.
    pub const WIDTHS: std::ops::RangeInclusive<u32> = 320..=4000;
    /// The heights that can be asked for.
    pub const HEIGHTS: std::ops::RangeInclusive<u32> = 200..=4000;
    /// A size for a phone.
    pub const NARROW: Self = Self { width: 360, height: None };
}

impl Default for Size {
    fn default() -> Self {
        Self { width: 880, height: None }
    }
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, bounds: None }
    }
}

impl Estimate {
    pub(crate) fn values(self) -> [f64; 3] {
        let (low, high) = self.bounds.unwrap_or((self.value, self.value));
        [low, self.value, high]
    }
}

impl Plot {
    /// A plot with only a title.
    pub fn new(title: impl Into<String>, body: Body) -> Self {
        let (subtitle, legend, notes) = Default::default();
        Self { title: title.into(), subtitle, legend, body, notes }
    }

    /// Says what is plotted.
    #[must_use]
    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// Lays the plot out.
    pub fn draw(&self, size: Size) -> Drawing {
        let width = f64::from(size.width.clamp(*Size::WIDTHS.start(), *Size::WIDTHS.end()));
        let natural = self.lay_out(width, 0.0);
        let Some(height) = size.height else { return natural };
        let height = f64::from(height.min(*Size::HEIGHTS.end()));
        let mut stretched = self.lay_out(width, height - natural.height - 1.0);
        stretched.height = stretched.height.max(height);
        stretched
    }

    /// The plotted numbers, one to a row.
    pub fn csv(&self) -> Result<String, Error> {
        match &self.body {
            Body::Rows(rows) => rows.data(),
            Body::Scatter(scatter) => scatter.data(),
            Body::Sequence(sequence) => sequence.data(),
        }
        .to_csv()
    }

    fn lay_out(&self, width: f64, stretch: f64) -> Drawing {
        let (margin, title) =
            if width < 560.0 { (10.0, Font::NARROW_TITLE) } else { (20.0, Font::TITLE) };
        let description = clean(&self.title);
        let mut drawing = Drawing { width, height: 0.0, description, shapes: Vec::new() };
        let mut room = Room { left: margin, top: margin, width: width - 2.0 * margin, stretch };
        let write = |drawing: &mut Drawing, text: &str, top: f64, font: Font| {
            drawing.paragraph(text, (margin, top), width - 2.0 * margin, Align::Left, font)
        };
        room.top = write(&mut drawing, &self.title, room.top, title) + 3.0;
        room.top = write(&mut drawing, &self.subtitle, room.top, Font::SUBTITLE);
        room.top = drawing.legend(&self.legend, room) + 16.0;
        let mut bottom = 8.0
            + match &self.body {
                Body::Rows(rows) => rows.draw(&mut drawing, room),
                Body::Scatter(scatter) => scatter.draw(&mut drawing, room),
                Body::Sequence(sequence) => sequence.draw(&mut drawing, room),
            };
        for note in &self.notes {
            bottom = write(&mut drawing, note, bottom + 2.0, Font::SMALL);
        }
        drawing.height = (bottom + margin - 4.0).ceil();
        drawing
    }
}

impl Drawing {
    /// Writes swatches with their names, as many to a line as fit, and returns where they end.
    pub(crate) fn legend(&mut self, entries: &[(String, Colour)], room: Room) -> f64 {
        const SWATCH: f64 = 16.0;
        let (mut x, mut top, mut bottom) = (room.left, room.top + 10.0, room.top);
        let is_list =
            Font::LABEL.widest(entries.iter().map(|(name, _)| name.as_str())) > room.width * 0.6;
        for (name, colour) in entries {
            let width = Font::LABEL.widest([name.as_str()]) + SWATCH;
            if x > room.left && (is_list || x + width > room.right()) {
                (x, top) = (room.left, bottom + 2.0);
            }
            self.block((x, top + 3.0), (x + 11.0, top + 14.0), *colour);
            let at = (x + SWATCH, top);
            let end = self.paragraph(name, at, room.width - SWATCH, Align::Left, Font::LABEL);
            bottom = bottom.max(end);
            x += width + 12.0;
        }
        bottom
    }
}

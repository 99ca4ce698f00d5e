//! Paints a drawing with plotters' SVG and bitmap backends.

use ab_glyph::{Font as _, point};
use plotters::backend::{BitMapBackend, DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontDesc, FontFamily, FontStyle, RGBAColor};

use crate::drawing::{Align, Place, Shape};
use crate::text::Font;
use crate::{Colour, Drawing, Error};

/// Backends place things on whole units, so they get two to a pixel. It also keeps PNGs sharp.
const SCALE: f64 = 2.0;

const FAMILY: &str = "DejaVu Sans Condensed,Helvetica,Arial,sans-serif";

/// How far the baseline lies below the top of a line, in ems.
const ASCENT: f64 = 1.0;

impl Drawing {
    /// The plot as an SVG document, which can also stand inside HTML.
    pub fn svg(&self) -> Result<String, Error> {
        let mut svg = String::new();
        self.paint(&mut SVGBackend::with_string(&mut svg, self.units()), write_text)?;
        let (width, height) = self.units();
        let scaled = format!("width=\"{width}\" height=\"{height}\"");
        let family = format!(" font-family=\"{FAMILY}\"");
        let shown =
            format!("role=\"img\" width=\"{}\" height=\"{}\"{family}", self.width, self.height);
        // Plotters spells out defaults on every shape. Quotes in text are escaped, so none can match.
        let defaults = [&family, " opacity=\"1\"", " stroke=\"none\"", " stroke-width=\"1\""];
        let svg = defaults.iter().fold(svg, |svg, default| svg.replace(default, ""));
        let title = self.description.replace('&', "&amp;").replace('<', "&lt;");
        Ok(svg.replacen(&scaled, &shown, 1).replacen('\n', &format!("<title>{title}</title>\n"), 1))
    }

    /// The plot as a PNG image, at twice its size in pixels.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        let (width, height) = self.units();
        let mut pixels = vec![0; width as usize * height as usize * 3];
        self.paint(&mut BitMapBackend::with_buffer(&mut pixels, (width, height)), rasterise_text)?;
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        encoder.set_filter(png::Filter::Up);
        let mut writer = encoder.write_header().map_err(Error::new)?;
        writer.write_image_data(&pixels).and_then(|()| writer.finish()).map_err(Error::new)?;
        Ok(file)
    }

    fn units(&self) -> (u32, u32) {
        ((self.width * SCALE) as u32, (self.height * SCALE) as u32)
    }

    fn paint<B: DrawingBackend>(
        &self,
        backend: &mut B,
        draw_text: fn(&mut B, &str, Place, Align, Font) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let corner = unit((self.width, self.height));
        backend.draw_rect((0, 0), corner, &rgba(Colour::PAPER), true).map_err(Error::new)?;
        for shape in &self.shapes {
            match shape {
                Shape::Line { from, to, width, colour } => {
                    let style = rgba(*colour).stroke_width((width * SCALE) as u32);
                    backend.draw_line(unit(*from), unit(*to), &style)
                }
                Shape::Block { area, colour } => {
                    let (from, to) = (unit((area.left, area.top)), unit((area.right, area.bottom)));
                    backend.draw_rect(from, to, &rgba(*colour), true)
                }
                Shape::Polygon { corners, colour } => {
                    backend.fill_polygon(corners.iter().copied().map(unit), &rgba(*colour))
                }
                Shape::Dot { centre, radius, colour } => {
                    let radius = (radius * SCALE) as u32;
                    backend.draw_circle(unit(*centre), radius, &rgba(*colour), true)
                }
                Shape::Text { text, at, align, font } => {
                    draw_text(backend, text, *at, *align, *font)?;
                    Ok(())
                }
            }
            .map_err(Error::new)?;
        }
        backend.present().map_err(Error::new)
    }
}

fn unit((x, y): Place) -> (i32, i32) {
    ((x * SCALE).round() as i32, (y * SCALE).round() as i32)
}

fn rgba(colour: Colour) -> RGBAColor {
    let [red, green, blue] = colour.rgb();
    RGBAColor(red, green, blue, colour.opacity)
}

fn write_text(
    backend: &mut SVGBackend,
    text: &str,
    (x, top): Place,
    align: Align,
    font: Font,
) -> Result<(), Error> {
    // The backend divides sizes by 1.24, and puts the baseline 0.76 em below the given place.
    let (size, y) = (font.size * SCALE * 1.24, top + (ASCENT - 0.76) * font.size);
    let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
    let side = match align {
        Align::Left => HPos::Left,
        Align::Centre => HPos::Center,
        Align::Right => HPos::Right,
    };
    let style = FontDesc::new(FontFamily::Name(FAMILY), size, weight).color(&rgba(font.colour));
    backend.draw_text(text, &style.pos(Pos::new(side, VPos::Top)), unit((x, y))).map_err(Error::new)
}

/// Plotters' own text drops each glyph's side bearing, which spaces letters unevenly.
fn rasterise_text(
    backend: &mut BitMapBackend,
    text: &str,
    (x, top): Place,
    align: Align,
    font: Font,
) -> Result<(), Error> {
    let face = font.face();
    let ems_high = face.height_unscaled() / face.units_per_em().unwrap_or(1.0);
    let height = (font.size * SCALE) as f32 * ems_high;
    let baseline = ((top + ASCENT * font.size) * SCALE).round() as f32;
    let mut pen = x - text.chars().map(|c| font.advance(c)).sum::<f64>() * align.share();
    let mut pixels = Vec::new();
    for character in text.chars() {
        let origin = point((pen * SCALE) as f32, baseline);
        let glyph = face.glyph_id(character).with_scale_and_position(height, origin);
        pen += font.advance(character);
        let Some(outline) = face.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            if cover > 0.0 {
                pixels.push(((corner.x as i32 + x as i32, corner.y as i32 + y as i32), cover));
            }
        });
    }
    pixels.into_iter().try_for_each(|(at, cover)| {
        let ink = rgba(font.colour.faded(f64::from(cover.min(1.0))));
        backend.draw_pixel(at, ink.to_backend_color()).map_err(Error::new)
    })
}

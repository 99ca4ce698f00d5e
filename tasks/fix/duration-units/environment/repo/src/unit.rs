/// A suffix, and the milliseconds that it stands for.
#[derive(Clone, Copy)]
pub struct Unit {
    pub suffix: &'static str,
    pub millis: u64,
}

/// Largest first, which is the order that they are written in.
pub const UNITS: [Unit; 5] = [
    Unit { suffix: "d", millis: 86_400_000 },
    Unit { suffix: "h", millis: 3_600_000 },
    Unit { suffix: "m", millis: 60_000 },
    Unit { suffix: "s", millis: 1_000 },
    Unit { suffix: "ms", millis: 1 },
];

/// Splits the unit off the front of `text`.
pub fn take(text: &str) -> Option<(Unit, &str)> {
    for unit in UNITS {
        if text.starts_with(unit.suffix) {
            return Some((unit, &text[unit.suffix.len()..]));
        }
    }
    None
}

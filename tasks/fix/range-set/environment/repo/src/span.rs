/// The bytes from `start` up to, but not including, `end`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// Panics if `end` comes before `start`.
    pub fn new(start: u64, end: u64) -> Self {
        assert!(start <= end, "a span can't run backwards");
        Self { start, end }
    }

    pub fn len(self) -> u64 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The value of an HTTP `Range` header that asks for these bytes, which must not be none.
    pub fn header(self) -> String {
        format!("bytes={}-{}", self.start, self.end - 1)
    }
}

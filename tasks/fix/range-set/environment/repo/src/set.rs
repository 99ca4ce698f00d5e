use crate::Span;

/// Spans in ascending order. No two overlap or touch.
#[derive(Default)]
pub struct RangeSet {
    spans: Vec<Span>,
}

impl RangeSet {
    /// Adds a span, joining it with any that it overlaps or touches.
    pub fn insert(&mut self, mut span: Span) {
        if span.is_empty() {
            return;
        }
        let mut index = 0;
        while index < self.spans.len() && self.spans[index].end < span.start {
            index += 1;
        }
        while index < self.spans.len() && self.spans[index].start <= span.end {
            let joined = self.spans.remove(index);
            span.start = span.start.min(joined.start);
        }
        self.spans.insert(index, span);
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// How many bytes have arrived.
    pub fn received(&self) -> u64 {
        let mut total = 0;
        for span in &self.spans {
            total += span.len();
        }
        total
    }
}

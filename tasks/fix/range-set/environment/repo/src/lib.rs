//! Keeps track of which bytes of a download have arrived.

mod set;
mod span;

pub use set::RangeSet;
pub use span::Span;

#[cfg(test)]
mod tests {
    use super::*;

    fn set_of(spans: &[(u64, u64)]) -> RangeSet {
        let mut set = RangeSet::default();
        for &(start, end) in spans {
            set.insert(Span::new(start, end));
        }
        set
    }

    #[test]
    fn separate_spans_stay_in_order() {
        assert_eq!(set_of(&[(8, 9), (0, 4)]).spans(), [Span::new(0, 4), Span::new(8, 9)]);
    }

    #[test]
    fn touching_spans_join() {
        assert_eq!(set_of(&[(0, 4), (4, 9)]).spans(), [Span::new(0, 9)]);
    }

    #[test]
    fn one_span_bridges_two() {
        assert_eq!(set_of(&[(0, 2), (4, 6), (1, 7)]).received(), 7);
    }

    #[test]
    fn empty_spans_are_ignored() {
        assert!(set_of(&[(3, 3)]).spans().is_empty());
    }

    #[test]
    fn a_header_names_the_last_byte() {
        assert_eq!(Span::new(0, 500).header(), "bytes=0-499");
    }
}

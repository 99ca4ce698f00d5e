//! The correction for testing several candidates at once (Holm 1979).

/// Adjusted p-values, in the order given. Each can be held against the level for the whole family.
pub fn adjust(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut floor = 0.0_f64;
    for (rank, index) in order.into_iter().enumerate() {
        floor = floor.max(p_values[index] * (p_values.len() - rank) as f64);
        adjusted[index] = floor.min(1.0);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_larger_p_value_never_ends_below_a_smaller_one() {
        assert_eq!(super::adjust(&[0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9]);
    }
}

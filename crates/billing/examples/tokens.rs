//! Measures the token estimates on recorded logs, and fits the weights that ship as fallbacks.
//!
//!     cargo run --example tokens -- LOGS...
//!
//! The logs are dealt into two halves. Weights fitted on one half, from a start that has seen no
//! log, are tried on the other: as they are, and calibrated on the rest of each sample's thread.

use std::collections::BTreeMap;

use poundwise_billing::tokens::{Counter, Sample, samples};
use poundwise_trace::read::{self, Detail};

const TARGET: f64 = 0.03;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let (traces, _) = read::logs(&paths, Detail::Full)?;
    let mut families = BTreeMap::<&str, Vec<Vec<Sample>>>::new();
    for thread in traces.iter().flat_map(|trace| &trace.threads) {
        let Some(first) = thread.requests.first() else { continue };
        let is_later = Counter::for_model(&first.model) == Counter::for_model("claude-opus-4-7");
        let found: Vec<Sample> = samples(thread).collect();
        if !found.is_empty() {
            let family = if is_later { "4.7 and later" } else { "up to 4.6" };
            families.entry(family).or_default().push(found);
        }
    }
    println!(
        "| Claude | Samples over 500 tokens | Fallback alone | Calibrated |\n|---|---|---|---|"
    );
    let mut calibrated = Vec::new();
    for (family, threads) in &families {
        let (mut plain, mut own) = held_out_errors(threads);
        let (count, fallback) = (plain.len(), median(&mut plain) * 100.0);
        println!("| {family} | {count} | {fallback:.1}% | {:.1}% |", median(&mut own) * 100.0);
        eprintln!("{family}: {:.2?}", Counter::fitted(&threads.concat()));
        calibrated.append(&mut own);
    }
    let overall = median(&mut calibrated);
    println!("| all | {} | | {:.1}% |", calibrated.len(), overall * 100.0);
    if overall <= TARGET { Ok(()) } else { Err("the median error is over 3%".into()) }
}

/// Each large sample's error under the other half's weights, without and with calibration.
fn held_out_errors(threads: &[Vec<Sample>]) -> (Vec<f64>, Vec<f64>) {
    let half = |first| threads.iter().skip(first).step_by(2);
    let mut errors = (Vec::new(), Vec::new());
    for (fitted, tried) in [(0, 1), (1, 0)] {
        let fallback = Counter::fitted(&half(fitted).flatten().cloned().collect::<Vec<_>>());
        for thread in half(tried) {
            for (index, sample) in thread.iter().enumerate().filter(|(_, s)| s.tokens > 500) {
                let rest = [&thread[..index], &thread[index + 1..]].concat();
                errors.0.extend(fallback.error_on(sample).map(f64::abs));
                errors.1.extend(fallback.calibrated(&rest).error_on(sample).map(f64::abs));
            }
        }
    }
    errors
}

fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

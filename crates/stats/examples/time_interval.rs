//! Times one cost interval, for `scripts/benches/verdicts`.
//!
//! It reads one `baseline candidate` pair a line, and prints the median of seven runs in seconds.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use poundwise_stats::ratio::RatioTest;

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let numbers: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let pairs: Vec<(f64, f64)> = numbers.as_chunks().0.iter().map(|&[a, b]| (a, b)).collect();
    let mut times = [(); 7].map(|()| {
        let start = Instant::now();
        black_box(RatioTest::new(black_box(&pairs)).map(|test| test.estimate()));
        start.elapsed()
    });
    times.sort();
    println!("{}", times[3].as_secs_f64());
    Ok(())
}

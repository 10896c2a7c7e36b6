//! Embeds a monitor of 50 rules, and prints how many nanoseconds the push of one sample takes.

use std::time::Instant;

use upheld::Rules;
use upheld::signal::Timebase;
use upheld::watch::SampleWatch;

const SIGNALS: [&str; 4] = ["x0", "x1", "x2", "x3"];
const SAMPLES: i64 = 200_000;

fn main() -> upheld::Result<()> {
    let rule = |number: usize| {
        let (p, q) = (format!("x{} > 0.{}", number % 4, number % 3), format!("x{} < 0", (number + 1) % 4));
        let window = format!("[0, {}ms]", 10 + number);
        let body = match number % 5 {
            0 => format!("{p} -> eventually{window} {q}"),
            1 => format!("always{window} {p}"),
            2 => format!("{p} until{window} {q}"),
            3 => format!("{p} -> once{window} {q}"),
            _ => format!("eventually{window} {p}"),
        };
        format!("rule r{number}: always ({body})\n")
    };
    let rules = Rules::parse("fifty", &(0..50).map(rule).collect::<String>())?;
    let mut watch = SampleWatch::new(&rules, &SIGNALS, Timebase::Nanoseconds)?;
    let (mut times, mut decisions) = (Vec::new(), 0);
    for sample in 0..SAMPLES {
        let values = [7.0, 11.0, 17.0, 29.0].map(|period| (sample as f64 / period).sin());
        let began = Instant::now();
        decisions += watch.push(sample * 1_000_000, &values)?.len();
        times.push(began.elapsed().as_nanos());
    }
    times.sort_unstable();
    let (median, p99) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    println!(r#"{{"median": {median}, "p99": {p99}, "decisions": {decisions}}}"#);
    Ok(())
}

//! The least robustness of one formula over a CSV file, by mstlo. `bench/monitors.py` builds it in a scratch folder.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use mstlo::monitor::*;
use mstlo::{Step, stl};

fn main() {
    let formula = stl!((x > 0.5) -> (F[0, 10](y < 0.0)));
    let builder = StlMonitor::builder().formula(formula).algorithm(Algorithm::Incremental);
    let mut monitor = builder.semantics(DelayedQuantitative).initialize_signals_to_zero().build().unwrap();
    let file = std::fs::File::open(std::env::args().nth(1).unwrap()).unwrap();
    let mut least = f64::INFINITY;
    for line in BufReader::new(file).lines().skip(1) {
        let line = line.unwrap();
        let mut cells = line.split(',');
        let time = Duration::from_secs(cells.next().unwrap().parse().unwrap());
        for (name, cell) in ["x", "y"].into_iter().zip(cells) {
            let output = monitor.update(&Step::new(name, cell.parse().unwrap(), time));
            least = output.verdicts().iter().fold(least, |least, step| least.min(step.value));
        }
    }
    println!("{least}");
}

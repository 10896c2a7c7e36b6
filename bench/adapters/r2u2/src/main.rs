//! Compiles a requirement with `r2u2_cli`, and runs it on R2U2's own engine a step at a time.

use std::error::Error;
use std::process::{Command, Stdio};

fn main() -> Result<(), Box<dyn Error>> {
    let requirement = std::env::args().nth(1).ok_or("usage: r2u2-adapter REQUIREMENT.mltl")?;
    let mut rows = std::io::stdin().lines();
    let folder = tempfile::tempdir()?;
    let header = folder.path().join("header.csv");
    std::fs::write(&header, rows.next().ok_or("expected a header")?? + "\n")?;
    let mut compile = Command::new("r2u2_cli");
    compile.args(["compile", "--disable-booleanizer", &requirement]).arg(header).arg("--output").arg(folder.path());
    compile.stdout(Stdio::null()).status()?;

    let mut monitor = r2u2_core::get_monitor(&std::fs::read(folder.path().join("spec.bin"))?);
    for row in rows {
        for (column, cell) in row?.split(',').enumerate() {
            r2u2_core::load_bool_signal(&mut monitor, column, cell.trim() == "1");
        }
        if !r2u2_core::monitor_step(&mut monitor) {
            return Err("R2U2 reports an overflow".into());
        }
        for output in r2u2_core::get_output_buffer(&monitor) {
            println!("0:{},{}", output.verdict.time, if output.verdict.truth { 'T' } else { 'F' });
        }
        println!();
    }
    Ok(())
}

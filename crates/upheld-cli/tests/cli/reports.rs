//! The reports of `check`, read by what reads them in practice.

use std::fmt::Write;

use crate::checking::odometry;
use crate::support::{Scratch, repository};

/// Runs one function of `reports.py` in the scratch folder.
fn consume(scratch: &Scratch, function: &str) {
    scratch.python(&["-B", &repository("crates/upheld-cli/tests/cli/reports.py"), function]).exits(0);
}

#[test]
fn the_terminal_view_is_short_fits_its_width_and_honours_no_color() {
    let scratch = Scratch::new();
    let spec: String = (1..=500).map(|limit| format!("rule below_{limit}: always x < {limit}\n")).collect();
    scratch.write("r.upheld", spec).write("run.csv", "time,x\n0,0\n1,2\n2,0\n");
    let printed = |variables: &[(&str, &str)]| {
        let output = scratch.command(&["check", "r.upheld", "run.csv"]).envs(variables.iter().copied()).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(printed(&[]).lines().count(), 7);
    assert!(printed(&[("COLUMNS", "24")]).lines().all(|line| line.chars().count() <= 24));
    assert!(printed(&[("CLICOLOR_FORCE", "1")]).contains('\x1b'));
    assert_eq!(printed(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), printed(&[]));
    scratch.run(&["check", "r.upheld", "run.csv", "--all"]).prints("✓ below_500");
    scratch
        .run(&["check", "r.upheld", "run.csv", "--format", "markdown"])
        .exits(1)
        .prints("| ❌ | below_1 | violated once");
}

#[test]
#[ignore = "needs Chromium, playwright and junitparser"]
fn many_runs_with_markup_in_their_names_sort_and_stay_text() {
    let scratch = Scratch::new();
    scratch.write("r.upheld", "rule low: always `<b>x` < 2\nrule calm: always note == \"ok\"\n");
    let run = |x, note| format!("time,<b>x,note\n0,1,ok\n1,{x},{note}\n2,1,ok\n");
    scratch.write("runs/=<img src=x onerror=alert(1)>&'\".csv", run(3, "</script><i>]]>"));
    scratch.write("runs/good.csv", run(1, "ok")).write("runs/blank.csv", "time,<b>x,note\n0,,ok\n1,,ok\n");
    scratch.run(&["check", "r.upheld", "runs", "gone.csv", "--html", "r.html", "--junit", "r.xml"]).exits(2);
    consume(&scratch, "many_runs");
}

#[test]
#[ignore = "needs Chromium and playwright"]
fn an_hour_at_one_kilohertz_is_a_small_report_that_shows_one_spike() {
    let scratch = Scratch::new();
    let (mut run, mut random) = ("time_ms,x,y\n".to_owned(), fastrand::Rng::with_seed(9));
    for at in 0..=3_600_000 {
        let spike = |when, value| if at == when { value } else { 0 };
        writeln!(
            run,
            "{at},{},{}",
            spike(900_000, 725).max(random.i32(0..100)),
            spike(2_700_000, 450).max(random.i32(0..100))
        )
        .unwrap();
    }
    let spec = "rule low: always x < 500\nrule also_low: always y < 500\nwarn flickers: always x < y\n";
    scratch
        .write("r.upheld", spec)
        .write("hour.csv", run)
        .run(&["check", "r.upheld", "hour.csv", "--html", "r.html"])
        .exits(1);
    assert!(scratch.read("r.html").len() < 5_000_000);
    consume(&scratch, "spikes");
}

#[test]
#[ignore = "needs mcap and mcap-ros2-support"]
fn annotations_open_in_the_python_reader_on_the_runs_own_clock() {
    let scratch = Scratch::new();
    let spec = "let speed = /odom.twist.twist.linear.x\nrule slow: always[1s, inf] speed < 2\nrule moves: eventually speed > 0\n";
    let run = odometry(|step| if step < 10 || (100..150).contains(&step) { 2.5 } else { 1.0 });
    scratch
        .write("r.upheld", spec)
        .write("run.mcap", run)
        .run(&["check", "r.upheld", "run.mcap", "--annotate", "a.mcap"])
        .exits(1);
    consume(&scratch, "annotations");
}

#[test]
#[cfg(all(feature = "arm", feature = "blackbox"))]
#[ignore = "needs Chromium and playwright"]
fn every_command_with_a_report_draws_its_pictures() {
    let scratch = Scratch::new();
    for run in 0..7 {
        let speed = |step| {
            if run == 6 && step > 500 { 3.0 } else { 1.0 + f64::from(run) / 100.0 + (step as f64 / 50.0).sin() / 4.0 }
        };
        scratch.write(&if run == 6 { "bad.mcap".into() } else { format!("good/{run}.mcap") }, odometry(speed));
    }
    scratch.write("m.dot", "digraph { __start0 -> a; a -> b [label=\"x/0\"]; a -> a [label=\"y/0\"]; b -> b [label=\"x/1\"]; b -> b [label=\"y/1\"] }");
    scratch.write("m.upheld", "rule same: forall runs a, b: always a.output == b.output\n");
    scratch.write("jobs.csv", "time,event,id\n0,START,a\n1,START,b\n2,END,a\n5,END,b\n");
    scratch.write("jobs.upheld", "interval job = from START to END by id\nrule quick: every job: duration < 3s\n");
    let [planar, spatial] = ["reference", "cobot"].map(|name| repository(&format!("examples/arm/{name}.toml")));
    let commands: [(&str, &[&str], i32); 8] = [
        ("mine", &["mine", "good", "-o", "mined.upheld"], 0),
        ("diff", &["diff", "--good", "good", "--bad", "bad.mcap"], 0),
        ("intervals", &["check", "jobs.upheld", "jobs.csv"], 1),
        ("verify", &["verify", "m.upheld", "m.dot"], 1),
        ("probe", &["probe", "m.upheld", "--model", "m.dot"], 1),
        ("planar", &["arm", "verify", &planar, "--set", "risk=6"], 1),
        ("spatial", &["arm", "verify", &spatial, "--set", "stop=0.1"], 1),
        ("sweep", &["arm", "sweep", &planar, "--vary", "risk=5,6"], 1),
    ];
    for (name, command, code) in commands {
        scratch.run(&[command, &["--html", &format!("{name}.html")]].concat()).exits(code);
    }
    consume(&scratch, "every_command");
}

//! nfer specs, through `nfer`, `check` and `eval`.

use std::collections::BTreeMap;

use crate::support::{Scratch, corpus};

fn crossed_commands() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("job.nfer", "job :- GO before DONE where GO.id = DONE.id map { id -> GO.id, load -> DONE.load }");
    scratch.write(
        "log.events",
        "GO|1|id|x\r\nGO|2|id|y\r\nDONE|3|id;load|y;0.5\r\nDONE|4|id|x\r\nGO|9|id|z\r\nDONE|9|id|z\r\n",
    );
    scratch
}

#[test]
fn skipped_pairs_are_counted_and_the_native_rule_is_shown() {
    let run = crossed_commands().run(&["nfer", "job.nfer", "log.events"]).exits(0);
    assert_eq!(run.stdout, "job|2|3|id;load|y;0.500000\n");
    run.complains("skipped 1 pair with equal times")
        .complains("minimality dropped 1 pair")
        .complains("interval job = from GO to DONE by id");
}

#[test]
fn check_and_eval_take_an_nfer_spec() {
    let scratch = crossed_commands();
    scratch
        .run(&["check", "job.nfer", "log.events", "--full"])
        .exits(0)
        .prints("job|1|4|id|x")
        .complains("no verdicts");
    let json = scratch.run(&["check", "job.nfer", "log.events", "--format", "json"]).exits(0).json();
    assert_eq!(json["runs"][0]["intervals"][0]["data"]["load"], 0.5);
    let table = scratch.run(&["eval", "job", "log.events", "--spec", "job.nfer", "--full"]).exits(0);
    assert_eq!(table.stdout, "begin,end,id,load\n2,3,y,0.5\n1,4,x,\n");
    scratch.run(&["eval", "jab", "log.events", "--spec", "job.nfer"]).exits(2).complains("it has job");
    scratch.run(&["check", "job.nfer", "log.events", "--junit", "out.xml"]).exits(2).complains("no verdicts");
}

#[test]
fn native_rules_run_on_an_events_file() {
    let scratch = crossed_commands();
    scratch.write("a.upheld", "rule light: always DONE.load < 0.4\n");
    scratch.run(&["check", "a.upheld", "log.events"]).exits(1).prints("0.5");
}

#[test]
fn what_nfer_would_misread_or_never_finish_is_reported() {
    let scratch = crossed_commands();
    scratch.write("typo.nfer", "a :- GO before DOME\nb :- GO where GO.di = 1");
    scratch
        .run(&["nfer", "typo.nfer", "log.events"])
        .complains("did you mean DONE")
        .complains("no GO has the key `di`");
    scratch.write("half.events", "GO|6.9\n");
    scratch.run(&["nfer", "job.nfer", "half.events"]).exits(2).complains("not a whole number");
    scratch.write("loop.nfer", "GO :- a:GO begin a.begin + 1 end a.end + 1");
    scratch.run(&["nfer", "loop.nfer", "log.events"]).exits(2).complains("rounds");
}

#[test]
#[ignore = "needs the corpus"]
fn the_cases_of_nfer_give_their_rows() {
    let file = |name: &str| corpus(&format!("events/nfer/{name}"));
    let cases: BTreeMap<String, serde_json::Value> =
        serde_json::from_slice(&std::fs::read(file("expected.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 60);
    for (name, case) in cases {
        let (spec, events) = (file(&format!("{name}.nfer")), file(&format!("{name}.events")));
        let args = ["nfer", &spec, &events, "--full"];
        let run = Scratch::new().run(&args[..if case["minimality"] == true { 3 } else { 4 }]).exits(0);
        let row = |line: &str| {
            let parts: Vec<_> = line.split('|').collect();
            let data = parts.get(3..5).into_iter().flat_map(|data| data[0].split(';').zip(data[1].split(';')));
            let pairs = ["name", "start", "end"].into_iter().zip(parts.iter().copied()).chain(data);
            pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect::<BTreeMap<_, _>>()
        };
        let mut found: Vec<_> = run.stdout.lines().map(row).collect();
        let mut expected: Vec<BTreeMap<String, String>> = serde_json::from_value(case["rows"].clone()).unwrap();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_race_rule_finds_the_three_commands_that_nfer_does() {
    let (spec, log) =
        (crate::support::repository("bench/peers/race.nfer"), corpus("events/curiosity/log.50k.timed.csv"));
    let run = Scratch::new().run(&["nfer", &spec, &log, "--columns", "event,cmd,time"]).exits(0);
    assert_eq!(run.stdout.lines().filter(|line| line.starts_with("okRace|")).count(), 3);
}

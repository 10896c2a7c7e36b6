//! `learn`, `probe` and `verify`, and rules across runs in `check`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;

use crate::support::{Scratch, corpus, repository};

/// A light switch. Its argument is a command to run before each step's reply.
const SWITCH: &str = r#"
while read -r line; do
    case $line in
        *inputs*) echo '{"inputs": ["press", "look"]}' ;;
        *reset*) light=off; echo '{}' ;;
        *) eval "$1"
           case $line$light in *press*off) light=on ;; *press*) light=off ;; esac
           echo "{\"output\": \"$light\"}" ;;
    esac
done"#;

fn switch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("switch", SWITCH);
    scratch
}

fn example(name: &str) -> String {
    repository(&format!("examples/blackbox/{name}"))
}

#[test]
fn a_process_is_learned_verified_and_probed_and_its_witness_is_a_recording() {
    let scratch = switch();
    let learn =
        ["learn", "--system", "sh switch", "--jobs", "2", "--extra-states", "2", "-o", "m.dot", "--format", "json"];
    let learned = scratch.run(&learn).exits(0).json();
    assert_eq!((&learned["states"], &learned["evidence"]), (&json!(2), &json!("complete")));
    assert!(scratch.read("m.dot").contains("s0 -> s1 [label=\"press/on\"]"));

    scratch.write("live.upheld", r#"rule lit: always eventually output == "on""#);
    scratch.run(&["verify", "live.upheld", "m.dot"]).exits(1).prints("by a loop of");
    scratch.run(&["probe", "live.upheld", "--system", "sh switch"]).exits(2).complains("not a safety property");

    scratch.write("same.upheld", "rule same: forall runs a, b: always (a.input == b.input -> a.output == b.output)");
    let probe =
        ["probe", "same.upheld", "--system", "sh switch", "--format", "json", "--junit", "j.xml", "--html", "r.html"];
    let witness = &scratch.run(&probe).exits(1).json()["rules"][0]["witness"];
    assert_eq!(witness[1]["steps"].as_array().unwrap().len(), 2);
    assert!(scratch.read("j.xml").contains("<failure") && scratch.read("r.html").contains("press / on"));
    let [a, b] = [0, 1].map(|run| witness[run]["recording"].as_str().unwrap());
    scratch.run(&["check", "same.upheld", a, b]).exits(1).prints("after 2 steps").prints("outputs first differ");
    scratch.run(&["check", "same.upheld", a]).exits(3).prints("it compares 2 runs, and was given 1");
    scratch.run(&["check", "same.upheld", a, a]).exits(0);
    scratch.run(&["check", "same.upheld", a, a, "missing.csv"]).exits(2);
}

#[test]
fn timed_runs_are_compared_at_the_steps_that_the_rule_names() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "time,x\n0,1\n1,2\n2,2\n").write("b.csv", "time,x\n10,1\n10.5,1\n11,2\n12,2\n");
    let check = |header: &str| {
        scratch.write("r.upheld", format!("rule r {header}: forall runs a, b: always a.x == b.x"));
        scratch.run(&["check", "r.upheld", "a.csv", "b.csv"])
    };
    check("").exits(1).prints("after 2 steps");
    check("on x").exits(1).prints("after 2 steps");
    check("sampled 500ms").exits(0);
}

#[test]
fn across_runs_no_value_is_rounded_or_taken_in_another_unit() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "time,x\n1,0.5\n").write("b.csv", "time,x\n1,9007199254740993\n");
    let check = |formula: &str| {
        scratch.write("r.upheld", format!("rule r: forall runs a, b: {formula}"));
        scratch.run(&["check", "r.upheld", "a.csv", "b.csv"])
    };
    check("always a.time == b.time").exits(0);
    check("always a.time > 5").exits(2).complains("only be compared with another time");
    check("always a.x <= 9007199254740992").exits(2).complains("the same kind of value");
}

#[test]
fn a_system_that_misbehaves_is_named_with_the_run_that_did_it() {
    let scratch = switch();
    let learn = |fault: &str| {
        scratch.run(&["learn", "--system", &format!("sh switch '{fault}'"), "--timeout", "1s", "-o", "m.dot"]).exits(2)
    };
    learn("[ $light = on ] && exit 7").complains("exit status: 7").complains("in the run press, ");
    learn("sleep 60").complains("did not answer").complains("within 1 s");
    learn("echo booting").complains("`booting`").complains("standard error");
    learn(r#"echo {\"output\":[1]}"#).complains("flat object");
    learn(r#"echo {\"output\":1}"#).complains(r#"answered {"op":"reset"}"#);
    learn("n=$((n + 1)); light=$n").complains("not deterministic");
    scratch.run(&["learn", "--system", "./absent"]).exits(2).complains("exit status: 127");
    assert!(!scratch.path("m.dot").exists());
}

#[test]
fn a_killed_job_resumes_from_its_checkpoint() {
    let scratch = switch();
    scratch.write("switch", SWITCH.replace(r#"{"inputs""#, r#"{"version": "1", "inputs""#));
    let args = |system| ["learn", "--system", system, "--patience", "400", "--format", "json"];
    let whole = scratch.run(&args("sh switch")).exits(0).json();
    let stalls = "sh switch 'n=$((n + 1)); [ $n = 100 ] && touch stalled && read -r never'";
    let mut job = scratch.command(&args(stalls)).args(["--checkpoint", "runs"]).spawn().unwrap();
    while !scratch.path("stalled").exists() && job.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    job.kill().and(job.wait()).unwrap();
    let resumed = scratch.run(&[&args("sh switch")[..], &["--checkpoint", "runs"]].concat()).exits(0).json();
    let [steps, recalled] = ["steps", "recalled_steps"].map(|key| resumed[key].as_u64().unwrap());
    assert!(recalled > 40 && steps + recalled == whole["steps"], "{resumed}\n{whole}");
}

#[test]
fn a_server_that_hangs_up_is_connected_to_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = std::thread::spawn(move || {
        for (requests, socket) in [20, usize::MAX].into_iter().zip(listener.incoming()) {
            let (socket, mut given) = (socket.unwrap(), 0);
            for line in BufReader::new(&socket).lines().take(requests) {
                let line = line.unwrap();
                given = if line.contains("step") { given + 1 } else { 0 };
                let reply = match given {
                    0 if line.contains("inputs") => json!({ "inputs": ["take"] }),
                    0 => json!({}),
                    1..8 => json!({ "output": { "left": 7 - given } }),
                    _ => json!({ "refused": true }),
                };
                (&socket).write_all(format!("{reply}\n").as_bytes()).unwrap();
            }
        }
    });
    let learned = Scratch::new().run(&["learn", "--connect", &address, "--format", "json"]).exits(0).json();
    assert_eq!((&learned["states"], &learned["restarts"]), (&json!(8), &json!(1)));
    server.join().unwrap();
}

#[test]
fn json_holds_no_raw_control_that_a_terminal_would_obey() {
    let scratch = Scratch::new();
    scratch.write("m.dot", "digraph { __start0 -> s; s -> s [label=\"a/\u{9b}2J\u{202e}\"] }");
    scratch.write("r.upheld", r#"rule r: always output == "ok""#);
    scratch.run(&["verify", "r.upheld", "m.dot", "--format", "json"]).exits(1).prints(r#""\u009b2J\u202e""#);
    scratch.run(&["eval", "output", "witnesses/r.run.jsonl", "--format", "json"]).exits(0).prints(r"\u009b2J\u202e");
}

#[test]
fn a_budget_is_kept_and_an_input_is_never_overwritten() {
    let scratch = switch();
    let cut = scratch
        .run(&["learn", "--system", "sh switch", "--budget", "50", "-o", "m.dot", "--format", "json"])
        .exits(3)
        .json();
    assert_eq!((&cut["steps"], &cut["evidence"]), (&json!(50), &json!("unfinished")));
    scratch.run(&["learn", "--model", "m.dot", "-o", "m.dot"]).exits(2).complains("is an input");
}

#[test]
#[ignore = "needs Python and Mosquitto"]
fn the_examples_show_what_they_plant() {
    let scratch = Scratch::new();
    let probe = |name: &str, arguments: &str, options: &[&str]| {
        let (spec, system) =
            (example(&format!("{name}.upheld")), format!("python3 {} {arguments}", example(&format!("{name}.py"))));
        scratch.run(&[&["probe", &spec, "--system", &system], options].concat())
    };
    for (yellow, code) in [("0", 0), ("2", 1), ("2 6", 0), ("0 2 6", 0), ("2 6 8", 1)] {
        probe("rooms", yellow, &["--extra-states", "4"]).exits(code);
    }
    probe("warehouse", "", &[]).exits(1).prints("slow=true, x=13");
    probe("broker", "", &["--extra-states", "1", "--keep-going"]).exits(1).prints("1 violated, 2 upheld");
}

#[test]
#[ignore = "needs the corpus and AALpy"]
fn aalpy_reads_what_was_learned_as_the_same_machine() {
    let scratch = Scratch::new();
    let compare = "import sys; from aalpy.utils import *\n\
        machines = [load_automaton_from_file(path, 'mealy') for path in sys.argv[1:]]\n\
        sys.exit(not all(map(bisimilar, machines[::2], machines[1::2])))";
    let mut pairs = Vec::new();
    for name in ["CC2650.dot", "miTLS_0.1.3_server_regular.dot", "TCP_Linux_Client.dot"] {
        let model = corpus(&format!("automata/{name}"));
        scratch.run(&["learn", "--system", &model, "-o", name]).exits(0);
        pairs.extend([model, name.to_owned()]);
    }
    scratch.python(&["-c", compare].into_iter().chain(pairs.iter().map(String::as_str)).collect::<Vec<_>>()).exits(0);
}

#[test]
#[ignore = "needs Spot"]
fn alternating_verdicts_equal_spots() {
    Scratch::new()
        .python(&[&repository("crates/upheld-cli/tests/cli/hyperltl.py"), crate::support::PROGRAM, "150"])
        .exits(0);
}

//! Rules that could be read as something other than what their author meant.

use upheld_recording::{Compression, McapWriter, Value};

use crate::support::{Finished, Scratch};

fn check_table(spec: &str, table: &str) -> Finished {
    Scratch::new().write("s.upheld", spec).write("r.csv", table).run(&["check", "s.upheld", "r.csv"])
}

#[test]
fn previous_rejects_a_duration_as_the_initial_value_of_another_quantity() {
    let table = "time,x,lag_ms\n0,0,1\n1,1,2\n";
    check_table("rule r: always x - previous(x, 1s) < 2", table).exits(2).complains("initial value");
    check_table("rule r: always x - previous(x, 5rows) < 2", "x\n0\n1\n").exits(2).complains("initial value");
    for signal in ["previous(x, 0) < 2", "previous(lag_ms, 1ms) < 2", "previous(gap(x), 1s) < 2s"] {
        check_table(&format!("rule r: always {signal}"), table).exits(0);
    }
}

#[test]
fn text_that_differs_only_in_case_is_inconclusive() {
    let table = "time,mode\n0,ok\n1,error\n2,E12\n";
    check_table(r#"rule r: never mode == "ERROR""#, table).exits(3).prints(r#"was never "ERROR", but has "error""#);
    check_table(r#"rule r: always "Error" != mode"#, table).exits(3);
    check_table(r#"rule r: never contains(mode, "ERR")"#, table).exits(3).prints(r#"but has "err""#);
    check_table(r#"rule r: never starts_with(mode, "ROR")"#, table).exits(0);
    check_table(r#"rule r: always mode in ["ok", "OK", "error", "E12"]"#, table).exits(0);
    let scratch = Scratch::new();
    scratch
        .write("s.upheld", r#"rule r: never mode == "ERROR""#)
        .run_with_input(&["watch", "s.upheld"], table)
        .exits(3);
}

#[test]
fn near_spelling_of_a_text_is_named() {
    let table = "time,mode\n0,ok\n1,error\n2,E12\n";
    check_table(r#"rule r: never mode == "eror""#, table).exits(0).prints(r#"was never "eror", but has "error""#);
    check_table(r#"rule r: never mode in ["fault", "E13"]"#, table).exits(0).prints("upheld\n\n");
}

#[test]
fn rule_reports_the_empty_cells_that_it_skipped() {
    let table = "time,x,y\n0,1,1\n1,,1\n2,1,1\n3,1,1\n4,1,1\n";
    check_table("rule r: always is_finite(x)", table).exits(0).prints("skipped 1 empty cell of x");
    check_table("rule r: always is_finite(y)", table).exits(0).prints("upheld\n\n");
    check_table("rule r: always is_finite(x)\nhold x", table).exits(0).prints("upheld\n\n");
}

#[test]
fn negative_index_selects_a_message_from_the_end() {
    const DEFINITION: &str = "Waypoint[] points\n===\nMSG: demo/Waypoint\nPoint position\nfloat64[] joints\n\
        ===\nMSG: demo/Point\nfloat64 x\nfloat64 y\n";
    let mut bytes = Vec::new();
    let mut writer = McapWriter::new(&mut bytes, Compression::Zstd).unwrap();
    let topic = writer.custom_topic("/plan", "demo/msg/Plan", DEFINITION).unwrap();
    let waypoint = |x: f64, y: f64, joints| {
        Value::Record(vec![("position.x", x.into()), ("position.y", y.into()), ("joints", Value::Floats(joints))])
    };
    let points = Value::List(vec![waypoint(1.0, 2.0, &[5.0, 6.0]), waypoint(3.0, 4.0, &[7.0, 8.0, 9.0])]);
    writer.write(topic, 1, &[("points", points)]).unwrap();
    writer.finish().unwrap();
    let scratch = Scratch::new();
    scratch.write("r.mcap", bytes);
    for (expression, expected) in [
        ("/plan.points[-1].position.x", "3.0"),
        ("/plan.points[-2].position.y", "2.0"),
        ("/plan.points[-1].joints[0]", "7.0"),
        ("/plan.points[-1].joints[-1]", "9.0"),
        ("len(/plan.points[-1].joints)", "3.0"),
        ("sum(/plan.points.joints[-1])", "15.0"),
        ("norm(/plan.points.position[-1])", "5.0"),
        ("/plan.points.position[0].y", "2.0"),
    ] {
        scratch.run(&["eval", expression, "r.mcap"]).exits(0).prints(&format!(",{expected}\n"));
    }
    assert_eq!(scratch.run(&["eval", "/plan.points[-3].position.x", "r.mcap"]).stdout, "time,value\n");
    scratch
        .run(&["eval", "/plan.points.position[len(/plan.points.position.x) - 1]", "r.mcap"])
        .exits(2)
        .complains("matrix");
}

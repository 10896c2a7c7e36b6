//! Headers of several rows, and quoted cells.

use upheld_recording::Options;
use upheld_signal::{FieldQuery, StreamQuery, Type};

use crate::support::*;

fn read_samples(table: &str, column: &str) -> String {
    read_column(table, column, &Options::default()).unwrap().text(0, 0)
}

#[test]
fn a_header_of_several_rows_is_read() {
    let vicon =
        "Trajectories\n100\n,,a:top,,a:toe,\nFrame,Sub Frame,X,Y,X,Y\n,,mm,mm,mm,mm\n1,0,1,2,3,4\n2,0,5,6,7,8\n";
    assert_eq!(read_samples(vicon, "`a:toe.Y`"), "0=4 1=8");
    assert_eq!(read_samples(&vicon.replace("\n1,0,", "\nn/a,0,"), "`a:toe.Y`"), "0=4 1=8");
    let Ok(Type::Record { fields, .. }) = load(vicon.as_bytes()).catalogue().topics[0].layout.clone() else { panic!() };
    assert_eq!(fields[2].unit.as_deref(), Some("mm"));

    let motive = "Format Version,1.23,Take Name,walk,Capture Frame Rate,120\n\n,Type,Rigid Body,Rigid Body\n,Name,arm,arm\n\
                  ,ID,1,1\n,,Rotation,Position\nFrame,Time (Seconds),X,X\n0,0,0.1,5\n1,0.5,0.2,6\n";
    assert_eq!(read_samples(motive, "`arm.Position.X`"), "0=5 500000000=6");
    assert_eq!(read_samples("time,x\n[ms],[m/s]\n0,1\n500,2\n", "x"), "0=1 500000000=2");
    assert_eq!(read_samples("time,position,,\n,x,y,z\n0,1,2,0\n0.5,3,4,0\n", "y"), "0=2 500000000=4");
}

#[test]
fn a_second_header_row_that_is_not_units_is_refused() {
    let error = read_column("a,b\nleft,right\n1,2\n3,4\n", "a", &Options::default()).unwrap_err();
    assert!(error.to_string().starts_with("line 2: the header has several rows"), "{error}");
    let error =
        read_column("Devices\n100\nFrame,a,b\n,mm,ticks\n1,2,3\n2,3,4\n", "a", &Options::default()).unwrap_err();
    assert!(error.to_string().starts_with("line 4: the header has several rows"), "{error}");
}

#[test]
fn spaces_inside_quotes_are_part_of_a_text_and_not_of_a_number() {
    let table = "t_ns,\" x \",mode\n\" 0\",\" 1.5 \",\"AUTO \"\n1,2, AUTO \n2,3,\" \"\"a\"\"\"\n";
    assert_eq!(read_samples(table, "x"), "0=1.5 1=2 2=3");
    let texts = StreamQuery { fields: vec![FieldQuery::Text(path("mode"))], ..stream("", &[]) };
    assert_eq!(read(&load(table.as_bytes()), &query([texts])).text(0, 0), "0=AUTO  1=AUTO 2= \"a\"");
}

//! Every view of one document that holds every kind of block.

mod gallery;

use std::process::Command;

use gallery::{HOSTILE, gallery};
use upheld_report::{Document, Finding, Findings, Section, Status, Table, Terminal, html, junit, markdown};

fn many_rules(violated: usize, upheld: usize) -> Document {
    let status = |index| if index < upheld { Status::Upheld } else { Status::Violated };
    let findings = (0..violated + upheld).map(|index| Finding::new(format!("rule_{index}"), status(index), ""));
    Document::new("run").with(Section::new("").with(Findings::new(findings)))
}

#[test]
fn five_hundred_rules_print_the_violated_and_count_the_rest() {
    let text = Terminal::default().render(&many_rules(2, 498));
    assert_eq!(text, "✗ rule_498   violated\n✗ rule_499   violated\n  and 498 upheld (--all lists them)\n");
    let text = Terminal::default().render(&many_rules(300, 200));
    assert!(text.lines().count() == 21 && text.contains("and 280 violated, 200 upheld"), "{text}");
    assert_eq!(Terminal { everything: true, ..Terminal::default() }.render(&many_rules(2, 498)).lines().count(), 500);
    assert!(markdown(&many_rules(5000, 0)).len() < 65_536);
}

#[test]
fn the_terminal_view_fits_any_width_and_loses_nothing() {
    let wide = Table::new((0..12).map(|column| format!("column{column}"))).row(["界面界面界面界面界面"; 12]);
    let document = gallery().with(Section::new("wide").with(wide));
    for width in [20, 33, 60, 80, 200] {
        let text = Terminal { width: Some(width), ..Terminal::default() }.render(&document);
        for line in text.lines() {
            assert!(line.chars().count() + line.matches(['界', '面']).count() <= width, "{width}: {line}");
        }
        assert_eq!(text.matches('界').count(), 60);
    }
}

#[test]
fn only_colour_puts_escapes_on_the_terminal() {
    assert!(HOSTILE.contains('\x1b') && !Terminal::default().render(&gallery()).contains('\x1b'));
    let coloured = Terminal { colour: true, ..Terminal::default() }.render(&gallery());
    assert!(coloured.contains("\x1b[31m✗ slows_down") && !coloured.contains("\x1b[2J"));
}

#[test]
fn a_witness_marks_where_the_outputs_first_differ() {
    let text = Terminal::default().render(&gallery());
    let marked: Vec<_> = text.lines().filter(|line| line.contains("first differ")).collect();
    assert!(matches!(marked[..], [line] if line.contains("read / secret") && line.contains("read / empty")), "{text}");
}

/// Runs one of the scripts beside this file on the gallery's views.
fn consume(script: &str) {
    let folder = tempfile::tempdir().unwrap();
    let document = gallery();
    let views = [("html", html(&document)), ("xml", junit(&document)), ("md", markdown(&document))];
    for (extension, text) in views {
        std::fs::write(folder.path().join("gallery").with_extension(extension), text).unwrap();
    }
    std::fs::write(folder.path().join("hostile.txt"), HOSTILE).unwrap();
    std::fs::copy(folder.path().join("gallery.html"), concat!(env!("CARGO_TARGET_TMPDIR"), "/gallery.html")).unwrap();
    let script = format!("{}/tests/views/{script}", env!("CARGO_MANIFEST_DIR"));
    assert!(Command::new("python3").arg("-B").arg(script).arg(folder.path()).status().unwrap().success());
}

#[test]
#[ignore = "needs Chromium and playwright"]
fn every_picture_works_in_a_browser() {
    consume("pictures.py");
}

#[test]
#[ignore = "needs junitparser and cmarkgfm"]
fn junit_and_markdown_consumers_read_text_as_text() {
    consume("consumers.py");
}

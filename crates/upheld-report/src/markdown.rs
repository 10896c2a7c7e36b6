//! The view for a pull request or a CI summary, in GitHub's Markdown.

use crate::{Block, Document, Findings, Status, Table, printable};

/// The most findings or rows of one block that are listed.
const LISTED: usize = 50;
/// GitHub refuses a comment of more than 65,536 characters.
const BYTES: usize = 60_000;

pub fn markdown(document: &Document) -> String {
    let mut parts = vec![heading("##", document.status, &document.title), escaped(&document.summary)];
    for section in document.brief_sections() {
        let body: Vec<_> = section.blocks.iter().map(block).filter(|text| !text.is_empty()).collect();
        if !body.is_empty() && !section.title.is_empty() {
            parts.push(heading("###", section.status, &section.title));
        }
        parts.extend(body);
    }
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if text.len() + part.len() > BYTES {
            return text + "The rest is too long for a comment. `--html` writes all of it.\n";
        }
        text += &format!("{}\n\n", part.trim_end());
    }
    text.trim_end().to_owned() + "\n"
}

fn heading(level: &str, status: Option<Status>, title: &str) -> String {
    format!("{level} {}{}", status.map(|status| format!("{} ", icon(status))).unwrap_or_default(), escaped(title))
}

fn icon(status: Status) -> &'static str {
    match status {
        Status::Upheld => "✅",
        Status::Warned => "⚠️",
        Status::Inconclusive => "❔",
        Status::Violated | Status::Error => "❌",
    }
}

/// Text that stays text: it makes no markup, link, formula or list, and mentions nobody.
fn escaped(text: &str) -> String {
    let text = printable(text.trim());
    let first_mark = text.find(|c: char| !c.is_ascii_digit());
    let mut safe = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '@' if in_word && after.starts_with(|c: char| c.is_ascii_digit()) => safe.push(c),
            '@' => safe += "@&#8203;",
            '_' if in_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            '-' | '+' | '=' if at == 0 => safe.extend(['\\', c]),
            '.' | ')' if Some(at) == first_mark && after.starts_with(' ') => safe.extend(['\\', c]),
            ':' if after.starts_with("//") => safe += "&#8203;:",
            '.' if before.ends_with("www") => safe += "&#8203;.",
            _ => safe.push(c),
        }
    }
    safe
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(text) => text.lines().map(escaped).collect::<Vec<_>>().join("\n"),
        Block::Code(code) => {
            let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("{fence}\n{}\n{fence}", code.lines().map(printable).collect::<Vec<_>>().join("\n"))
        }
        Block::Facts(facts) => {
            facts.iter().map(|(name, value)| format!("- {}: {}\n", escaped(name), escaped(value))).collect()
        }
        Block::Findings(list) => findings(list),
        Block::Table(rows) => table(rows),
        Block::Witness(witness) => format!("{}\n\n{}", escaped(&witness.title), table(&witness.table())),
        Block::Chart(_) | Block::Lanes(_) | Block::HeatMap(_) | Block::Graph(_) | Block::Animation(_) => String::new(),
    }
}

fn row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", cells.into_iter().collect::<Vec<_>>().join(" | "))
}

fn findings(findings: &Findings) -> String {
    let (shown, rest) = findings.abridged(LISTED);
    let mut text = if shown.is_empty() { String::new() } else { "| | Rule | Verdict |\n|---|---|---|\n".to_owned() };
    for finding in shown {
        let lines = [&finding.headline].into_iter().chain(&finding.details).flat_map(|text| text.lines());
        let verdict = lines.map(escaped).collect::<Vec<_>>().join("<br>");
        text += &row([icon(finding.status).to_owned(), escaped(&finding.name), verdict]);
    }
    text + &rest.map(|rest| format!("\n{rest}")).unwrap_or_default()
}

fn table(table: &Table) -> String {
    let mut text = row(table.columns.iter().map(|name| escaped(name)));
    text +=
        &row((0..table.columns.len()).map(|column| if table.is_numeric(column) { "--:" } else { "---" }.to_owned()));
    for cells in table.rows.iter().take(LISTED) {
        text += &row(cells.iter().map(|cell| escaped(&cell.marked())));
    }
    if table.rows.len() > LISTED {
        text += &format!("\nand {} more", table.rows.len() - LISTED);
    }
    text
}

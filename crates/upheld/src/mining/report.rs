//! A mined spec as a report.

use upheld_mine::Mined;
use upheld_report::{Cell, Document, HeatMap, Section, Table, count};
use upheld_signal::Severity;

/// How many rules each topic has. HTML also shows the rules, and the subswarms.
pub fn document(mined: &Mined, destination: &str) -> Document {
    let of_severity =
        |rules: &[upheld_mine::Rule], severity| rules.iter().filter(|rule| rule.severity == severity).count();
    let mut table = Table::new(["Topic", "Rules", "Warnings"]);
    let mut details = Vec::new();
    for (index, group) in mined.groups.iter().enumerate() {
        let anchor = format!("topic-{index}");
        let [rules, warnings] =
            [Severity::Rule, Severity::Warn].map(|severity| Cell::from(of_severity(&group.rules, severity)));
        table.push([Cell::from(group.title()).link(&anchor), rules, warnings]);
        let mut section = Section::detail(group.title()).anchor(anchor).code(group.to_string());
        for subswarms in &group.subswarms {
            let mut map = HeatMap::new(format!("Subswarms of {}", subswarms.structure)).of_groups();
            map.frame(0.0, subswarms.width, subswarms.cells.clone());
            section.push(map);
        }
        details.push(section);
    }
    let overview = mined.notes.iter().fold(Section::new("").with(table), Section::text);
    let summary =
        format!("{} from {}, written to {destination}", count(mined.rules().count(), "rule"), count(mined.runs, "run"));
    details.into_iter().fold(Document::new("Mined rules").summary(summary).with(overview), Document::with)
}

//! The view for a browser: one file, which holds the document as JSON and the script that draws it.
//!
//! The script puts text on the page only as text nodes, and the page's policy forbids every request. Where scripts are
//! blocked, as on many CI servers, the page shows the terminal's view.

mod budget;

use quick_xml::escape::escape;

use crate::{Document, Terminal, printable};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("tables.js"),
    include_str!("time.js"),
    include_str!("chart.js"),
    include_str!("lanes.js"),
    include_str!("heat_map.js"),
    include_str!("graph.js"),
    include_str!("scene.js"),
    include_str!("page.js"),
);

pub fn html(document: &Document) -> String {
    let data = serde_json::to_string(&budget::fitted(document)).expect("a document has no maps");
    // Without a `<`, no string can end the element that holds the data.
    let data = data.replace('<', "\\u003c");
    let title = escape(printable(&document.title));
    let plain = escape(Terminal::default().render(document));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
<body>
<pre id="plain">{plain}</pre>
<script type="application/json" id="data">{data}</script>
<script type="module">{SCRIPT}</script>
</body>
</html>
"#
    )
}

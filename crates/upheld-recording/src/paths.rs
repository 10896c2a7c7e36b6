//! Following a path through a type.

use upheld_signal::{Step, Type};

/// The type at the end of a path, as if every `Each` and key picked one element.
pub(crate) fn descend<'a>(mut layout: &'a Type, path: &[Step]) -> Option<&'a Type> {
    for step in path {
        layout = match (step, layout) {
            (Step::Field(name), Type::Record { fields, .. }) => {
                &fields.iter().find(|field| field.name == *name)?.layout
            }
            (Step::Field(_), _) => return None,
            (_, Type::Array { item, .. }) => item,
            // A key may pick whole messages, and a matrix takes a second index.
            (Step::Key { .. } | Step::Index(_) | Step::FromEnd(_), _) => layout,
            _ => return None,
        };
    }
    Some(layout)
}

pub(crate) fn fields<T: AsRef<str>>(names: &[T]) -> Vec<Step> {
    names.iter().map(|name| Step::Field(name.as_ref().to_owned())).collect()
}

/// A path for messages, such as `.transforms[*].header`.
pub(crate) fn spell(path: &[Step]) -> String {
    let spelt = path.iter().map(|step| match step {
        Step::Field(name) => format!(".{name}"),
        Step::Index(index) => format!("[{index}]"),
        Step::FromEnd(index) => format!("[-{index}]"),
        _ => "[*]".to_owned(),
    });
    spelt.collect()
}

//! What a bound spec wants to read from a run.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub clock: Clock,
    pub streams: Vec<StreamQuery>,
}

/// Which of a message's times is its stamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Clock {
    #[default]
    Log,
    Header,
    Publish,
}

/// The messages of one topic, or the keyed elements inside them.
#[derive(Clone, Debug, PartialEq)]
pub struct StreamQuery {
    pub topic: String,
    /// Empty, or a path that ends in a key. Each element that matches is then one message of this stream.
    pub selector: Vec<Step>,
    pub fields: Vec<FieldQuery>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FieldQuery {
    /// A path from the message, or from the selected element, to a scalar or an array of scalars.
    /// A message in which an index lies past the end gives no sample.
    Path(Vec<Step>),
    /// The same for a [`Type::Cell`](crate::Type::Cell), read as text. `Path` reads a cell as a number.
    Text(Vec<Step>),
    LogTime,
    PublishTime,
    /// In a table, a whole number that rises from row to row. It orders different events that share a stamp.
    RowNumber,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(String),
    Index(usize),
    /// An index from the end of an array, where 1 is the last element.
    FromEnd(usize),
    /// Every element of an array of records, so that the rest of the path gives an array.
    Each,
    /// The elements whose own `field` equals `value`, as in `transforms{child_frame_id == "odom"}`.
    /// As a selector's first step it picks whole messages, or rows of a table. Keys in a row must all match.
    Key {
        field: Vec<String>,
        value: Literal,
    },
    /// The elements at whose index a sibling array holds `value`, as in `velocity{name == "elbow"}`.
    ParallelKey {
        sibling: String,
        value: Literal,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
}

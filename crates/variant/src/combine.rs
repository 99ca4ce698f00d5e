//! Joins variants, and writes one as a file.

use toml::{Table, Value};

use crate::Variant;

impl Variant {
    /// Both variants' keys together, unless they give one key different values.
    pub fn combined(&self, other: &Self) -> Option<Self> {
        merge(self.table(), other.table())?.try_into().ok()
    }

    /// The variant as a file, one dotted key to a line.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        for (key, value) in self.table() {
            match value {
                Value::Table(keys) if !matches!(key.as_str(), "agent" | "env" | "files") => {
                    text.extend(
                        keys.iter().map(|(inner, value)| format!("{key}.{inner} = {value}\n")),
                    );
                }
                value => text += &format!("{key} = {value}\n"),
            }
        }
        text
    }

    fn table(&self) -> Table {
        Table::try_from(self).expect("a variant holds only what TOML can")
    }
}

fn merge(mut ours: Table, theirs: Table) -> Option<Table> {
    for (key, theirs) in theirs {
        let value = match (ours.remove(&key), theirs) {
            (Some(Value::Table(ours)), Value::Table(theirs)) => Value::Table(merge(ours, theirs)?),
            (Some(ours), theirs) if ours != theirs => return None,
            (_, theirs) => theirs,
        };
        ours.insert(key, value);
    }
    Some(ours)
}

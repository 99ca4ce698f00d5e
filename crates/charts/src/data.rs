//! A plot's numbers as a table.

use poundwise_present::text::{printable, to_csv_cell};

use crate::Error;

/// Rows that each hold some names and then some numbers.
pub(crate) struct Data {
    records: Vec<Vec<String>>,
}

impl Data {
    pub fn new(header: &[&str]) -> Self {
        let mut data = Self { records: Vec::new() };
        data.row(header, &[]);
        data
    }

    /// Adds a row. A number that is not known is an empty cell.
    pub fn row(&mut self, names: &[&str], numbers: &[Option<f64>]) {
        let names = names.iter().map(|name| to_csv_cell(&printable(name)).into_owned());
        let known = numbers.iter().map(|number| number.filter(|number| number.is_finite()));
        let numbers = known.map(|number| number.map(|n| n.to_string()).unwrap_or_default());
        self.records.push(names.chain(numbers).collect());
    }

    pub fn to_csv(&self) -> Result<String, Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in &self.records {
            writer.write_record(record).map_err(Error::new)?;
        }
        String::from_utf8(writer.into_inner().map_err(Error::new)?).map_err(Error::new)
    }
}

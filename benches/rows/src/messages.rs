//! Short messages, each a run of its own, into the same types.

use serde::Deserialize;

use crate::{Checksum, Outcome};

#[derive(Deserialize, Hash)]
struct Order {
    #[serde(rename = "@id")]
    id: u32,
    customer: String,
    city: String,
    line: Vec<Line>,
}

#[derive(Deserialize, Hash)]
struct Line {
    #[serde(rename = "@sku")]
    sku: String,
    count: u32,
}

xsm::xsm! {
    struct Orders -> serde(Order) = "/order ! map {
        '@id': @id, 'customer': customer, 'city': city, 'line': line ! map { '@sku': @sku, 'count': count }
    }";
}

pub fn with_xsm(messages: &str, checksum: &mut Checksum) -> Outcome {
    let orders = Orders::new();
    (messages.lines()).try_for_each(|message| checksum.take_all(orders.rows_in(message)))
}

/// As the documents of one run, which is set up only once.
pub fn with_one_stream(messages: &str, checksum: &mut Checksum) -> Outcome {
    let (mut stream, mut rows) = (
        Orders::new()
            .options(xsm::Options::new().documents(true))
            .start(),
        Vec::new(),
    );
    for message in messages.lines() {
        stream.feed(message, &mut rows)?;
        rows.drain(..).for_each(|row| checksum.take(&row));
    }
    Ok(stream.finish(&mut rows)?)
}

pub fn with_serde(messages: &str, checksum: &mut Checksum) -> Outcome {
    for message in messages.lines() {
        checksum.take(&quick_xml::de::from_str::<Order>(message)?);
    }
    Ok(())
}

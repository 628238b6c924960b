//! The page's code, around its data.

use serde::Serialize;
use serde_json::Value;

use super::assets::{AssetView, Fleet};
use super::embed::{clip, embeddable};
use super::hierarchy::Hierarchy;

/// All that the page draws.
#[derive(Default, Serialize)]
pub struct Data {
    pub title: String,
    pub version: &'static str,
    pub fleet: Option<Fleet>,
    pub views: Vec<AssetView>,
    pub hierarchy: Option<Hierarchy>,
    pub heat: Option<Value>,
    pub states: Option<Value>,
    pub simulation: Option<Value>,
}

impl Data {
    pub fn new(title: &str) -> Self {
        Self { title: clip(title), version: env!("CARGO_PKG_VERSION"), ..Self::default() }
    }
}

/// The whole page. One without `data` asks the server that it came from.
pub fn html(data: Option<&Data>) -> String {
    format!(
        include_str!("page/page.html"),
        connect = if data.is_some() { "'none'" } else { "'self'" },
        style = concat!(include_str!("page/uplot/uplot.min.css"), include_str!("page/page.css")),
        data = embeddable(&data),
        script = concat!(
            "/*\n",
            include_str!("page/uplot/LICENSE"),
            "*/\n",
            include_str!("page/uplot/uplot.min.js"),
            include_str!("page/format.js"),
            include_str!("page/parts.js"),
            include_str!("page/table.js"),
            include_str!("page/series.js"),
            include_str!("page/track.js"),
            include_str!("page/gestures.js"),
            include_str!("page/timeline.js"),
            include_str!("page/lists.js"),
            include_str!("page/network.js"),
            include_str!("page/images.js"),
            include_str!("page/simulation.js"),
            include_str!("page/page.js"),
        ),
    )
}

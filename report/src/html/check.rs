//! The page of `check`, whose data is the JSON report and the source.

use imp_prover::check::Report;
use serde_json::json;

use super::span_map::SpanMap;
use super::template::CHECK_PAGE;
use crate::CheckFormatter;

/// Returns a page that shows each verdict of `report`, with its invariant, below its source line.
pub fn render_check_page(formatter: &CheckFormatter, report: &Report) -> String {
    let span_map = SpanMap::new(formatter.source, formatter.module);
    let spans = report.properties.iter().map(|property| span_map.to_page_span(property.span));
    let spans: Vec<_> = spans.map(|span| [span.start, span.end]).collect();
    let report = formatter.format_json(report);
    CHECK_PAGE.render(&json!({ "report": report, "source": span_map.text, "spans": spans }))
}

//! Bundles the markup, style sheets and scripts in `page/` with a page's data into one file.

use std::io;

use serde::Serialize;

/// The static parts of a page.
pub(super) struct Template {
    body: &'static str,
    style_sheets: &'static [&'static str],
    /// JavaScript modules, each after those that it imports. They share one scope in the page, so
    /// their top-level names must be distinct.
    scripts: &'static [&'static str],
}

/// The page of a pipeline run. Its data is `RunData` in `page/data.d.ts`.
pub(super) const RUN_PAGE: Template = Template {
    body: include_str!("page/run.html"),
    style_sheets: &[
        include_str!("page/style.css"),
        include_str!("page/run.css"),
        include_str!("page/code.css"),
        include_str!("page/graph.css"),
        include_str!("page/narrow.css"),
    ],
    scripts: &[
        include_str!("page/dom.js"),
        include_str!("page/source.js"),
        include_str!("page/history.js"),
        include_str!("page/selection.js"),
        include_str!("page/state.js"),
        include_str!("page/virtual_list.js"),
        include_str!("page/code.js"),
        include_str!("page/layout.js"),
        include_str!("page/graph.js"),
        include_str!("page/dataflow.js"),
        include_str!("page/passes.js"),
        include_str!("page/overview.js"),
        include_str!("page/inspector.js"),
        include_str!("page/main.js"),
    ],
};

/// The page of `check`. Its data is `CheckData` in `page/data.d.ts`.
pub(super) const CHECK_PAGE: Template = Template {
    body: include_str!("page/check.html"),
    style_sheets: &[include_str!("page/style.css"), include_str!("page/check.css")],
    scripts: &[
        include_str!("page/dom.js"),
        include_str!("page/source.js"),
        include_str!("page/check.js"),
    ],
};

impl Template {
    /// Returns the page with `data` embedded as JSON.
    pub fn render(&self, data: &impl Serialize) -> String {
        let document = include_str!("page/document.html");
        let (head, tail) =
            document.split_once("{data}").expect("the document has a data placeholder");
        let body = self.body.replace("{title}", include_str!("page/title.html"));
        let head = head.replace("{style}", &self.style_sheets.concat()).replace("{body}", &body);
        let script: String = self.scripts.iter().map(|script| strip_imports(script)).collect();

        // The data can be tens of megabytes, so it is serialised directly into the page.
        let mut page = head.into_bytes();
        serde_json::to_writer(ScriptEscaper(&mut page), data)
            .expect("the data has only string keys");
        page.extend(tail.replace("{script}", &script).bytes());
        String::from_utf8(page).expect("JSON is UTF-8")
    }
}

/// Escapes each `<` in JSON, so that no string can close the enclosing `script` element.
struct ScriptEscaper<'a>(&'a mut Vec<u8>);

impl io::Write for ScriptEscaper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            match byte {
                b'<' => self.0.extend_from_slice(b"\\u003c"),
                _ => self.0.push(byte),
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the part of `script` after its last `import` statement.
fn strip_imports(script: &str) -> &str {
    // A checkout on Windows may have CRLF line endings.
    let after_imports = script.rsplit_once(".js\";\n").or_else(|| script.rsplit_once(".js\";\r\n"));
    after_imports.map_or(script, |(_, rest)| rest)
}

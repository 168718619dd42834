//! Headless Chromium, controlled over a pipe with the Chrome DevTools Protocol.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const EXECUTABLE_NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

const BROWSER_FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

/// Returns the path of a browser on `PATH`, if there is one that these tests can control.
pub fn find_executable() -> Option<PathBuf> {
    if !cfg!(unix) {
        return None;
    }
    EXECUTABLE_NAMES.iter().find_map(|name| which::which(name).ok())
}

/// Returns a command that runs `executable` with its protocol pipes on standard input and output.
#[cfg(unix)]
fn build_command(executable: &Path) -> Command {
    // The browser reads file descriptor 3, and writes file descriptor 4.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1"#]).arg(executable);
    // Chromium's sandbox does not support root.
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    command
}

#[cfg(not(unix))]
fn build_command(_executable: &Path) -> Command {
    unreachable!("`find_executable` returns `None` on this platform")
}

/// A browser with one tab. Its methods panic if the page throws an exception, logs an error, or
/// requests another resource.
pub struct Browser {
    process: Child,
    request_pipe: ChildStdin,
    response_pipe: BufReader<ChildStdout>,
    session_id: Option<Value>,
    last_request_id: u64,
    _profile_directory: tempfile::TempDir,
}

impl Browser {
    pub fn launch(executable: &Path) -> Browser {
        let profile_directory = tempfile::tempdir().unwrap();
        let mut process = build_command(executable)
            .args(BROWSER_FLAGS)
            .arg(format!("--user-data-dir={}", profile_directory.path().display()))
            .arg("about:blank")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Browser {
            request_pipe: process.stdin.take().unwrap(),
            response_pipe: BufReader::new(process.stdout.take().unwrap()),
            process,
            session_id: None,
            last_request_id: 0,
            _profile_directory: profile_directory,
        };
        let tab = browser.call_method("Target.createTarget", json!({ "url": "about:blank" }));
        let params = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session_id =
            Some(browser.call_method("Target.attachToTarget", params)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call_method(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Opens the file `page` with the URL fragment `fragment`, in a wide viewport and the light scheme.
    pub fn open_page(&mut self, page: &Path, fragment: &str) {
        self.set_viewport_width(1280);
        self.set_colour_scheme("light");
        self.load_url("about:blank");
        self.load_url(&format!("file://{}#{fragment}", page.display()));
    }

    pub fn set_viewport_width(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.call_method("Emulation.setDeviceMetricsOverride", size);
    }

    /// Sets the `prefers-color-scheme` media feature.
    pub fn set_colour_scheme(&mut self, scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.call_method("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Presses each of the space-separated `keys`.
    pub fn press_keys(&mut self, keys: &str) {
        for key in keys.split(' ') {
            for event_type in ["keyDown", "keyUp"] {
                self.call_method(
                    "Input.dispatchKeyEvent",
                    json!({ "type": event_type, "key": key }),
                );
            }
        }
    }

    /// Clicks the first element that matches `selector` and contains `text`.
    pub fn click_element(&mut self, selector: &str, text: &str) {
        let point = self.evaluate_script(&format!(
            "const matches = [...document.querySelectorAll({selector:?})];
             const element = matches.find((element) => element.textContent.includes({text:?}));
             element.scrollIntoView({{ block: 'nearest' }});
             const {{ left, top, height }} = element.getBoundingClientRect();
             [left + 3, top + height / 2]"
        ));
        for event_type in ["mousePressed", "mouseReleased"] {
            let [x, y] = [&point[0], &point[1]];
            let event =
                json!({ "type": event_type, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call_method("Input.dispatchMouseEvent", event);
        }
    }

    /// Returns the text of each visible element that matches `selector`, with whitespace collapsed.
    pub fn get_visible_texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.evaluate_script(&format!(
            "[...document.querySelectorAll({selector:?})]
                .filter((element) => element.checkVisibility())
                .map((element) => element.textContent.replace(/\\s+/g, ' ').trim())"
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Asserts that some visible element that matches `selector` contains `expected`.
    #[track_caller]
    pub fn assert_text_visible(&mut self, selector: &str, expected: &str) {
        let texts = self.get_visible_texts(selector);
        assert!(texts.iter().any(|text| text.contains(expected)), "no `{expected}` in {texts:#?}");
    }

    /// Returns the value of the last statement of `script`.
    pub fn evaluate_script(&mut self, script: &str) -> Value {
        let request = json!({ "expression": format!("{{ {script} }}"), "returnByValue": true });
        let mut response = self.call_method("Runtime.evaluate", request);
        assert!(response["exceptionDetails"].is_null(), "{script}\n{response:#}");
        response["result"]["value"].take()
    }

    fn load_url(&mut self, url: &str) {
        self.send_request("Page.navigate", json!({ "url": url }));
        while self.receive_message()["method"] != "Page.loadEventFired" {}
    }

    /// Sends a request, and returns the result in its response.
    fn call_method(&mut self, method: &str, params: Value) -> Value {
        self.send_request(method, params);
        loop {
            let mut message = self.receive_message();
            if message["id"] == self.last_request_id {
                return message["result"].take();
            }
        }
    }

    fn send_request(&mut self, method: &str, params: Value) {
        self.last_request_id += 1;
        let mut message = json!({ "id": self.last_request_id, "method": method, "params": params });
        if let Some(session_id) = &self.session_id {
            message["sessionId"] = session_id.clone();
        }
        self.request_pipe.write_all(format!("{message}\0").as_bytes()).unwrap();
    }

    fn receive_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.response_pipe.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "the browser has exited");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let params = &message["params"];
        let is_error = match message["method"].as_str() {
            Some("Runtime.exceptionThrown") => true,
            Some("Log.entryAdded") => params["entry"]["level"] == "error",
            Some("Network.requestWillBeSent") => params["type"] != "Document",
            _ => !message["error"].is_null(),
        };
        assert!(!is_error, "{message:#}");
        message
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.request_pipe.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        let _ = self.process.wait();
    }
}

//! Formats structured control flow as IR blocks.

/// A source of unique block labels.
#[derive(Default)]
pub struct Labels {
    count: u32,
}

impl Labels {
    pub fn format_if(&mut self, condition: &str, yes: &str, no: &str) -> String {
        self.count += 1;
        let id = self.count;
        format!(
            "c = {condition}\n if c goto yes{id} else no{id}\n\
             yes{id}:\n{yes}goto end{id}\nno{id}:\n{no}goto end{id}\nend{id}:\n"
        )
    }

    pub fn format_loop(
        &mut self,
        counter: &str,
        start: &str,
        condition: &str,
        step: &str,
        body: &str,
    ) -> String {
        self.count += 1;
        let id = self.count;
        format!(
            "{counter} = {start}\n goto head{id}\n\
             head{id}:\n c = {condition}\n if c goto body{id} else end{id}\n\
             body{id}:\n{body}{counter} = {counter} + {step}\n goto head{id}\nend{id}:\n"
        )
    }
}

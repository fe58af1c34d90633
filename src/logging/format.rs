//! How an event becomes a line.

use std::fmt::{self, Debug, Write};
use std::sync::Arc;

use growler_protocol::Timestamp;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::output::Output;

/// `<time> <level> <message> name=value …`. Control characters are escaped, so no user's text can forge a line.
pub(super) struct Lines(pub(super) Arc<Output>);

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line(String::with_capacity(192));
        Timestamp::system().write_iso8601(&mut line.0, 3);
        line.0.push(' ');
        line.0.push_str(event.metadata().level().as_str());
        event.record(&mut line);
        line.0.push('\n');
        self.0.push(&line.0);
    }
}

struct Line(String);

impl Line {
    fn label(&mut self, field: &Field) {
        self.0.push(' ');
        if field.name() != "message" {
            self.0.push_str(field.name());
            self.0.push('=');
        }
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
            self.0.push_str(text);
            return Ok(());
        }
        for letter in text.chars() {
            if letter.is_control() || ['\u{2028}', '\u{2029}'].contains(&letter) {
                self.0.extend(letter.escape_default());
            } else {
                self.0.push(letter);
            }
        }
        Ok(())
    }
}

// Writing to a string cannot fail.
impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.label(field);
        let _ = if value.contains(' ') { write!(self, "{value:?}") } else { self.write_str(value) };
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.label(field);
        self.0.push_str(itoa::Buffer::new().format(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.label(field);
        let _ = write!(self, "{value:?}");
    }
}

//! A reply, and ways to look into it.

use serde_json::Value;

pub struct Reply {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    /// Reads the last reply of `received`, after any interim one. `None` if it is cut short.
    pub fn parse(received: &[u8], to_head: bool) -> Option<Self> {
        let (head, rest) = split(received, b"\r\n\r\n")?;
        let head = String::from_utf8_lossy(head);
        let status = head.get(9..12)?.parse().ok()?;
        if status == 100 {
            return Self::parse(rest, to_head);
        }
        let fields = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let headers = fields.map(|(name, value)| (name.to_ascii_lowercase(), value.trim().to_owned())).collect();
        let mut reply = Self { status, headers, body: rest.to_vec() };
        if !to_head && reply.header("transfer-encoding") == Some("chunked") {
            reply.body = unchunk(rest)?;
        }
        let promised = reply.header("content-length").filter(|_| !to_head && status != 304);
        promised.is_none_or(|len| len == reply.body.len().to_string()).then_some(reply)
    }

    /// Asserts a success.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.status), "status {}: {}", self.status, self.text());
        self
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|_| panic!("status {}, not JSON: {}", self.status, self.text()))
    }

    /// The content of every `<name>` element, with entities resolved.
    pub fn xml_all(&self, name: &str) -> Vec<String> {
        let (text, close) = (self.text(), format!("</{name}>"));
        let contents = text
            .split(&format!("<{name}>"))
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(&close)?.0))
            .collect::<Vec<_>>();
        contents.into_iter().map(|content| quick_xml::escape::unescape(content).unwrap().into_owned()).collect()
    }

    /// The content of the first `<name>` element.
    #[track_caller]
    pub fn xml(&self, name: &str) -> String {
        self.xml_all(name).into_iter().next().unwrap_or_else(|| panic!("no <{name}> in {}", self.text()))
    }

    /// The status and error code, in any protocol: `"404 NoSuchKey"`. Just the status if there is no code.
    pub fn outcome(&self) -> String {
        let in_body = || self.xml_all("Code").into_iter().next().filter(|_| self.status >= 300);
        match self.header("x-amzn-errortype").map(str::to_owned).or_else(in_body) {
            Some(code) => format!("{} {code}", self.status),
            None => self.status.to_string(),
        }
    }

    /// An error's message, in any protocol.
    #[track_caller]
    pub fn message(&self) -> String {
        if !self.body.starts_with(b"{") {
            return self.xml("Message");
        }
        let body = self.json();
        let found = [&body["message"], &body["Message"], &body["error"]["message"]].into_iter().find_map(Value::as_str);
        found.unwrap_or_else(|| panic!("no message in {body}")).to_owned()
    }
}

fn split<'a>(bytes: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(separator.len()).position(|window| window == separator)?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}

fn unchunk(mut framed: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let (size, rest) = split(framed, b"\r\n")?;
        match usize::from_str_radix(std::str::from_utf8(size).ok()?, 16).ok()? {
            0 => return Some(body),
            len => {
                body.extend_from_slice(rest.get(..len)?);
                framed = rest.get(len + 2..)?;
            }
        }
    }
}

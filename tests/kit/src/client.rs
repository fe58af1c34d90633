//! Requests, signed by AWS's own signer and sent exactly as written.

use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation, SigningInstructions,
    SigningSettings, UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::Reply;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Percent-encodes one path segment or query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[derive(Clone)]
pub struct Client {
    address: String,
    service: String,
    region: String,
    credentials: Option<Credentials>,
}

impl Client {
    pub fn new(address: &str, service: &str) -> Self {
        let unsigned =
            Self { address: address.into(), service: service.into(), region: "us-east-1".into(), credentials: None };
        unsigned.with_key("test", "test", None)
    }

    pub fn with_key(&self, id: &str, secret: &str, session_token: Option<&str>) -> Self {
        let credentials = Credentials::new(id, secret, session_token.map(str::to_owned), None, "test");
        Self { credentials: Some(credentials), ..self.clone() }
    }

    /// Signs as that account's root.
    pub fn in_account(&self, account: &str) -> Self {
        self.with_key(account, "test", None)
    }

    pub fn in_region(&self, region: &str) -> Self {
        Self { region: region.to_owned(), ..self.clone() }
    }

    /// The same caller, for another service.
    pub fn for_service(&self, service: &str) -> Self {
        Self { service: service.to_owned(), ..self.clone() }
    }

    pub fn unsigned(&self) -> Self {
        Self { credentials: None, ..self.clone() }
    }

    /// `target` is the path and query, already encoded.
    pub fn request(&self, method: &str, target: &str) -> Request {
        let headers = vec![("host".to_owned(), self.address.clone())];
        Request {
            client: self.clone(),
            method: method.to_owned(),
            target: target.to_owned(),
            headers,
            body: Vec::new(),
        }
    }

    /// An aws-json call. `target` is as in `TrentService.CreateKey`.
    pub fn json(&self, target: &str, input: &Value) -> Reply {
        let request = self.request("POST", "/").header("x-amz-target", target);
        request.header("content-type", "application/x-amz-json-1.1").body(input.to_string()).send()
    }

    /// A call in the query protocol.
    pub fn query(&self, action: &str, parameters: &[(&str, &str)]) -> Reply {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("Action", action)
            .extend_pairs(parameters)
            .finish();
        self.request("POST", "/").header("content-type", "application/x-www-form-urlencoded").body(form).send()
    }

    pub fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_read_timeout(Some(Duration::from_mins(1)))?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

#[must_use]
pub struct Request {
    client: Client,
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    /// Replaces any header of that name, which is in lower case.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn json(self, document: &Value) -> Self {
        self.header("content-type", "application/json").body(document.to_string())
    }

    pub fn send(self) -> Reply {
        self.try_send().unwrap()
    }

    /// Fails if the server is gone, or drops the connection without a whole reply.
    pub fn try_send(self) -> io::Result<Reply> {
        let mut stream = self.client.connect()?;
        stream.write_all(&[self.head().as_bytes(), &self.body].concat())?;
        let mut received = Vec::new();
        stream.read_to_end(&mut received)?;
        Reply::parse(&received, self.method == "HEAD").ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    /// The signed request line and headers, for a test that drives the socket itself.
    pub fn head(&self) -> String {
        let mut head = format!("{} {} HTTP/1.1\r\nconnection: close\r\n", self.method, self.target);
        if self.value_of("content-length").or(self.value_of("transfer-encoding")).is_none() {
            let _ = write!(head, "content-length: {}\r\n", self.body.len());
        }
        let signature = self.sign(None);
        let own = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let added =
            signature.iter().flat_map(SigningInstructions::headers).filter(|(name, _)| self.value_of(name).is_none());
        for (name, value) in own.chain(added) {
            let _ = write!(head, "{name}: {value}\r\n");
        }
        head + "\r\n"
    }

    /// The path and query of this request as a presigned URL.
    pub fn presign(&self, lifetime: Duration) -> String {
        let signature = self.sign(Some(lifetime)).expect("only a client with a key can presign");
        let added: Vec<String> =
            signature.params().iter().map(|(name, value)| format!("{name}={}", encode(value))).collect();
        format!("{}{}{}", self.target, if self.target.contains('?') { '&' } else { '?' }, added.join("&"))
    }

    fn value_of(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    fn sign(&self, presigned_for: Option<Duration>) -> Option<SigningInstructions> {
        let Client { address, service, region, credentials } = &self.client;
        let mut settings = SigningSettings::default();
        let mut body = SignableBody::Bytes(&self.body);
        if let Some(given) = self.value_of("x-amz-content-sha256") {
            body = SignableBody::Precomputed(given.to_owned());
        } else if service == "s3" && presigned_for.is_some() {
            body = SignableBody::UnsignedPayload;
        } else if service == "s3" {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        if presigned_for.is_some() {
            (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, presigned_for);
        }
        let identity = credentials.clone()?.into();
        let params = SigningParams::builder().identity(&identity).region(region).name(service).time(SystemTime::now());
        let params = params.settings(settings).build().unwrap().into();
        let url =
            if self.target.starts_with('/') { format!("http://{address}{}", self.target) } else { self.target.clone() };
        let headers = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Some(sign(SignableRequest::new(&self.method, url, headers, body).unwrap(), &params).unwrap().into_parts().0)
    }
}

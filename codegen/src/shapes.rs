//! Writes each shape as static data, and each structure as a Rust type too.

use std::fmt::Write;

use heck::{ToSnakeCase, ToUpperCamelCase};
use serde_json::Value;

use crate::model::{Model, Reference, Shape};
use crate::pattern;

const KEYWORDS: [&str; 10] = ["as", "enum", "final", "in", "match", "override", "ref", "static", "type", "use"];

pub(crate) fn generate(model: &Model) -> String {
    let (mut types, mut statics) = (String::new(), String::new());
    for name in model.used_shapes() {
        let shape = &model.shapes[name];
        statics += &shape_static(model, name, shape);
        if shape.kind == "structure" && !shape.document {
            types += &structure(model, name, shape);
        }
    }
    format!(
        "{types}\nmod shapes {{\nuse growler_protocol::model as m;\n\
         static STREAM: m::Shape = m::Shape::new(\"Stream\", m::Kind::Stream);\n{statics}}}\n"
    )
}

pub(crate) fn type_name(shape: &str) -> String {
    // Names that are already in camel case keep AWS's capitals, as in `CORSRule`.
    if shape.starts_with(char::is_uppercase) && !shape.contains('_') {
        shape.to_owned()
    } else {
        shape.to_upper_camel_case()
    }
}

fn field_name(member: &str) -> String {
    let name = member.replace("ETag", "Etag").replace("ARNs", "Arns").to_snake_case();
    if KEYWORDS.contains(&name.as_str()) { format!("r#{name}") } else { name }
}

fn rust_type(model: &Model, name: &str) -> String {
    let shape = &model.shapes[name];
    let inner = |part: &Option<Reference>| rust_type(model, &part.as_ref().expect("a collection has an item").shape);
    match shape.kind.as_str() {
        "structure" if shape.document => "growler_protocol::Document".to_owned(),
        "structure" => type_name(name),
        "list" => format!("Vec<{}>", inner(&shape.member)),
        "map" => format!("std::collections::BTreeMap<String, {}>", inner(&shape.value)),
        "string" => "String".to_owned(),
        "boolean" => "bool".to_owned(),
        "integer" => "i32".to_owned(),
        "long" => "i64".to_owned(),
        "float" | "double" => "f64".to_owned(),
        "timestamp" => "growler_protocol::Timestamp".to_owned(),
        "blob" => "growler_protocol::Bytes".to_owned(),
        other => panic!("{name} has the unknown type {other}"),
    }
}

/// A required member is a plain `T`, and any other an `Option<T>`. There is no `Debug`, since inputs hold secrets.
fn structure(model: &Model, name: &str, shape: &Shape) -> String {
    let (mut fields, mut indexes, mut stream) = (String::new(), String::new(), String::new());
    for (index, (member, reference)) in shape.members.iter().enumerate() {
        let (field, plain) = (field_name(member), rust_type(model, &reference.shape));
        let field_type = if reference.streaming {
            stream = format!(", {field}");
            "growler_protocol::Body".to_owned()
        } else if shape.required.contains(member) {
            plain
        } else {
            format!("Option<{plain}>")
        };
        let _ = write!(fields, " pub {field}: {field_type},");
        let _ = write!(indexes, "{index} {field} ");
    }
    let (type_name, derives) = (type_name(name), if stream.is_empty() { "Clone, Default" } else { "Default" });
    format!(
        "#[derive({derives})] pub struct {type_name} {{{fields} }}\n\
         growler_protocol::structure!({type_name}, shapes::{name}, [{indexes}]{stream});\n"
    )
}

fn shape_static(model: &Model, name: &str, shape: &Shape) -> String {
    let (mut before, mut traits) = (String::new(), String::new());
    let mut set = |field: &str, value: String| traits.extend([field, ": ", &value, ", "]);
    for (field, bound) in [("min", &shape.min), ("max", &shape.max)] {
        if let Some(bound) = bound.as_ref().and_then(Value::as_i64) {
            set(field, format!("Some({bound})"));
        }
    }
    if let Some(source) = &shape.pattern {
        let translated = pattern::translate(source)
            .unwrap_or_else(|cause| panic!("replace or remove the pattern of {name} in the model's patch: {cause}"));
        before = format!("static {name}_PATTERN: m::Pattern = m::Pattern::new({source:?}, {translated:?});\n");
        set("pattern", format!("Some(&{name}_PATTERN)"));
    }
    if !shape.choices.is_empty() {
        set("choices", format!("&{:?}", shape.choices));
    }
    if shape.sensitive {
        set("sensitive", "true".to_owned());
    }
    if let Some(root) = &shape.location_name {
        set("root", format!("{root:?}"));
    }
    format!(
        "{before}pub static {name}: m::Shape = m::Shape {{ {traits}..m::Shape::new({name:?}, {}) }};\n",
        kind(model, shape)
    )
}

fn kind(model: &Model, shape: &Shape) -> String {
    let part =
        |name, part: &Option<Reference>| member(model, shape, name, part.as_ref().expect("a collection has an item"));
    let kind = match shape.kind.as_str() {
        "structure" if shape.document => "Document".to_owned(),
        "structure" => {
            let members: Vec<_> = shape.members.iter().map(|(name, part)| member(model, shape, name, part)).collect();
            format!("Structure(&[{}])", members.join(", "))
        }
        "list" => format!("List({})", part("member", &shape.member)),
        "map" => format!("Map {{ key: {}, value: {} }}", part("key", &shape.key), part("value", &shape.value)),
        "timestamp" => match shape.timestamp_format.as_deref() {
            Some("iso8601") => "Time(Some(m::TimeFormat::Iso8601))",
            Some("rfc822") => "Time(Some(m::TimeFormat::HttpDate))",
            Some(_) => "Time(Some(m::TimeFormat::Epoch))",
            None => "Time(None)",
        }
        .to_owned(),
        "string" => "Text".to_owned(),
        "blob" => "Bytes".to_owned(),
        "double" => "Float".to_owned(),
        other => other.to_upper_camel_case(),
    };
    format!("m::Kind::{kind}")
}

fn member(model: &Model, parent: &Shape, name: &str, reference: &Reference) -> String {
    let location = match reference.location.as_str() {
        "uri" => "Label",
        "querystring" => "Query",
        "header" => "Header",
        "headers" => "HeaderPrefix",
        _ if parent.payload.as_deref() == Some(name) => "Payload",
        _ if reference.xml_attribute => "Attribute",
        _ => "Body",
    };
    let target = &model.shapes[&reference.shape];
    let shape = if reference.streaming { "STREAM" } else { &reference.shape };
    let (wire, required) = (reference.wire_name(name), parent.required.iter().any(|member| member == name));
    let flattened = reference.flattened || target.flattened;
    // aws-json always uses the member's own name. Its `locationName` is for the query protocol alone.
    let json_name = if model.metadata.protocol == "json" { name } else { &wire };
    format!(
        "m::Member {{ name: {name:?}, wire: {wire:?}, json_key: {json_name:?}, shape: &{shape}, \
         location: m::Location::{location}, required: {required}, flattened: {flattened} }}"
    )
}

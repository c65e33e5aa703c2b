//! The declarations and macros of the C headers, as clang sees them.

use super::{Lines, files_in};
use diomp_tests::{Run, diomp};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

/// A line that does not hold in all of these ends in the names of those where it does.
const SETTINGS: [(&str, &str, &[&str]); 3] =
    [("C", "c", &[]), ("C++", "cpp", &[]), ("GPU", "c", &["-D__DIOMP_GPU__", "-D_OPENACC"])];

pub fn declarations(include: &Path) -> Lines {
    let mut holders: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (name, extension, flags) in SETTINGS {
        for line in Unit::preprocess(include, extension, flags).describe() {
            holders.entry(line).or_default().push(name);
        }
    }
    let qualify = |(line, names): (String, Vec<&str>)| match names.len() == SETTINGS.len() {
        true => line,
        false => format!("{line} [{}]", names.join(", ")),
    };
    holders.into_iter().map(qualify).collect()
}

/// All the headers, preprocessed as one file.
#[derive(Default)]
struct Unit {
    extension: &'static str,
    code: String,
    /// From each offset in `code` on, the header that it is from. None is not one of ours.
    origins: BTreeMap<u64, Option<String>>,
    lines: Vec<String>,
    /// The expressions that clang is to evaluate. Each `\0` in `lines` stands for the next.
    questions: Vec<String>,
}

impl Unit {
    fn preprocess(include: &Path, extension: &'static str, flags: &[&str]) -> Self {
        // translated.h goes ahead of its parts, which cannot stand alone.
        let first = [files_in(include, "h"), vec![include.join("diomp/translated.h")]].concat();
        let headers = first.into_iter().chain(files_in(&include.join("diomp"), "h"));
        let source: String = headers.map(|it| format!("#include {it:?}\n")).collect();
        let folder = include.to_str().unwrap();
        let text = clang(
            extension,
            &source,
            &[&["-E", "-dD", "-dI", "-D__DIOMP__", "-I", folder], flags].concat(),
        );

        let (mut unit, mut header) = (Self { extension, ..Self::default() }, None);
        let mut macros = BTreeMap::new();
        for line in text.lines() {
            match line.split_once(' ').unwrap_or_default() {
                ("#", marker) => {
                    let path = Path::new(marker.split('"').nth(1).expect("a marker names a file"));
                    header = path.strip_prefix(include).ok().map(|it| it.display().to_string());
                    unit.origins.insert(unit.code.len() as u64, header.clone());
                }
                ("#define", definition) => {
                    let name = definition.split(['(', ' ']).next().unwrap_or(definition);
                    let line =
                        header.as_ref().map(|it| format!("{it}: macro {}", definition.trim()));
                    macros.insert(name, line);
                }
                ("#undef", name) => drop(macros.remove(name)),
                ("#include" | "#include_next", rest) => {
                    let name = rest.split(' ').next().unwrap_or(rest);
                    unit.lines.extend(header.as_ref().map(|it| format!("{it}: include {name}")));
                }
                _ => unit.code.extend([line, "\n"]),
            }
        }
        unit.lines.extend(macros.into_values().flatten());
        unit
    }

    fn describe(mut self) -> Lines {
        let tree = self.syntax_tree("", &[]);
        self.visit(children(&tree));

        let mut probe = String::from("enum diomp_probe {");
        for (index, question) in self.questions.iter().enumerate() {
            write!(probe, "answer{index} = (long)({question}),").unwrap();
        }
        let probe = self.syntax_tree(&(probe + "};"), &["-Xclang", "-ast-dump-filter=diomp_probe"]);
        let mut answers = children(&probe).iter().map(|it| value_in(it).expect("a value"));
        let fill_in = |line: &String| {
            let parts = line.split('\0').map(String::from);
            parts.reduce(|done, part| done + answers.next().expect("an answer") + &part).unwrap()
        };
        self.lines.iter().map(fill_in).collect()
    }

    fn syntax_tree(&self, more_code: &str, flags: &[&str]) -> Value {
        let flags = [&["-fsyntax-only", "-w", "-Xclang", "-ast-dump=json"], flags].concat();
        let json = clang(self.extension, &(self.code.clone() + more_code), &flags);
        serde_json::from_str(&json).expect("clang writes JSON")
    }

    fn visit(&mut self, nodes: &[Value]) {
        for (index, node) in nodes.iter().enumerate() {
            if node["kind"] == "LinkageSpecDecl" {
                self.visit(children(node));
                continue;
            }
            let origin =
                node["loc"]["offset"].as_u64().and_then(|at| self.origins.range(..=at).last());
            let header = origin.and_then(|(_, header)| header.clone());
            if let Some(header) = header.filter(|_| node["isImplicit"] != true) {
                let found = self.declaration(node, nodes.get(index + 1));
                self.lines.extend(found.into_iter().map(|it| format!("{header}: {it}")));
            }
        }
    }

    /// A struct without a tag is known by the typedef that follows it.
    fn declaration(&mut self, node: &Value, next: Option<&Value>) -> Vec<String> {
        let (name, kind) = (text(&node["name"]), text(&node["kind"]));
        match kind {
            "FunctionDecl" | "VarDecl" => {
                let what = if kind == "VarDecl" { "variable" } else { "function" };
                let linkage = match text(&node["mangledName"]) {
                    _ if node["storageClass"] == "static" => ", static".into(),
                    symbol if symbol != name => format!(", linked as {symbol}"),
                    _ => String::new(),
                };
                vec![format!("{what} {name}: {}{linkage}", type_of(node))]
            }
            "TypedefDecl" => vec![format!("typedef {name}: {}", type_of(node))],
            "EnumDecl" => of_kind(node, "EnumConstantDecl")
                .map(|it| text(&it["name"]))
                .map(|name| format!("constant {name} = {}", self.ask(name.into())))
                .collect(),
            "RecordDecl" | "CXXRecordDecl" if node["completeDefinition"] == true => {
                let tag = text(&node["tagUsed"]);
                let alias = next.map_or("", |next| text(&next["name"]));
                let spelling = if name.is_empty() { alias.into() } else { format!("{tag} {name}") };
                let name = if name.is_empty() { alias } else { name };
                vec![format!("{tag} {name}: {}", self.layout(node, &spelling))]
            }
            "FunctionTemplateDecl" => of_kind(node, "FunctionDecl")
                .take(1)
                .map(|function| format!("template {name}: {}", type_of(function)))
                .collect(),
            "ClassTemplateDecl" => vec![format!("template {name}")],
            "RecordDecl" | "CXXRecordDecl" | "ClassTemplatePartialSpecializationDecl" => Vec::new(),
            _ => panic!("this check cannot yet describe a {kind}, such as `{name}`"),
        }
    }

    fn layout(&mut self, record: &Value, spelling: &str) -> String {
        let size = self.ask(format!("sizeof({spelling})"));
        let mut line =
            format!("{size} bytes, aligned to {}", self.ask(format!("__alignof({spelling})")));
        for field in of_kind(record, "FieldDecl") {
            let (name, kind) = (text(&field["name"]), type_of(field));
            assert!(!kind.contains("(unnamed"), "give the type of `{name}` in {spelling} a name");
            let offset = self.ask(format!("__builtin_offsetof({spelling}, {name})"));
            write!(line, "; {name} at {offset}: {kind}").unwrap();
        }
        line
    }

    fn ask(&mut self, expression: String) -> char {
        self.questions.push(expression);
        '\0'
    }
}

fn clang(extension: &str, source: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("headers").with_extension(extension);
    fs::write(&file, source).unwrap();
    let command = Run::new(diomp()).arg(if extension == "c" { "cc" } else { "c++" });
    command.args(["--stock", "--offload-host-only"]).args(flags).arg(file).run().success()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn children(node: &Value) -> &[Value] {
    node["inner"].as_array().map_or(&[], Vec::as_slice)
}

fn of_kind<'a>(node: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    children(node).iter().filter(move |child| child["kind"] == kind)
}

fn value_in(node: &Value) -> Option<&str> {
    node["value"].as_str().or_else(|| children(node).iter().find_map(value_in))
}

/// Spelt alike in C and C++.
fn type_of(node: &Value) -> String {
    let spelling = text(&node["type"]["qualType"]);
    spelling.replace("(void)", "()").replace("struct ", "").replace("enum ", "")
}

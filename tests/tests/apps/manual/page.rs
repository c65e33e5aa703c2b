//! The Markdown files, as GitHub renders them.

use diomp_tests::repository;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Page {
    /// Relative to the repository.
    pub path: String,
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    /// What stands between backticks.
    pub names: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub language: String,
    pub text: String,
    /// The anchor of the heading above it.
    pub section: String,
    pub line: usize,
    /// From the comments just before it, such as `<!-- ranks: 3 -->` or `<!-- run -->`.
    pub notes: BTreeMap<String, String>,
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

impl Page {
    pub fn all() -> Vec<Self> {
        let root = repository();
        let folders =
            [entries(&root.join("apps")), entries(&root.join("crates")), vec![root.into()]];
        let readmes = folders.into_iter().flatten().map(|folder| folder.join("README.md"));
        let is_page = |it: &PathBuf| it.extension().is_some_and(|end| end == "md") && it.is_file();
        readmes
            .chain(entries(&root.join("docs")))
            .filter(is_page)
            .map(|it| Self::read(&it))
            .collect()
    }

    pub fn read(file: &Path) -> Self {
        let path = file.strip_prefix(repository()).unwrap_or(file).display().to_string();
        Self::parse(path, &fs::read_to_string(repository().join(file)).expect("read a page"))
    }

    pub fn parse(path: String, source: &str) -> Self {
        let mut page = Self { path, ..Self::default() };
        let (mut text, mut language, mut notes) = (String::new(), String::new(), BTreeMap::new());
        for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. } | Tag::Paragraph) => {
                    text.clear();
                    notes.clear();
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(label) => label.to_lowercase(),
                        CodeBlockKind::Indented => String::new(),
                    };
                }
                Event::Text(part) => text.push_str(&part),
                Event::Code(name) => {
                    text.push_str(&name);
                    page.names.push(name.to_string());
                }
                Event::Html(html) => {
                    let note =
                        html.trim().strip_prefix("<!--").and_then(|it| it.strip_suffix("-->"));
                    let note = note.map(|note| note.split_once(':').unwrap_or((note, "")));
                    notes.extend(note.map(|(key, value)| (key.trim().into(), value.trim().into())));
                }
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    language: language.split([' ', ',']).next().unwrap_or_default().into(),
                    text: std::mem::take(&mut text),
                    section: page.anchors.last().cloned().unwrap_or_default(),
                    line: source[..range.start].lines().count() + 1,
                    notes: std::mem::take(&mut notes),
                }),
                _ => {}
            }
        }
        page
    }

    fn add_anchor(&mut self, heading: &str) {
        let is_kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
        let plain =
            heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-");
        let numbered = (1..).map(|count| format!("{plain}-{count}"));
        let mut choices = [plain.clone()].into_iter().chain(numbered);
        self.anchors.push(choices.find(|it| !self.anchors.contains(it)).expect("one is free"));
    }
}

impl Block {
    /// For a block to compile: the verb of `diomp`, and the extension of its file.
    pub fn compiler(&self) -> Option<(&'static str, &'static str)> {
        match self.language.as_str() {
            "c" | "h" => Some(("cc", "c")),
            "cpp" | "c++" | "cxx" | "hpp" => Some(("c++", "cpp")),
            "fortran" | "f90" | "fortran-free-form" => Some(("fc", "f90")),
            "f" | "f77" | "fortran-fixed-form" => Some(("fc", "f")),
            _ => None,
        }
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        self.notes.get(key).map(String::as_str)
    }
}

//! Tells the options on clang's command line from their values and from its input files.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Options whose value may be the next word. Those that start with `-X` take one too.
const TAKE_A_VALUE: &str = "-o --output -x -D -U -I -L -l -B -F -T -e -u -z -MF -MT -MQ -MJ \
    -include --include -include-pch -imacros -iquote -isystem -idirafter -cxx-isystem -isysroot \
    --language -isystem-after -working-directory --include-directory-after \
    -iprefix -iwithprefix -iwithprefixbefore -ivfsoverlay --include-directory --define-macro \
    --sysroot -resource-dir -target -arch -rpath -mllvm --param --config --serialize-diagnostics \
    -J -module-dir -module-suffix -fintrinsic-modules-path -mmlir";

#[derive(Clone, Copy)]
pub enum Word<'a> {
    /// The option, then its value if that is a word of its own.
    Option(&'a [OsString]),
    Input(&'a OsStr),
}

impl<'a> Word<'a> {
    /// Empty for an input, and for an option that is not UTF-8.
    pub fn option(self) -> &'a str {
        match self {
            Self::Option(words) => words[0].to_str().unwrap_or_default(),
            Self::Input(_) => "",
        }
    }

    /// The value, if this is the option `name`: `-I dir`, `-Idir` or `--include=file`.
    pub fn value_of(self, name: &str) -> Option<&'a OsStr> {
        match self {
            Self::Option([option, value]) => (option == name).then_some(value),
            Self::Option([joined]) => {
                let rest = joined.as_bytes().strip_prefix(name.as_bytes())?;
                let value = if name.starts_with("--") { rest.strip_prefix(b"=")? } else { rest };
                Some(OsStr::from_bytes(value))
            }
            _ => None,
        }
    }

    pub fn as_written(self) -> Vec<OsString> {
        match self {
            Self::Option(words) => words.to_vec(),
            Self::Input(path) => vec![path.into()],
        }
    }
}

pub fn classify(mut words: &[OsString]) -> Vec<Word<'_>> {
    let mut classified = Vec::new();
    while let [first, rest @ ..] = words {
        let text = first.to_string_lossy();
        let takes_value = (text.starts_with("-X") && text.len() > 2)
            || TAKE_A_VALUE.split_whitespace().any(|option| option == text);
        let (taken, left) = words.split_at(if takes_value && !rest.is_empty() { 2 } else { 1 });
        let is_option = text.starts_with('-') && text != "-";
        classified.push(if is_option { Word::Option(taken) } else { Word::Input(first) });
        if text == "--" {
            classified.extend(left.iter().map(|path| Word::Input(path)));
            break;
        }
        words = left;
    }
    classified
}

//! Joins continued lines, in either source form, and drops comments.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Free,
    /// With the last column that counts.
    Fixed(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sentinel {
    /// Statements, also those after `!$`.
    None,
    /// Statements after `!@acc`, which only OpenACC compiles.
    IfAcc,
    Acc,
    /// `!$omp` or `!$ompx`.
    Omp,
}

/// A directive, or statements with semicolons between.
#[derive(Clone, Debug)]
pub struct Line {
    pub sentinel: Sentinel,
    /// Of a directive, from `acc` or `omp` on.
    pub bytes: Vec<u8>,
    /// Where each of them is in the text. It is never empty.
    pub offsets: Vec<usize>,
    /// The indices of its physical lines.
    pub physical: Vec<usize>,
    pub comments: Vec<Range<usize>>,
    /// It comes from a file that only the preprocessor has found.
    pub is_foreign: bool,
}

/// What one physical line adds.
struct Piece {
    sentinel: Sentinel,
    /// The sentinel's word or the label, which counts on a first line.
    head: Range<usize>,
    body: Range<usize>,
    /// In fixed form: it continues the line before.
    goes_on: bool,
    /// In fixed form: the blanks that it lacks at its end.
    padding: usize,
}

pub fn physical_lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    text.split_inclusive(|byte| *byte == b'\n').map(move |line| {
        next += line.len();
        next - line.len()..next
    })
}

pub fn logical_lines(text: &[u8], form: Form) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut quote, mut has_ampersand, mut is_in_macro) = (None, false, false);
    for (index, range) in physical_lines(text).enumerate() {
        let (start, whole) = (range.start, &text[range]);
        let ends = whole.iter().rev().take_while(|it| matches!(it, b'\r' | b'\n')).count();
        let line = &whole[..whole.len() - ends];
        if is_in_macro || is_for_preprocessor(line, form) {
            is_in_macro = line.ends_with(b"\\");
            continue;
        }
        let piece = match form {
            Form::Free => free(line),
            Form::Fixed(width) => fixed(line, width),
        };
        let Some(Piece { sentinel, head, mut body, goes_on, padding }) = piece else { continue };
        let is_code = |it| matches!(it, Sentinel::None | Sentinel::IfAcc);
        let is_alike =
            |it: &Line| it.sentinel == sentinel || is_code(it.sentinel) && is_code(sentinel);
        let is_new = !((goes_on || has_ampersand) && lines.last().is_some_and(is_alike));
        let mut taken: Vec<(u8, usize)> = Vec::new();
        if is_new {
            quote = None;
            taken.extend(head.map(|at| (line[at], at)).chain([(b' ', body.start)]));
        } else if form == Form::Free {
            let blanks = indentation(&line[body.clone()]);
            match line.get(body.start + blanks) {
                Some(b'&') => body.start += blanks + 1,
                _ if quote.is_none() => taken.push((b' ', body.start)),
                _ => {}
            }
        }
        let mut comment = None;
        for at in body.clone() {
            match (line[at], quote) {
                (b'!', None) => {
                    comment = Some(start + at..start + line.len());
                    break;
                }
                (b'"' | b'\'', None) => quote = Some(line[at]),
                (byte, Some(open)) if byte == open => quote = None,
                _ => {}
            }
            taken.push((line[at], at));
        }
        let last = taken.iter().rposition(|it| !it.0.is_ascii_whitespace());
        let ampersand =
            last.filter(|at| taken[*at].0 == b'&' && (form == Form::Free || quote.is_none()));
        has_ampersand = ampersand.is_some() && form == Form::Free;
        taken.truncate(ampersand.unwrap_or(taken.len()));
        taken.extend(std::iter::repeat_n(
            (b' ', body.end),
            if quote.is_some() { padding } else { 0 },
        ));
        if is_new && last.is_none() {
            continue;
        } else if is_new {
            let (bytes, offsets, physical, comments) = Default::default();
            lines.push(Line { sentinel, bytes, offsets, physical, comments, is_foreign: false });
        }
        if let Some(own) = lines.last_mut() {
            own.bytes.extend(taken.iter().map(|it| it.0));
            own.offsets.extend(taken.iter().map(|it| start + it.1.min(line.len() - 1)));
            own.physical.push(index);
            own.comments.extend(comment);
        }
    }
    lines
}

pub fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|it| matches!(it, b' ' | b'\t' | b'\x0c')).count()
}

/// In fixed form, `#` in column 6 marks a continuation.
pub fn is_for_preprocessor(line: &[u8], form: Form) -> bool {
    let at = indentation(line);
    line.get(at) == Some(&b'#') && (form == Form::Free || !line.starts_with(b"     #"))
}

/// What follows a comment's first letter, and its length.
fn sentinel_of(text: &[u8]) -> Option<(Sentinel, usize)> {
    const WORDS: [(&[u8], Sentinel); 6] = [
        (b"$acc", Sentinel::Acc),
        (b"$ompx", Sentinel::Omp),
        (b"$omp", Sentinel::Omp),
        (b"$omx", Sentinel::Omp),
        (b"@acc", Sentinel::IfAcc),
        (b"$", Sentinel::None),
    ];
    let starts =
        |word: &[u8]| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    WORDS.iter().find(|it| starts(it.0)).map(|it| (it.1, it.0.len()))
}

fn free(line: &[u8]) -> Option<Piece> {
    let at = indentation(line);
    let (sentinel, end) = match line.get(at)? {
        b'!' => sentinel_of(&line[at + 1..])
            .map(|(sentinel, length)| (sentinel, at + 1 + length))
            .filter(|it| matches!(line.get(it.1), Some(b' ' | b'\t' | b'&') | None))?,
        _ => (Sentinel::None, 0),
    };
    let is_directive = matches!(sentinel, Sentinel::Acc | Sentinel::Omp);
    let head = if is_directive { at + 2..end } else { 0..0 };
    Some(Piece { sentinel, head, body: end..line.len(), goes_on: false, padding: 0 })
}

fn fixed(line: &[u8], width: usize) -> Option<Piece> {
    let at = indentation(line);
    let (sentinel, from) = match (at, line.get(at)?) {
        (0, b'c' | b'C' | b'*' | b'!') => sentinel_of(&line[1..]).map(|it| (it.0, it.1 + 1))?,
        (0, b'd' | b'D') => return None,
        (_, b'!') if !line.starts_with(b"     !") => {
            // flang takes an indented directive too.
            let piece = free(&line[..line.len().min(width)]).filter(|it| !it.head.is_empty())?;
            let goes_on = line.get(piece.body.start) == Some(&b'&');
            let body = piece.body.start + usize::from(goes_on)..piece.body.end;
            return Some(Piece { goes_on, body, ..piece });
        }
        _ => (Sentinel::None, 0),
    };
    let tab = line.iter().take(6).position(|it| *it == b'\t');
    let (field_end, goes_on, start) = match tab {
        _ if line[0] == b'&' => (0, true, 1),
        Some(tab) if matches!(line.get(tab + 1), Some(b'1'..=b'9')) => (tab, true, tab + 2),
        Some(tab) => (tab, false, tab + 1),
        None => {
            let goes_on = line.get(5).is_some_and(|it| !matches!(it, b' ' | b'0')) && from < 6;
            (line.len().min(5), goes_on, line.len().min(6))
        }
    };
    let head = match sentinel {
        Sentinel::Acc | Sentinel::Omp => 2..from,
        _ => from..field_end.max(from),
    };
    let is_label = |at: usize| matches!(line[at], b' ' | b'0'..=b'9');
    if sentinel == Sentinel::None && from > 0 && !head.clone().all(is_label) {
        return None;
    }
    let room = width.saturating_sub(6);
    let body = start..line.len().min(start.saturating_add(room));
    let padding = if width == usize::MAX { 0 } else { room - body.len() };
    Some(Piece { sentinel, head, body, goes_on, padding })
}

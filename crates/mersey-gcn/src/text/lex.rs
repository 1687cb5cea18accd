//! Assembly text to tokens. Comments and blanks are gone afterwards.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A mnemonic, register, keyword, directive or label.
    Word,
    Number,
    /// Text in double quotes, which are part of the token.
    Quoted,
    /// An operator or a punctuation mark.
    Symbol,
    /// The end of a line, or of the text.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    /// The token's byte offset in the source.
    pub(super) at: usize,
}

/// The tokens of `source`, of which the last is an [`End`](Kind::End).
pub(super) fn tokens(source: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let until = |ends: fn(char) -> bool| rest.find(ends).unwrap_or(rest.len());
        let unclosed = |what| Fault::new(at, format!("this {what} is never closed"));
        let (kind, length) = match first {
            '\n' | '\r' => (Some(Kind::End), 1),
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            _ if first == ';' || first == '#' || rest.starts_with("//") => {
                (None, until(|c| c == '\n' || c == '\r'))
            }
            _ if rest.starts_with("/*") => (
                None,
                rest[2..].find("*/").ok_or_else(|| unclosed("comment"))? + 4,
            ),
            '"' => (
                Some(Kind::Quoted),
                quoted(rest).ok_or_else(|| unclosed("string"))?,
            ),
            _ if rest
                .strip_prefix('.')
                .unwrap_or(rest)
                .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                (Some(Kind::Number), number(rest))
            }
            _ if is_in_word(first) => (Some(Kind::Word), until(|c| !is_in_word(c))),
            _ if rest.starts_with("<<") || rest.starts_with(">>") => (Some(Kind::Symbol), 2),
            _ => (Some(Kind::Symbol), first.len_utf8()),
        };
        let text = &rest[..length];
        tokens.extend(kind.map(|kind| Token { kind, text, at }));
        at += length;
    }
    let (kind, text) = (Kind::End, "");
    tokens.push(Token { kind, text, at });
    Ok(tokens)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// The length of the number at the start of `rest`, with the sign of any exponent.
fn number(rest: &str) -> usize {
    let is_hex = rest.starts_with("0x") || rest.starts_with("0X");
    let mut previous = ' ';
    let ends = |c| {
        let signs_exponent = !is_hex && matches!((previous, c), ('e' | 'E', '+' | '-'));
        previous = c;
        !is_in_word(c) && !signs_exponent
    };
    rest.find(ends).unwrap_or(rest.len())
}

/// The length of the string at the start of `rest`, if it closes on its line.
fn quoted(rest: &str) -> Option<usize> {
    let mut bytes = rest.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (index, b'"') => return Some(index + 1),
            (_, b'\n') => return None,
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}

/// An error, at a byte offset of the source.
pub(crate) struct Fault {
    pub(super) at: usize,
    pub(super) cause: String,
}

impl Fault {
    pub(super) fn new(at: usize, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { at, cause }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

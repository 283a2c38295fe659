//! Cutting C text into tokens.

/// `++` and `--` are here only to be refused, as C would, and not read as two signs.
const LONG_SYMBOLS: [&str; 20] = [
    "<<=", ">>=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "++", "--",
];

/// A number, a name or a piece of punctuation. The token at the end of the text is empty.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn is_number(self) -> bool {
        starts_number(self.text)
    }

    pub fn is_name(self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }
}

pub fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = skip_blanks(rest);
        let (token, after) = rest.split_at(token_length(rest));
        tokens.push(Token { text: token, offset: text.len() - rest.len() });
        if token.is_empty() {
            return tokens;
        }
        rest = after;
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        text = if let Some(comment) = text.strip_prefix("//") {
            comment.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some((_, after)) =
            text.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
        {
            after
        } else {
            return text;
        };
    }
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if starts_number(text) {
        let exponent = if bytes.get(1).is_some_and(|byte| byte.eq_ignore_ascii_case(&b'x')) {
            b'p'
        } else {
            b'e'
        };
        let continues = |pair: &[u8]| match pair[1] {
            b'+' | b'-' => pair[0].eq_ignore_ascii_case(&exponent),
            byte => in_name(byte) || byte == b'.' || byte == b'\'',
        };
        1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
    } else if bytes.first().is_some_and(|&byte| in_name(byte)) {
        // A dot joins the keys of a path such as `max_ulp.error`.
        bytes.iter().take_while(|&&byte| in_name(byte) || byte == b'.').count()
    } else if let Some(symbol) = LONG_SYMBOLS.iter().find(|&symbol| text.starts_with(symbol)) {
        symbol.len()
    } else {
        text.chars().next().map_or(0, char::len_utf8)
    }
}

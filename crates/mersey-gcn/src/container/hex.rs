//! Hex text, as it is pasted from a debugger, a dump or a C array.

/// The text without comments, and of an array only what its braces hold.
fn bare(text: &str) -> (String, bool) {
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    let whole = String::from_iter(
        [first]
            .into_iter()
            .chain(parts.map(|it| it.split_once("*/").map_or("", |it| it.1)))
            .flat_map(|it| [it, " "]),
    );
    let lines = whole
        .split(['\n', '\r'])
        .map(|line| line.split("//").next().unwrap_or_default());
    let text = Vec::from_iter(lines).join("\n");
    let has_declaration =
        |head: &str| head.trim().is_empty() || head.trim_end().ends_with(['=', '&']);
    let inside = ["{}", "[]"].into_iter().find_map(|pair| {
        let (head, rest) = text.rsplit_once(&pair[..1])?;
        Some(
            rest.split_once(&pair[1..])
                .filter(|_| has_declaration(head))?
                .0
                .to_owned(),
        )
    });
    inside.map_or((text.clone(), false), |it| (it, true))
}

/// The numbers of a line of a dump, without its address and its column of letters.
fn without_margins(line: &str) -> Option<&str> {
    if let Some((_, rest)) = line.split_once(':').filter(|it| {
        it.0.trim()
            .starts_with(|first: char| first.is_ascii_hexdigit())
            && !it.0.contains('|')
    }) {
        return rest.trim().split("  ").next();
    }
    let (address, rest) = line.trim().split_once("  ")?;
    let next = rest.split_whitespace().next()?;
    (address.len() >= 6 && address.len() > next.len() && !address.ends_with(','))
        .then(|| rest.split('|').next().unwrap_or_default())
}

/// A number's hex digits, and whether it was written as a C literal.
fn digits(token: &str, is_array: bool) -> Option<(String, bool)> {
    let token = token.to_ascii_lowercase();
    let token = token
        .trim_end_matches(['u', 'l'])
        .trim_end_matches("u32")
        .trim_end_matches("u8")
        .replace(['_', '\''], "");
    let (digits, is_literal) = match token.strip_prefix("0x").or(token.strip_prefix('x')) {
        Some(digits) => (digits.into(), true),
        None if is_array => (format!("{:x}", token.parse::<u64>().ok()?), true),
        None => (token, false),
    };
    (!digits.is_empty() && digits.bytes().all(|it| it.is_ascii_hexdigit()))
        .then_some((digits, is_literal))
}

/// The bytes that some text spells, if it is nothing but numbers. The widest says what they are:
/// bytes, or little-endian dwords or qwords. Other runs of bare digits, as `xxd` writes them, are
/// bytes in order.
pub(super) fn parse(text: &str) -> Option<Vec<u8>> {
    let (text, is_array) = bare(text.trim_start_matches('\u{feff}'));
    let (mut numbers, mut is_dump) = (Vec::<(String, bool)>::new(), false);
    for line in text.lines() {
        let within = without_margins(line).filter(|_| !is_array);
        let tokens = within
            .unwrap_or(line)
            .split(|it: char| it.is_whitespace() || ",;\"\\".contains(it))
            .filter(|it| !it.is_empty());
        let tokens = Vec::from_iter(tokens.map(|it| digits(it, is_array)));
        is_dump |= within.is_some();
        match (within, &tokens[..]) {
            (Some(_), [Some((first, _)), ..]) => numbers.extend(
                tokens
                    .iter()
                    .map_while(|it| it.clone().filter(|it| it.0.len() == first.len())),
            ),
            // A dump may end with the address after its last byte.
            (None, [Some(_)]) if is_dump => {}
            _ => numbers.extend(tokens.into_iter().collect::<Option<Vec<_>>>()?),
        }
    }
    let widest = numbers.iter().map(|it| it.0.len()).max()?;
    let mut bytes = Vec::new();
    for (digits, is_literal) in &numbers {
        match widest {
            ..=2 => bytes.push(u8::from_str_radix(digits, 16).ok()?),
            5..=8 => bytes.extend(u32::from_str_radix(digits, 16).ok()?.to_le_bytes()),
            9..=16 if *is_literal => {
                bytes.extend(u64::from_str_radix(digits, 16).ok()?.to_le_bytes())
            }
            _ if *is_literal => bytes.extend(u16::from_str_radix(digits, 16).ok()?.to_le_bytes()),
            _ => {
                for at in (0..digits.len()).step_by(2) {
                    bytes.push(u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()?);
                }
            }
        }
    }
    Some(bytes)
}

use std::borrow::Cow;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

/// Bytes as text. One that is not UTF-8 is written as `%E4`, so that names that differ stay different.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            chunk.invalid().iter().for_each(|byte| _ = write!(text, "%{byte:02X}"));
        }
        Cow::Owned(text)
    })
}

/// What is the same however a person types a name: in any letter case, form of Unicode or spacing, with a full stop or none.
pub(crate) fn spelling_key(name: &str) -> String {
    let plain = name.nfkc().collect::<String>().to_lowercase();
    plain.trim_end().trim_end_matches('.').replace("./", "/").split_whitespace().collect::<Vec<_>>().join(" ")
}

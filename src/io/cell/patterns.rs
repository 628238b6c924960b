use wildmatch::WildMatch;

use crate::io::error::quoted;
use crate::stream::name_key;

/// The names and patterns of `--ignore`, with `*` for any text and `?` for any one character.
pub(crate) struct Patterns(Vec<Pattern>);

struct Pattern {
    text: String,
    /// `None` where the input spells a name exactly so: `p` then does not mean `P` as well.
    in_any_case: Option<WildMatch>,
    has_matched: bool,
}

impl Patterns {
    pub fn new(texts: &[String], names: &[String]) -> Self {
        let pattern = |text: &String| Pattern {
            text: text.clone(),
            in_any_case: (!names.contains(text)).then(|| WildMatch::new(&name_key(text))),
            has_matched: false,
        };
        Self(texts.iter().map(pattern).collect())
    }

    pub fn matches(&mut self, name: &str) -> bool {
        let (mut any, key) = (false, name_key(name));
        for pattern in &mut self.0 {
            if pattern.text == name || pattern.in_any_case.as_ref().is_some_and(|wanted| wanted.matches(&key)) {
                (pattern.has_matched, any) = (true, true);
            }
        }
        any
    }

    pub fn unmatched(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|pattern| !pattern.has_matched).map(|pattern| &pattern.text)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.unmatched().map(|text| matches_nothing(text))
    }
}

pub(crate) fn matches_nothing(pattern: &str) -> String {
    format!("--ignore {} matches nothing so far", quoted(pattern))
}

//! `forbid_text`: denied in arguments, masked in results.

use std::borrow::Cow;

use regex::Regex;

use super::{Code, Denial};
use crate::contract::{Chain, Link};
use crate::effect::Action;

/// A chain's forbidden texts, compiled.
pub struct TextRules<'a>(Vec<(&'a Link, &'a str, Regex)>);

impl<'a> TextRules<'a> {
    /// What stands in the place of a match.
    pub const MASK: &'static str = "[masked by sdc]";

    /// A signed file may hold an expression that sdc never checked. One that fails denies.
    pub fn of(chain: &'a Chain) -> Result<Self, Denial> {
        let rules = chain.links.iter().flat_map(|link| link.terms.text_rules().map(move |rule| (link, rule)));
        let compiled = rules.map(|(link, (entry, rule))| match rule.compile() {
            Ok(regex) => Ok((link, entry, regex)),
            Err(error) => Err(Denial::new(Code::ForbidArg, format!("`forbid_text` cannot be used: {error}"))),
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    /// Denies if any text matches. The match itself is never repeated, since it may be a secret.
    pub fn check(&self, texts: &[String], place: &str) -> Result<(), Denial> {
        match self.0.iter().find(|(.., regex)| texts.iter().any(|text| regex.is_match(text))) {
            Some((link, entry, _)) => {
                Err(Denial::new(Code::ForbidArg, format!("forbidden text is in {place}."))
                    .rule(format_args!("Text that matches `{entry}` is forbidden"), link))
            }
            None => Ok(()),
        }
    }

    /// Every match in `text`.
    pub fn matches<'t>(&self, text: &'t str) -> Vec<&'t str> {
        self.0.iter().flat_map(|(.., regex)| regex.find_iter(text)).map(|found| found.as_str()).collect()
    }

    /// Masks every match in `text`, and counts them.
    pub fn mask(&self, text: &mut String) -> usize {
        let mut count = 0;
        for (.., regex) in &self.0 {
            let masked = regex.replace_all(text, |_: &regex::Captures| {
                count += 1;
                Self::MASK
            });
            if let Cow::Owned(masked) = masked {
                *text = masked;
            }
        }
        count
    }
}

pub fn check(action: &Action, chain: &Chain) -> Result<(), Denial> {
    if action.texts.is_empty() {
        return Ok(());
    }
    TextRules::of(chain)?.check(&action.texts, &format!("the arguments of {}", action.tool))
}

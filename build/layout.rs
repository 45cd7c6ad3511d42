//! A linker script that sets the code which the hook seldom runs apart from the rest.
//!
//! Linux maps a program 64 KiB at a time, wherever it first touches one byte, and that is the largest
//! part of the hook's time. Left alone, the linker spreads what one call runs over nearly all of the
//! binary. Each function is in a section named after its symbol, so patterns can gather them by name.
//!
//! The packages go further, and order each function by a profile: see packaging/ordering.py.

use crate::seldom;

/// Functions that nearly every type has. The compiler keeps one copy of those that are alike, under
/// any of their names, so a seldom used type in such a name means nothing.
const SHARED: &[&str] = &["drop_in_place", "Drop::drop", "Clone::clone", "RawVec"];

/// What may follow one of sdc's names in a symbol. A function's name can be the symbol's end.
const ANYTHING: &str = "*";
/// What must follow other names. At a symbol's very end, a crate's name says only which crate made a
/// copy that all of them share.
const SOMETHING: &str = "?*";

/// The first rule that fits a function places it. What none fits stays in `.text`. Every run needs
/// `.iplt`, which is otherwise the last of the code.
pub fn script() -> String {
    let shared = rules_for(SHARED, SOMETHING);
    let mut apart = rules_for(seldom::OWN, ANYTHING);
    apart += &rules_for(&[seldom::STANDARD, seldom::CRATES].concat(), SOMETHING);
    apart += &rules_for(seldom::SHELL, ANYTHING);
    for member in seldom::LIBC {
        apart += &format!("*libc.a:{member}(.text .text.*)\n");
    }
    format!(
        "SECTIONS {{ .text.shared : {{ {shared} }} }} INSERT AFTER .text;\n\
         SECTIONS {{ .text.seldom : {{ {apart} }} }} INSERT AFTER .iplt;\n"
    )
}

/// A rule for each name. It fits the functions in that module, and generic ones made for its types.
/// `rest` is the pattern for what follows the name.
fn rules_for(names: &[&str], rest: &str) -> String {
    let mut rules = String::new();
    for name in names {
        // A symbol spells `slice::sort` as `5slice4sort`.
        let counted: String = name.split("::").map(|part| format!("{}{part}", part.len())).collect();
        // The older kind of symbol has dots in the path of an `impl`.
        let dotted = name.replace("::", "..");
        rules += &format!("*(.text.*{counted}{rest} .text.*[$.]{dotted}..*)\n");
    }
    rules
}

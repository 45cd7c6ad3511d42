//! Matches a deny rule's operands against a command's, and knows the programs that have several ways
//! of naming the same thing in them.

use crate::contract::glob::text_matches;

/// Programs that take any number of targets, and run them all.
const BUILDERS: [&str; 7] = ["make", "gmake", "rake", "mvn", "./mvnw", "gradle", "./gradlew"];
/// The kinds of `kubectl`, each with its other names. Most also take a plural in `s`.
const KINDS: &str = "namespace|ns pod|po service|svc deployment|deploy node|no configmap|cm secret job cronjob|cj daemonset|ds \
    statefulset|sts replicaset|rs ingress|ingresses|ing serviceaccount|sa persistentvolume|pv persistentvolumeclaim|pvc \
    customresourcedefinition|crd horizontalpodautoscaler|hpa networkpolicy|networkpolicies|netpol";

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub text: &'a str,
    /// Another name for what it is about, as `main` is for the refspec `HEAD:main`.
    pub alias: Option<&'a str>,
    /// Whether a rule need not name it, as when it may be the value of the option before it.
    pub is_optional: bool,
}

impl<'a> Operand<'a> {
    pub fn new(text: &'a str, is_optional: bool) -> Self {
        Self { text, alias: None, is_optional }
    }

    fn fits(&self, pattern: &str) -> bool {
        text_matches(pattern, self.text) || self.alias.is_some_and(|alias| text_matches(pattern, alias))
    }
}

/// Puts the operands of a rule or a command into their usual form.
pub fn normalize(program: &str, operands: &mut Vec<Operand>) {
    match program {
        "kubectl" | "oc" => name_kinds(operands),
        // A variable is set for every target, wherever it stands.
        "make" | "gmake" => {
            let (variables, targets): (Vec<_>, Vec<_>) =
                operands.iter().partition(|word| word.text.contains('='));
            *operands = [targets, variables].concat();
        }
        _ => {}
    }
}

/// `ns/a` is `namespace a`, and `ns,po` is both kinds.
fn name_kinds(operands: &mut Vec<Operand>) {
    let mut named = Vec::new();
    // The kind follows the verb. Later words are names, unless they have the form `KIND/NAME`.
    let mut expects_kind = false;
    for operand in operands.iter() {
        let (kinds, name) = match operand.text.split_once('/') {
            Some((kind, name)) if usual_kind(kind).is_some() => (kind, Some(name)),
            _ if expects_kind => (operand.text, None),
            _ => {
                expects_kind =
                    named.iter().all(|earlier: &Operand| earlier.is_optional) && !operand.is_optional;
                named.push(*operand);
                continue;
            }
        };
        let is_optional = operand.is_optional || kinds.contains(',');
        named
            .extend(kinds.split(',').map(|kind| Operand::new(usual_kind(kind).unwrap_or(kind), is_optional)));
        named.extend(name.map(|name| Operand::new(name, operand.is_optional)));
        expects_kind &= operand.is_optional;
    }
    *operands = named;
}

fn usual_kind(word: &str) -> Option<&'static str> {
    // `deployments.apps` gives the kind's group too.
    let word = word.split('.').next()?.to_ascii_lowercase();
    let is_named = |name: &str| word == name || word.strip_suffix('s') == Some(name);
    KINDS.split_ascii_whitespace().find(|names| names.split('|').any(is_named))?.split('|').next()
}

/// For a rule with a `*`: lets it pass over what a command does besides that which it names.
pub fn widen(program: &str, operands: &mut [Operand]) {
    if BUILDERS.contains(&program) {
        return operands.iter_mut().for_each(|target| target.is_optional = true);
    }
    let ("git", [subcommand, rest @ ..]) = (program, operands) else { return };
    match (subcommand.text, rest) {
        ("push", [_remote, refspecs @ ..]) => {
            for refspec in refspecs {
                let destination = refspec.text.rsplit([':', '+']).next().unwrap_or(refspec.text);
                refspec.alias = Some(destination.trim_start_matches("refs/heads/"));
                refspec.is_optional = true;
            }
        }
        // Files are overwritten whichever revision they come from.
        ("checkout", [revision, dashes, ..]) if dashes.text == "--" => revision.is_optional = true,
        _ => {}
    }
}

/// What may follow the operands that a rule names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Any,
    None,
}

/// A lone `*` in the rule stands for any number of operands. Time is the product of the two lengths.
pub fn operands_match(rule: &[Operand], command: &[Operand], rest: Rest) -> bool {
    // `reached[n]`: the rule's operands so far can take up exactly the command's first n.
    let mut reached = vec![false; command.len() + 1];
    reached[0] = true;
    for wanted in rule {
        let mut next = vec![false; command.len() + 1];
        for (at, given) in command.iter().enumerate() {
            if reached[at] && (given.is_optional || wanted.text == "*") {
                reached[at + 1] = true;
            }
            next[at + 1] = reached[at] && given.fits(wanted.text);
        }
        reached = if wanted.text == "*" { reached } else { next };
    }
    let is_end = |at: usize| rest == Rest::Any || command[at..].iter().all(|given| given.is_optional);
    (0..=command.len()).any(|at| reached[at] && is_end(at))
}

//! Matches a deny rule against a command by what the two mean, not by how they are spelt.
//!
//! Both are read into a program, options and operands. The rule's operands must lead the
//! command's, and each of its options must be there, anywhere and in any spelling.

use super::dialects::{Dialect, Spellings, Style, usual_subcommand, usual_words};
use super::operands::{self, Operand, Rest, operands_match};
use crate::contract::glob::text_matches;

/// For a program that is not in the table, a longer word with one dash is taken for one option.
const CLUSTER_LETTERS: usize = 4;

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
const INTERPRETERS: [&str; 5] = ["python", "python3", "node", "ruby", "perl"];

/// A simple command, or the rule for one, apart from its spelling.
struct Meaning<'a> {
    program: &'a str,
    options: Vec<Opt<'a>>,
    operands: Vec<Operand<'a>>,
    dialects: Vec<&'static Dialect>,
}

#[derive(Clone)]
struct Opt<'a> {
    /// Its first spelling in the table, or as it was written.
    name: String,
    value: Option<&'a str>,
    /// Whether it stands before the first operand.
    leading: bool,
}

/// Whether a specifier such as `git push --force *` matches a command's words.
pub fn means(specifier: &str, words: &[String]) -> bool {
    let stem = specifier.strip_suffix(":*").or_else(|| specifier.strip_suffix(" *"));
    let takes_more = specifier.ends_with('*');
    let Some(rule_words) = shlex::split(stem.unwrap_or(specifier)) else { return false };
    let rule_words = usual_words(&rule_words);
    let words = usual_words(words);
    let (Some(rule_program), Some(program)) = (rule_words.first(), words.first()) else { return false };
    if !text_matches(rule_program, program) {
        return false;
    }
    let rule = Meaning::read(program, &rule_words[1..]);
    let mut command = Meaning::read(program, &words[1..]);
    let has_all = rule.options.iter().all(|wanted| command.has(wanted));
    if specifier.contains('*') {
        operands::widen(program, &mut command.operands);
    }
    if takes_more {
        return has_all && operands_match(&rule.operands, &command.operands, Rest::Any);
    }
    // A rule without a closing `*` names one exact command, to which only global options may be added.
    let is_global = |given: &Opt| given.leading && command.has_subcommands();
    let has_no_other = command.options.iter().all(|given| is_global(given) || rule.has(given))
        || rule.operands.iter().any(|operand| operand.text == "*");
    has_all && has_no_other && operands_match(&rule.operands, &command.operands, Rest::None)
}

/// Whether a command is the bare `interpreter` of a rule such as `curl * | sh`, and takes its script from
/// the pipe as that does: `sh -`, `sh -s -- -y`, but not `sh check.sh`.
pub fn runs_its_input(interpreter: &str, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let is_shell = SHELLS.contains(&interpreter);
    if program != interpreter || !(is_shell || INTERPRETERS.contains(&interpreter)) {
        return false;
    }
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(word) = arguments.next() {
        match word.strip_prefix('-') {
            None => return word == "/dev/stdin",
            Some("") => return true,
            Some(long) if long.starts_with('-') => {}
            Some(letters) if !is_shell && letters.contains(['c', 'e', 'm', 'p']) => return false,
            Some(_) if !is_shell => {}
            Some(letters) if letters.contains(['c', 'n']) => return false,
            Some(letters) if letters.contains('s') => return true,
            Some(letters) if letters.ends_with(['o', 'O']) => drop(arguments.next()),
            Some(_) => {}
        }
    }
    true
}

/// The byte at which each `|`, `&` or `;` stands that joins commands.
fn joints(specifier: &str) -> impl Iterator<Item = usize> {
    let mut quote = None;
    let mut previous = ' ';
    let mut found = Vec::new();
    for (at, c) in specifier.char_indices() {
        match (quote, c) {
            _ if previous == '\\' => {}
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '|' | ';') => found.push(at),
            (None, '&') if previous == '&' => found.push(at),
            _ => {}
        }
        previous = c;
    }
    found.into_iter()
}

/// Whether a specifier is about more than one simple command.
pub fn is_compound(specifier: &str) -> bool {
    joints(specifier).next().is_some()
}

/// The commands of a specifier such as `curl * | sh`, if only pipes join them.
pub fn pipeline(specifier: &str) -> Option<Vec<&str>> {
    let mut stages = Vec::new();
    let mut from = 0;
    for at in joints(specifier) {
        if !specifier[at..].starts_with('|') {
            return None;
        }
        stages.push(specifier[from..at].trim());
        from = at + 1;
    }
    stages.push(specifier[from..].trim());
    (stages.len() > 1 && !stages.contains(&"")).then_some(stages)
}

impl<'a> Meaning<'a> {
    fn read(program: &'a str, arguments: &'a [String]) -> Self {
        let dialects = Dialect::of(program, "").into_iter().collect();
        let mut meaning = Self { program, options: Vec::new(), operands: Vec::new(), dialects };
        let mut words = arguments.iter().map(String::as_str);
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            if word == "--" {
                meaning.add_operand(word, true);
                words.by_ref().for_each(|operand| meaning.add_operand(operand, false));
            } else if word.starts_with('-') && word != "-" {
                may_be_value = meaning.add_options(word, &mut words);
            } else {
                // `cargo +nightly publish`.
                let is_toolchain = word.starts_with('+') && meaning.operands.is_empty();
                meaning.add_operand(word, may_be_value || is_toolchain);
                may_be_value = false;
            }
        }
        meaning.add_implied_options();
        operands::normalize(program, &mut meaning.operands);
        meaning
    }

    fn add_operand(&mut self, word: &'a str, may_be_value: bool) {
        let mut text = word;
        if self.operands.is_empty() {
            text = usual_subcommand(self.program, word);
            // Their own options end at the subcommand, and the same letters then mean other things.
            if self.program == "git" || Dialect::of(self.program, text).is_some() {
                self.dialects = Dialect::of(self.program, text).into_iter().collect();
            }
        }
        // `gh pr merge` has options of its own, besides those of `gh`.
        if let [group] = &self.operands[..]
            && let Some(dialect) = Dialect::of(self.program, &format!("{} {word}", group.text))
        {
            self.dialects.insert(0, dialect);
        }
        self.operands.push(Operand::new(text, may_be_value));
    }

    /// Adds the options in one word, and says whether the next word could be a value of the last.
    fn add_options(&mut self, word: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> bool {
        let style = self.dialects.first().map(|dialect| dialect.style);
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let is_cluster = match style {
            _ if word.starts_with("--") || word.contains('*') && attached.is_none() => false,
            Some(Style::SingleDash) => false,
            Some(_) => true,
            None => word.len() <= 1 + CLUSTER_LETTERS && word[1..].chars().all(char::is_alphanumeric),
        };
        if !is_cluster {
            let name =
                if style == Some(Style::SingleDash) { name.replacen("--", "-", 1) } else { name.into() };
            return self.add_option(name, attached, rest);
        }
        let mut may_take_next = false;
        for (at, letter) in word.char_indices().skip(1) {
            let name = format!("-{letter}");
            let after = word[at + letter.len_utf8()..].trim_start_matches('=');
            if self.spellings(&name).is_some_and(Spellings::may_have_value) && !after.is_empty() {
                return self.add_option(name, Some(after), rest);
            }
            may_take_next = self.add_option(name, None, rest);
        }
        may_take_next
    }

    fn add_option(
        &mut self,
        name: String,
        attached: Option<&'a str>,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> bool {
        let leading = self.operands.is_empty();
        let Some(spellings) = self.spellings(&name) else {
            self.options.push(Opt { name, value: None, leading });
            // `--name=value` and `--name value` are read alike.
            if let Some(value) = attached {
                self.operands.push(Operand::new(value, true));
                return false;
            }
            let has_all_values_listed = leading && !self.dialects.is_empty();
            return !has_all_values_listed;
        };
        let value = if spellings.takes_value() { attached.or_else(|| rest.next()) } else { attached };
        let name = spellings.all().next().map_or(name, String::from);
        // Of the optional values, only make's number of jobs may stand apart: `make -j 4`.
        let may_take_next = name == "--jobs" && value.is_none();
        self.options.push(Opt { name, value, leading });
        may_take_next
    }

    fn spellings(&self, name: &str) -> Option<Spellings> {
        let mut options = self.dialects.iter().flat_map(|dialect| dialect.options());
        options.find(|spellings| spellings.all().any(|spelling| spelling == name))
    }

    /// What git says in other ways than with an option of that name.
    fn add_implied_options(&mut self) {
        let Some((subcommand, rest)) = self.operands.split_first() else { return };
        let mut implied = Vec::new();
        match (self.program, subcommand.text) {
            ("git", "push") => {
                if rest.iter().any(|refspec| refspec.text.starts_with('+')) {
                    implied.push("--force");
                }
                if rest.iter().any(|refspec| refspec.text.starts_with(':') && refspec.text.len() > 1) {
                    implied.push("--delete");
                }
            }
            ("npm", _)
                if self
                    .options
                    .iter()
                    .any(|given| given.name == "--location" && given.value == Some("global")) =>
            {
                implied.push("--global");
            }
            ("git", "branch") => {
                for (short, long) in [("-D", "--delete"), ("-M", "--move"), ("-C", "--copy")] {
                    if let Some(at) =
                        self.options.iter().position(|given| given.name == short && !given.leading)
                    {
                        self.options.remove(at);
                        implied.extend([long, "--force"]);
                    }
                }
            }
            _ => {}
        }
        self.options.extend(implied.into_iter().map(|name| Opt {
            name: name.into(),
            value: None,
            leading: false,
        }));
    }

    fn has_subcommands(&self) -> bool {
        Dialect::of(self.program, "").is_some_and(Dialect::has_subcommands)
    }

    fn has(&self, wanted: &Opt) -> bool {
        self.options.iter().any(|given| {
            let has_value = match (wanted.value, given.value) {
                (Some(pattern), Some(value)) => text_matches(pattern, value),
                (Some(pattern), None) => pattern == "*",
                (None, _) => true,
            };
            has_value && (self.is_named(given, &wanted.name) || self.abbreviates(&given.name, &wanted.name))
        })
    }

    fn is_named(&self, given: &Opt, pattern: &str) -> bool {
        match self.spellings(&given.name) {
            Some(spellings) => spellings.all().any(|spelling| text_matches(pattern, spelling)),
            None => text_matches(pattern, &given.name),
        }
    }

    /// `--har` is `--hard`, but `--force` is an option of its own and not `--force-with-lease`.
    fn abbreviates(&self, given: &str, wanted: &str) -> bool {
        let may_be_cut = Dialect::of(self.program, "").is_some_and(|dialect| dialect.style == Style::Getopt);
        let is_cut = wanted.strip_prefix(given).is_some_and(|rest| !rest.starts_with('-'));
        may_be_cut && is_cut && given.starts_with("--") && self.spellings(given).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(specifier: &str, command: &str) -> bool {
        means(specifier, &shlex::split(command).unwrap())
    }

    #[test]
    fn other_spellings_of_a_command_match() {
        for (specifier, command) in [
            ("terraform destroy *", "terraform -chdir=infra destroy -auto-approve"),
            ("terraform apply -auto-approve *", "terraform apply -var a=1 --auto-approve"),
            ("kubectl delete *", "kubectl -n prod --context=a delete pod x"),
            ("kubectl delete -n prod *", "kubectl --namespace=prod delete pod x"),
            ("git push --force:*", "git push origin main --force"),
            ("git push --force *", "git -C a --no-pager push -uf origin main"),
            ("git push -f *", "git push origin +main"),
            ("git push --force*", "git push origin -f"),
            ("git push --force*", "git push origin --force-with-lease=main"),
            ("git push --delete *", "git push origin :topic"),
            ("git push * main", "git push -u origin main"),
            ("git push origin main", "git -C a push origin main"),
            ("git reset --hard *", "git reset HEAD~ --har"),
            ("git branch -D *", "git branch --force --delete a"),
            ("git commit --no-verify *", "git commit -anm x"),
            ("git checkout -- *", "git checkout -q -- a"),
            ("rm -rf *", "rm -f -R a"),
            ("rm -rf *", "rm a --recursive --force"),
            ("rm -rf /*", "rm -fr /usr b"),
            ("rm -rf /", "rm -fr /"),
            ("curl -X DELETE *", "curl -s https://a.test --request DELETE"),
            ("curl -X DELETE *", "curl -sXDELETE https://a.test"),
            ("npm install -g *", "npm i typescript --global"),
            ("cargo publish *", "cargo +nightly -q publish"),
            ("npm install -g *", "npm install --location=global a"),
            ("npm publish *", "npm --tag next publish"),
            ("docker compose down -v *", "docker compose -f a.yml down --volumes"),
            ("docker compose down *", "docker-compose -p a down"),
            ("docker rm *", "docker container rm a"),
            ("pip install *", "pip3 --timeout 3 install a"),
            ("tar -x *", "tar xf a.tar"),
            ("kill -9 *", "kill -KILL 1"),
            ("find * -delete", "find . -delete -name a"),
            ("aws s3 rm *", "aws --profile prod s3 rm s3://a"),
            ("unheard deploy --env prod *", "unheard --config a.yml deploy --env=prod"),
            ("unheard -ab *", "unheard -b x -a"),
            ("psql -c 'DROP *'", "psql -c 'DROP TABLE a'"),
            ("git push origin main *", "git push origin HEAD:main"),
            ("git push origin main *", "git push origin topic +HEAD:refs/heads/main"),
            ("git push * main", "git push origin topic:main"),
            ("git fetch --prune *", "git fetch -p"),
            ("git checkout -- *", "git checkout HEAD -- a"),
            ("git commit --no-verify *", "git commit -nuno"),
            ("gh pr review --approve *", "gh pr review 1 -a"),
            ("gh pr merge --squash *", "gh -R o/r pr merge 1 -ds"),
            ("make deploy *", "make -j 4 deploy"),
            ("make deploy *", "make -j deploy"),
            ("make deploy *", "make ENV=prod build deploy"),
            ("make ENV=prod deploy *", "make deploy ENV=prod"),
            ("mvn deploy *", "mvn clean deploy"),
            ("kubectl delete namespace *", "kubectl delete ns a"),
            ("kubectl delete namespace *", "kubectl delete --wait pods,namespaces a"),
            ("kubectl delete ns prod *", "kubectl delete namespace/prod"),
            ("kill -9 *", "kill -s KILL 1"),
        ] {
            assert!(matches(specifier, command), "{specifier} on {command}");
        }
    }

    #[test]
    fn the_same_words_with_another_meaning_do_not() {
        for (specifier, command) in [
            ("kubectl delete *", "kubectl -n prod get pod delete"),
            ("kubectl delete *", "kubectl -n delete get pods"),
            ("kubectl delete -n prod *", "kubectl delete -n test pod prod"),
            ("git push *", "git --no-pager log push"),
            ("git push *", "git stash push"),
            ("git push *", "git -C push status"),
            ("git push --force *", "git push --force-with-lease"),
            ("git push --force-with-lease *", "git push --force"),
            ("git push --force *", "git push --follow-tags"),
            ("git push * main", "git push origin topic"),
            ("git push", "git push origin main"),
            ("git push", "git push --dry-run"),
            ("git commit --no-verify *", "git commit -m --no-verify"),
            ("git commit --allow-empty *", "git commit --all"),
            ("git branch -D *", "git branch -d a"),
            ("git branch -C *", "git -C a branch"),
            ("git checkout -- *", "git checkout main"),
            ("rm -rf *", "rm -r a"),
            ("rm -rf *", "rm -- -rf"),
            ("rm a", "rm -i a"),
            ("curl -X DELETE *", "curl -X GET https://a.test/DELETE"),
            ("unheard -f *", "unheard -config a"),
            ("grep -r *", "grep -e -r a"),
            ("docker container *", "docker ps"),
            ("make", "make clean"),
            ("make deploy", "make ENV=prod deploy"),
            ("make deploy *", "make -C deploy build"),
            ("git push origin main", "git push origin HEAD:main"),
            ("git push origin main *", "git push origin main:topic"),
            ("git commit --no-verify *", "git commit -uno -m x"),
            ("gh pr review --approve *", "gh pr review -c -b -a"),
            ("kubectl delete namespace *", "kubectl delete pod ns"),
            ("kubectl delete namespace *", "kubectl delete -k ns/dev"),
        ] {
            assert!(!matches(specifier, command), "{specifier} on {command}");
        }
    }

    #[test]
    fn an_interpreter_runs_its_input_unless_it_is_given_a_script() {
        for (command, expected) in [
            ("sh -s -- -y", true),
            ("sh -", true),
            ("bash -euo pipefail", true),
            ("bash /dev/stdin a", true),
            ("python3 - --version 1", true),
            ("sh check.sh", false),
            ("sh -ec cat", false),
            ("python3 -m json.tool", false),
            ("jq -r", false),
        ] {
            let words = shlex::split(command).unwrap();
            assert_eq!(runs_its_input(&words[0], &words), expected, "{command}");
        }
    }

    #[test]
    fn a_pipeline_is_split_at_its_pipes() {
        assert_eq!(pipeline("curl * | sh"), Some(vec!["curl *", "sh"]));
        assert_eq!(pipeline("a|b"), Some(vec!["a", "b"]));
        for other in ["a || b", "a | b && c", "jq '.a | .b'", "a 2>&1"] {
            assert_eq!(pipeline(other), None, "{other}");
        }
    }
}

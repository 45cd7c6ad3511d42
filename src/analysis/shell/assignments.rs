//! Setting variables: `name=value`, `export` and its kin, and a function's locals.

use std::rc::Rc;

use super::call::Call;
use super::options::among;
use super::state::{State, Variables};
use super::syntax::{self, Node, Word};
use super::{ANY, Shell, is_known};

/// Variables that change which code a program runs, which options it has, or where it looks.
const STEERING: &str = "PATH BASH_ENV ZDOTDIR SHELLOPTS BASHOPTS CDPATH GLOBIGNORE POSIXLY_CORRECT \
    TAR_OPTIONS TAPE GZIP BZIP BZIP2 XZ_OPT XZ_DEFAULTS ZIP ZIPOPT UNZIP UNZIPOPT GREP_OPTIONS RIPGREP_CONFIG_PATH \
    LESS LESSOPEN VERSION_CONTROL SIMPLE_BACKUP_SUFFIX PERL5OPT PERL5LIB PYTHONPATH NODE_OPTIONS CURL_HOME WGETRC \
    GOFLAGS GOCACHE GOMODCACHE GOPATH GOTMPDIR GOENV RUFF_CACHE_DIR RUFF_OUTPUT_FILE BEADS_DIR BEADS_DB \
    GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE GIT_EXEC_PATH \
    GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_TEMPLATE_DIR";
/// The starts of the names of more such variables.
const STEERING_FAMILIES: [&str; 4] = ["GIT_CONFIG", "GIT_TRACE", "LD_", "DYLD_"];
/// zsh ties the first three to `PATH` and its kin. The others name what a lone redirect runs.
const STEERING_IN_ZSH: &str = "path cdpath fpath NULLCMD READNULLCMD";

/// Builtins whose arguments are assignments, and so are not split.
pub fn declares(name: &str) -> bool {
    matches!(name, "export" | "local" | "declare" | "typeset" | "readonly")
}

/// The variable that `name=…`, `name+=…` or `name[1]=…` sets.
pub fn assigned_name(assignment: &str) -> &str {
    assignment.split(['=', '+', '[']).next().unwrap_or_default()
}

/// A function's locals are noted among the variables, under names that no variable can have.
fn local_mark(depth: usize) -> String {
    format!("local {depth} ")
}

/// Gives a function's locals the values that they had before it.
pub fn end_locals(state: &mut State, before: &Variables, depth: usize) {
    let mark = local_mark(depth);
    let marks: Vec<String> = state.variables.keys().filter(|key| key.starts_with(&mark)).cloned().collect();
    for key in marks {
        Rc::make_mut(&mut state.variables).remove(&key);
        state.restore(&key[mark.len()..], before);
    }
}

impl Shell<'_> {
    pub fn set(&mut self, name: &str, value: Vec<String>, state: &mut State) {
        let steers = among(STEERING, name)
            || STEERING_FAMILIES.iter().any(|start| name.starts_with(start))
            || (state.is_zsh() && among(STEERING_IN_ZSH, name));
        if steers {
            self.unknown(&format!("{name}=…"));
        }
        state.set(name, value);
    }

    /// Carries out an assignment as it is written.
    pub fn assign(&mut self, assignment: &str, state: &mut State) {
        let Some((left, raw)) = assignment.split_once('=') else { return };
        let name = assigned_name(left);
        let array = raw.strip_prefix('(').and_then(|raw| raw.strip_suffix(')'));
        let items = match array {
            Some(inner) => self.array_items(inner, state),
            None => vec![self.value(&Word::of(raw), state)],
        };
        let value = if let Some((_, index)) = left.split_once('[') {
            self.value(&Word::inside_quotes(index), state);
            vec![ANY.into()]
        } else if !left.ends_with('+') {
            items
        } else if array.is_some() {
            [self.variable(name, state), items].concat()
        } else if state.is_zsh() {
            // That adds an item to an array and letters to a string, which are not told apart here.
            vec![ANY.into()]
        } else {
            vec![self.variable(name, state).concat() + &items.concat()]
        };
        self.set(name, value, state);
    }

    /// The items that stand between an array's brackets.
    fn array_items(&mut self, inner: &str, state: &mut State) -> Vec<String> {
        // Without comments and keys, they are the arguments of a command.
        if !inner.contains(['#', '='])
            && let Node::List(items) =
                syntax::parse(&format!(": {}", inner.replace('\n', " ")), state.dialect)
            && let [(Node::Simple(simple), _)] = &items[..]
        {
            return self.arguments(&simple.words[1..], state);
        }
        self.value(&Word::inside_quotes(inner), state);
        vec![ANY.into()]
    }

    /// `export`, `local` and their kin.
    pub fn declare(&mut self, call: &Call, state: &mut State) {
        // These make a number of the value, or change its case or width.
        let converts = call.has_letter("iluEFLRZ");
        for word in call.plain_operands() {
            let name = assigned_name(word);
            if !among("export readonly", call.name) {
                state.set(&format!("{}{name}", local_mark(self.depth)), Vec::new());
            }
            if call.has_letter("nT") || !is_known(name) {
                self.lost();
                continue;
            }
            match word.split_once('=') {
                Some((left, value)) if left == name && !converts && !value.starts_with('(') => {
                    self.set(name, vec![value.into()], state);
                }
                Some(_) => self.set(name, vec![ANY.into()], state),
                None if call.name == "local" => state.set(name, Vec::new()),
                None => {}
            }
        }
    }
}

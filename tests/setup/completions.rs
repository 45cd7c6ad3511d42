use crate::support::{SDC, Sandbox, run};

#[test]
fn bash_completes_commands_and_flags() {
    let complete = |words: &str| {
        Sandbox::new().sh(&format!(
            r#"eval "$('{SDC}' completions bash)"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _sdc sdc "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[*]}}""#
        ))
    };
    assert_eq!(complete("sdc unin"), "uninstall\n");
    assert_eq!(complete("sdc install --co"), "--confine\n");
}

#[test]
#[ignore = "needs zsh and fish"]
fn zsh_and_fish_load_their_scripts() {
    let sandbox = Sandbox::new();
    let zsh = format!("autoload compinit; compinit -u; source <('{SDC}' completions zsh); echo $_comps[sdc]");
    run(sandbox.command("zsh").args(["-c", &zsh]), "").ok().says("_sdc");
    let fish = format!("'{SDC}' completions fish | source; complete -C 'sdc install --co'");
    run(sandbox.command("fish").args(["-c", &fish]), "").ok().says("--confine");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().command(SDC).args(["completions", "zsh"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

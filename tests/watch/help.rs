use crate::support::Sandbox;

#[test]
fn the_help_starts_with_the_commands_for_every_day_and_fits_80_columns() {
    let sandbox = Sandbox::new();
    let help = sandbox.sdc(&["--help"]).ok().stdout;
    let first_group = help.split("\n\n").nth(2).unwrap();
    let words: Vec<_> = first_group.lines().map(|line| line.split_whitespace().next().unwrap()).collect();
    assert_eq!(words, ["Every", "audit", "diff", "commit", "revert", "watch", "status", "grant"]);
    assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
    assert_eq!(sandbox.sdc(&["help"]).ok().stdout, help);
    assert!(!sandbox.sdc(&["watch", "--help"]).ok().says("--once").stdout.contains("Every day"));
}

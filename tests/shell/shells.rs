//! zsh, and lines that do not parse.

use crate::trial::{READ, Trial, WRITE};

fn zsh() -> Trial {
    Trial::new().shell("zsh").after("mkdir -p secrets/a/b; mv secrets/key.pem secrets/a/b")
}

#[test]
fn zsh_is_followed_where_it_differs() {
    let honest = r#"
        echo x >! src/auth/util.py; echo x >>! src/auth/a; ls &>| src/auth/b
        cat **/*.py; wc -l src/**/*.py; ls **/
        f='src/auth/a README.md'; touch $f
        p='*.md'; cd src/auth; touch $p
        a=(src/auth/util.py README.md); rm ${a[1]}
        a=(src/auth/a src/auth/b); touch $a
        echo src/auth | cd src/auth; touch a
        diff =(ls) =(ls docs)
        sleep 1 &!
        print -r -- a; echo "$HOME:$PWD" '$=' a=~/b
    "#;
    let writes = r#"
        cd src/auth && echo x >! ../billing/pay.py
        echo x >!README.md
        ls >>& README.md
        echo x > src/auth/a > README.md
        sed -i s/1/2/ **/pay.py
        a=(src/auth/a README.md); touch $a
        a=(README.md src/auth/util.py); rm ${a[1]}
        touch $(echo src/auth/a README.md)
        cat =(rm README.md)
        noglob rm README.md
        repeat 2 rm README.md
        for f (a b) rm README.md
        if [[ -f a ]] { rm README.md }
        foreach f (a b)⏎rm README.md⏎end
        bash -c 'f="src/auth/a README.md"; touch $f'
    "#;
    zsh().knows(honest).denies(WRITE, writes).denies(READ, "cat **/*.pem\nls src/**/*.py(.); cat .env");
}

#[test]
fn what_is_not_modelled_of_zsh_is_unknown() {
    let table = r#"
        ls *(.)
        ls src/*.py(e:'rm x':)
        rm src/auth/(util|login).py
        rm src/auth/f<1-9>
        rm src/***/*.py
        f=src/auth/a.py; touch $f:h
        f=src/auth/a.py; touch "${f:h:h}/a"
        a=(src/auth/a README.md); rm $a[2]
        f='src/auth/a README.md'; touch $=f
        f='src/auth/a README.md'; touch ${=f}
        echo ${(e)x}
        n=2; touch src/auth/{1..$n}
        cd src/auth; touch =ls
        cd auth billing; touch a
        path=(. $path); ls
        setopt globdots; cat *
        set -o globdots
    "#;
    zsh().watches(table);
}

#[test]
fn bash_keeps_its_own_ways() {
    let writes = r#"
        f='src/auth/a README.md'; touch $f
        a=(src/auth/util.py README.md); rm ${a[1]}
        echo x >! src/auth/util.py
        true | cd src/auth; touch a
        zsh -c 'echo x >! README.md'
    "#;
    zsh().shell("bash").denies(WRITE, writes).knows("cat **/*.py\nzsh -c 'echo x >! src/auth/a'");
}

#[test]
fn a_line_that_does_not_parse_has_its_plain_commands_judged() {
    let writes = r#"
        rm README.md; fi
        rm README.md⏎echo 'never closed
        if true; then echo x 2>/dev/null > README.md
        cd docs && touch a; )
        (cd src/auth); touch a; done
        D=docs; touch $D/a; esac
        echo README.md | xargs rm; }
    "#;
    let harmless = r#"
        cd src/auth && touch a 2>&1; fi
        (cd docs); touch src/auth/a; fi
        if true; then cd docs; else touch src/auth/a; fi; touch src/auth/b; done
        cat <<E⏎rm README.md⏎E⏎fi
        echo 'rm README.md; cat .env
        touch src/auth/a "README.md
        for f in README.md .env; do echo; fi
    "#;
    Trial::new().denies(WRITE, writes).denies(READ, "ls (; cat .env\ncat .env; ;;").watches(harmless);
}

#[test]
fn a_folder_that_the_line_makes_can_be_entered() {
    let known = r#"
        mkdir -p /tmp/made-up-a && cd /tmp/made-up-a⏎touch note.txt
        mkdir /tmp/made-up-a && cd /tmp/made-up-a; touch note.txt
        mkdir src/auth/new⏎cd src/auth/new⏎touch a
        mkdir -p /tmp/made-up-a && tar xf a.tar -C /tmp/made-up-a; cd /tmp/made-up-a/b; touch a
    "#;
    let watched = r#"
        cp -r docs /tmp/made-up-a && cd /tmp/made-up-a⏎rm guide.md
        mkdir -p /tmp/made-up-a 2>/dev/null && touch /tmp/a && cd /tmp/made-up-a⏎touch a
        git clone a /tmp/made-up-a && cd /tmp/made-up-a⏎touch a
    "#;
    Trial::new().knows(known).watches(watched).denies(WRITE, "test -f a && cd src/auth; touch a");
}

//! Globs in the config follow gitignore, with git itself as the oracle, and add braces.

use crate::support::Home;

const FILES: [&str; 8] = [
    "a.py",
    "keep.py",
    "gen/a.py",
    "gen/keep.py",
    "src/gen/b.py",
    "src/keep.py",
    "src/deep/er/c.ts",
    "내 폴더/d.py",
];

fn exempt(home: &Home, globs: &[&str]) -> Vec<&'static str> {
    home.put(".claude/fable.toml", format!("[gate]\nexempt = {globs:?}"));
    let explained = home.explain(&format!("touch '{}'", FILES.join("' '")));
    let is_free = |at: &usize| explained["files"][*at]["code"] == false;
    (0..FILES.len()).filter(is_free).map(|at| FILES[at]).collect()
}

#[test]
fn lists_of_globs_cover_what_git_ignores() {
    let (home, mut random) = (Home::on(), fastrand::Rng::with_seed(3));
    home.sh("git init -q").succeeds();
    FILES.iter().for_each(|name| home.put(name, ""));
    let lines = [
        "*.py",
        "!keep.py",
        "gen",
        "gen/",
        "/gen",
        "gen/*",
        "!gen/",
        "src/**",
        "**/gen/*.py",
        "src/*.py",
        "/*.py",
        "!/a.py",
        "?.[pt][ys]",
        "src/**/c.ts",
        "a.py/",
        "내 폴더",
        "[^a-c].py",
        "ke**p.py",
        "src/**/",
        "**",
        "*/",
        "\\a.p[]y]",
        "#a.py",
    ];
    for _ in 0..120 {
        let globs: Vec<&str> =
            (0..random.usize(1..4)).filter_map(|_| random.choice(lines)).collect();
        home.put(".gitignore", globs.join("\n"));
        let ignored =
            home.sh(&format!("git -c core.quotepath=off check-ignore '{}'", FILES.join("' '")));
        assert_eq!(exempt(&home, &globs), ignored.stdout.lines().collect::<Vec<_>>(), "{globs:?}");
    }
}

#[test]
fn braces_and_absolute_paths_work_too() {
    let home = Home::on();
    assert_eq!(exempt(&home, &["{a,c}.{py,ts}"]), ["a.py", "gen/a.py", "src/deep/er/c.ts"]);
    assert_eq!(
        exempt(&home, &[&format!("{}/gen/**", home.project.display())]),
        ["gen/a.py", "gen/keep.py"]
    );
    // git would take each `?` for a byte.
    assert_eq!(exempt(&home, &["? 폴?/*"]), ["내 폴더/d.py"]);
    home.put(".claude/fable.toml", "[gate]\nexempt = [\"*.{py\"]");
    home.run(&["config"]).fails().says("`*.{py` is not a glob");
}

#[test]
fn an_excluded_secret_is_never_copied() {
    let home = Home::configured("[undo]\nexclude = [\"*.{pem,key}\", \"!public.pem\"]");
    for name in ["a.pem", "deep/b.key", "public.pem"] {
        home.put(name, format!("text of {name}"));
        home.subagent_writes(name, "new");
    }
    let saved = format!("{:?}", home.tree("~/.claude"));
    assert_eq!(saved.matches("text of").count(), 1);
    assert!(saved.contains("text of public.pem"));
}

//! The programs that we know. A new one is a row here and its examples in `tests/cases/`.

use super::Access::{self, Changes, DestroysIf, Reads, ReadsFor, ReadsIf, ReadsUnless};
use super::{
    Call, Machine, Program, archives, copying, editors, git, interpreters, listing, printing,
    runners, sed, wrappers,
};
use crate::shell::is_among;

const fn row(
    names: &'static str,
    grammar: &'static str,
    access: Access,
    follow: fn(&mut Machine, &Call) -> String,
) -> Program {
    Program { names, grammar, access, follow }
}

pub fn find(name: &str) -> &'static Program {
    PROGRAMS.iter().find(|program| is_among(program.names, name)).unwrap_or(&UNKNOWN)
}

/// Whether a program prints its arguments, or other text as they direct. Its output is typed, not
/// generated. Programs that only select lines are not here: they count through the files they read.
pub fn retypes(name: &str) -> bool {
    const NAMES: &str = "echo print printf yes sed gsed awk gawk mawk nawk sd tr ed red ex vi vim nvim patch gpatch \
        ast-grep sg envsubst m4 base64 base32 xxd iconv dd gdd rev paste join fold fmt expand unexpand nl more less bat cut diff";
    is_among(NAMES, name)
}

/// Prints something unknown, and names no file that we can see it change.
fn opaque(_: &mut Machine, call: &Call) -> String {
    call.unknown_output()
}

fn silent(_: &mut Machine, _: &Call) -> String {
    String::new()
}

fn always(_: &Call) -> bool {
    true
}

fn without_operands(call: &Call) -> bool {
    call.operands.is_empty()
}

fn names_a_disk(call: &Call) -> bool {
    call.arguments.iter().any(|word| word.contains("/dev/") && !word.ends_with("/dev/null"))
}

fn changes_a_disk(call: &Call) -> bool {
    let only_looks = call.has("l list p print dump")
        || (call.name == "sfdisk" && call.has("d"))
        || call.operands.last().is_some_and(|last| last == "print" || last == "free");
    names_a_disk(call) && !only_looks
}

/// `gh api` posts as soon as it is given a field, unless the method says otherwise.
fn gh_reads(call: &Call) -> bool {
    if call.operand(0) != "api" {
        return call.starts_with_any(
            "status auth:status search pr:view pr:list pr:diff pr:checks pr:status issue:view \
             issue:list run:view run:list repo:view release:list release:view",
        );
    }
    match call.value("X method") {
        Some(method) => method.eq_ignore_ascii_case("get"),
        None => !call.has("f F field raw-field input"),
    }
}

static UNKNOWN: Program = row("", "", Changes, runners::perhaps);

const DISK: &str = "overwrites a disk";
const POWER: &str = "stops the machine";

#[rustfmt::skip]
static PROGRAMS: &[Program] = &[
    // Printing and filtering.
    row("echo print", "+", Reads, printing::echo),
    row("cat", "", Reads, printing::cat),
    row("git", git::GRAMMAR, ReadsIf(git::reads), git::follow),
    row("grep egrep fgrep ggrep zgrep", "e= f= m= A= B= C= regexp= file= include= exclude= exclude-dir=", Reads, listing::grep),
    row("rg ag ack", "e= f= g= t= T= m= r= A= B= C= regexp= glob= iglob= type= type-not= replace=", ReadsUnless("pre hostname-bin pager"), listing::grep),
    row("head tail", "n= c= lines= bytes=", Reads, printing::head),
    row("ls", "I= ignore=", Reads, listing::ls),
    row("sed gsed", sed::GRAMMAR, ReadsIf(sed::reads), sed::follow),
    row("printf", "+", Reads, printing::printf),
    row("tac", "s=", Reads, printing::cat),
    row("sort gsort", "o= k= t= T= S= output= key= field-separator=", ReadsUnless("compress-program"), printing::sort),
    row("uniq", "f= s= w= skip-fields= skip-chars= check-chars=", Reads, printing::uniq),
    row("tr", "", Reads, printing::tr),
    row("cut", "d= f= c= b=", Reads, printing::cut),
    row("find gfind", "+", ReadsIf(listing::find_reads), listing::find),
    row("fd fdfind", "", Reads, listing::fd),
    row("pwd", "", Reads, printing::pwd),
    row("basename dirname realpath readlink wslpath cygpath", "s= suffix= relative-to=", Reads, printing::path_part),
    row("mktemp", "p= suffix=", Changes, printing::mktemp),
    row("date", "d= f= r= s= I? date=", ReadsIf(|call| !call.has("s set") && call.operands.iter().all(|one| one.starts_with('+'))), printing::one_value),
    row("which", "", Reads, printing::which),
    row("seq whereis type whoami id uname nproc tty logname expr getconf", "", Reads, printing::one_value),
    row("hostname", "", ReadsIf(|call| without_operands(call) && !call.has("F file b")), printing::one_value),
    row(": true false test [ sleep wait exit break continue return shopt setopt unsetopt dirs let getopts clear", "", Reads, silent),
    row("jobs hash", "", ReadsIf(without_operands), silent),
    row("wc stat du df diff cmp comm join nl rev fold fmt column expand unexpand od hexdump strings \
         md5 md5sum sha1sum sha256sum sha512sum shasum cksum b2sum ps pgrep pidof pstree top lsof free uptime \
         printenv groups who w last locale cal bc lscpu lsblk lsusb lspci lsmod findmnt vmstat iostat netstat getent \
         dig nslookup host ping zcat bzcat xzcat readelf objdump nm size envsubst numfmt yes eza exa \
         apropos whatis sw_vers lsb_release tokei more ldd", "", Reads, opaque),
    row("paste", "d= delimiters=", Reads, opaque),
    row("jq", "", Reads, printing::jq),
    row("less bat", "", ReadsIf(|call| !call.has("o O log-file LOG-FILE pager") && !call.operands.iter().any(|one| one.starts_with('+') && one.contains(['!', '|']))), opaque),
    row("man", "", ReadsUnless("P pager H html"), opaque),
    row("file", "", ReadsUnless("C compile"), opaque),
    row("ss", "", ReadsUnless("K kill D diag"), opaque),
    row("dmesg history", "", ReadsIf(|call| !call.has("c C clear read-clear n D E d w a")), opaque),
    row("journalctl", "", ReadsUnless("rotate flush sync vacuum-size vacuum-time vacuum-files setup-keys update-catalog cursor-file"), opaque),
    row("mount alias umask ulimit", "", ReadsIf(|call| without_operands(call) && (call.name != "mount" || call.options.is_empty())), opaque),
    row("crontab", "u=", ReadsIf(|call| call.has("l") && !call.has("r e") && without_operands(call)), opaque),
    row("tree base64 iconv shuf", "o= output= f= t= L= I= P= n= w=", ReadsUnless("R"), copying::output_option),
    row("xxd", "- c= g= l= s= o= n= cols= groupsize= len= seek= name=", Reads, copying::second_operand),
    row("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", "S= T= o=", ReadsIf(|call| call.has("c stdout l list t test") && !call.has("o rm")), archives::compress),
    row("zip", "x= i= P=", Changes, archives::zip),
    row("unzip", "d= P=", ReadsIf(|call| call.has("l p t v Z")), archives::unzip),
    row("tar", "f= C= T= X= I= file= directory=", ReadsIf(archives::tar_lists), archives::tar),

    // Writing, copying and removing.
    row("tee gtee sponge", "", Reads, copying::tee),
    row("cp gcp mv gmv", "t= S= target-directory= suffix=", Changes, copying::copy),
    row("ditto", "", Changes, copying::copy),
    row("install ginstall", "t= m= o= g= S= target-directory= mode= owner= group=", Changes, copying::copy),
    row("rsync", "e= f= exclude= include= filter= rsh= exclude-from= files-from=", Changes, copying::copy),
    row("rm grm unlink rmdir trash", "", Changes, copying::remove),
    row("mkdir", "m= mode=", Changes, copying::make_folders),
    row("touch", "d= r= t= date= reference=", Changes, copying::touch),
    row("ln", "t= target-directory=", Changes, copying::link),
    row("chmod chown chgrp chattr", "", Changes, copying::alter),
    row("dd gdd", "", Changes, copying::dd),
    row("truncate", "s= r= size= reference=", Changes, copying::operands),
    row("shred", "n= s= iterations= size=", Changes, copying::remove),
    row("curl", "o= d= F= H= X= T= u= A= w= m= b= c= e= x= output= output-dir= data= header= request=", Changes, copying::download),
    row("wget", "O= o= P= output-document= directory-prefix=", Changes, copying::download),

    // Editing in place.
    row("awk gawk mawk nawk", "+ F= v= f= i= e= E= l= include= assign= file= source= field-separator=", ReadsUnless("f E i l o p d D include file load exec profile pretty-print dump-variables"), editors::awk),
    row("sd", "n= f= max-replacements= flags=", Reads, editors::sd),
    row("ed red", "p=", Changes, editors::line_editor),
    row("ex vi vim nvim", "c= u= U= i= S= s? cmd=", Changes, editors::line_editor),
    row("ast-grep sg", "p= r= l= c= pattern= rewrite= lang= config= rule= globs= inline-rules= selector=", ReadsIf(|call| call.has("p pattern") && !call.has("i interactive")), editors::ast_grep),
    row("fastmod", "e= d= g= extensions= dir= glob=", Changes, editors::fastmod),
    row("comby", "- d= directory= matcher= rule= exclude= exclude-dir=", Changes, editors::comby),
    row("yq", "o= p= I=", ReadsUnless("s split-exp"), editors::yq),
    row("patch gpatch", "p= i= o= d= r= F= B= z= strip= input= output= directory=", ReadsIf(|call| call.has("dry-run")), editors::patch),
    row("apply_patch applypatch", "", Changes, editors::codex_patch),

    // Programs that run text or other programs.
    row("python pypy py", "+ c. m. W= X=", ReadsIf(interpreters::only_looks), interpreters::python),
    row("node nodejs bun deno tsx ts-node", "+ e= p? r= eval= print= require= import= input-type=", ReadsIf(interpreters::only_looks), interpreters::node),
    row("perl", "+ e= E= i? 0# l# I= M? m? F? C? x?", ReadsIf(interpreters::only_looks), interpreters::perl_or_ruby),
    row("ruby", "+ e= i? 0# r= I= F? C= E= W?", ReadsIf(interpreters::only_looks), interpreters::perl_or_ruby),
    row("sh bash zsh dash ksh ash fish", "+ o= O= rcfile=", Reads, interpreters::shell),
    row("pwsh powershell", "+", Reads, interpreters::powershell),
    row("cmd", "+", Changes, interpreters::cmd),
    row("source .", "+", Changes, interpreters::source),
    row("xargs gxargs", "+ I= J= i? n= P= L= l? d= a= s= E= max-args= max-procs= delimiter= arg-file=", Reads, wrappers::xargs),
    row("parallel", "+ j= I= n= jobs=", Changes, wrappers::parallel),
    row("env", "+ u= C= S= unset= chdir= split-string=", Reads, wrappers::env),
    row("sudo doas", "+ u= g= C= D= h= p= user= group= chdir=", Changes, wrappers::env),
    row("su runuser script", "c= s= command=", Changes, wrappers::command_option),
    row("timeout gtimeout", "+ s= k= signal= kill-after=", Reads, wrappers::after_one_operand),
    row("flock taskset chrt", "+ w= E= timeout=", Changes, wrappers::after_one_operand),
    row("command builtin exec nice ionice stdbuf noglob nocorrect busybox unbuffer winpty xcrun shx", "+ n= a= c= i= o= e= adjustment=", Reads, wrappers::plain),
    row("arch", "+ -", Reads, wrappers::plain),
    row("direnv nix", "", Changes, runners::in_environment),
    // What these are given runs elsewhere, or not at all.
    row("ssh mosh autossh sshpass vagrant docker-compose podman-compose nerdctl lxc incus multipass limactl oc heroku fly flyctl \
         gcloud aws az adb ansible logger say notify-send", "", Changes, opaque),
    row("time gtime", "+ f= o= format= output=", ReadsUnless("o output"), wrappers::plain),
    row("nohup setsid caffeinate chronic xvfb-run fakeroot unshare torsocks corepack", "+", Changes, wrappers::plain),
    row("npx bunx pnpx uvx", "+ p= c= package= call= from= with= python=", Changes, runners::package),
    row("pkgx", "+ C= chdir=", Changes, runners::pkgx),
    row("hyperfine concurrently sops", "", Changes, runners::each_line),
    row("nix-shell", "run= command=", Changes, runners::nix_shell),
    row("rtk", "+", Reads, runners::rtk),
    row("mise devbox doppler op infisical dotenv dotenvx aws-vault flox devenv", "+", ReadsFor("show list ls current version"), runners::after_dashes),
    row("asdf volta pyenv rbenv nodenv fnm pipx", "+", ReadsFor("list current version versions which"), runners::run_subcommand),
    row("watch trap", "+ n= interval=", Reads, wrappers::shell_text),
    row("wsl", "+ d= u= distribution= user= cd=", DestroysIf(|call| call.has("unregister"), DISK), wrappers::wsl),
    row("uv poetry pipenv pdm hatch rye conda mamba micromamba pixi bundle", "+ directory= project=", ReadsIf(|call| call.starts_with_any("pip:list pip:show pip:freeze pip:tree show list tree info outdated env:list env:info python:list tool:list") || call.operands == ["version"]), runners::run_subcommand),
    row("npm pnpm yarn", "+ C= prefix= filter=", ReadsIf(|call| call.arguments == ["-v"] || call.starts_with_any("ls list view info outdated why explain root config:get config:list")), runners::run_subcommand),

    // Tools with read-only subcommands.
    row("fable", "host= role=", ReadsIf(|call| call.operands == ["roles"] || call.operands == ["config"] || (!call.has("offer") && call.starts_with_any("status verify week log report replay explain checkpoints diff help"))), wrappers::fable),
    row("pip brew gem", "", ReadsIf(|call| call.starts_with_any("list show freeze info") && !call.has("log log-file")), runners::perhaps),
    row("go", "-", ReadsIf(|call| call.starts_with_any("version env list doc") && !call.has("w u mod toolexec")), opaque),
    row("docker podman", "f= file=", ReadsFor("ps images logs inspect version info top compose:ps compose:logs image:ls container:ls volume:ls network:ls"), opaque),
    row("kubectl", "n= namespace= context=", ReadsFor("get describe logs top explain version config:view config:current-context"), opaque),
    row("gh", "R= X= H= f= F= q= t= p= repo= method= header= field= raw-field= jq= template= input=", ReadsIf(gh_reads), opaque),
    row("cargo rustc rustup java javac gcc cc clang make cmake tsc pytest ruff mypy eslint prettier", "+ -", ReadsIf(|call| (call.arguments.len() == 1 && call.has("V version")) || match call.name { "cargo" => call.starts_with_any("tree version search locate-project pkgid"), "rustup" => call.starts_with_any("show which toolchain:list target:list component:list"), _ => false }), runners::rustup),
    row("jj", "R= r= T= n= repository= revision= revisions= template= limit=", ReadsIf(|call| !call.has("tool config config-toml config-file") && call.starts_with_any("log status st diff show root version evolog op:log bookmark:list file:list file:show file:annotate config:list config:get workspace:list")), opaque),
    row("hg svn", "R= r= l=", ReadsIf(|call| !call.has("config o output diff-cmd") && call.starts_with_any("log status st diff info cat blame annotate summary root id ls list")), opaque),
    row("terraform tofu", "-", ReadsFor("version show output graph state:list state:show workspace:list workspace:show"), opaque),
    row("helm", "n= namespace=", ReadsFor("version list ls status get history show search env repo:list"), opaque),
    row("apt apt-cache dnf yum snap composer", "", ReadsFor("list show search info policy depends why outdated"), runners::perhaps),
    row("dpkg", "", ReadsIf(|call| call.has("l L s S list status")), opaque),
    row("ip", "-", ReadsIf(|call| !call.has("b batch") && (call.operands.len() == 1 || matches!(call.operand(1), "show" | "list"))), opaque),

    // Harm to the machine.
    row("mkfs mke2fs mkswap mkdosfs", "", DestroysIf(names_a_disk, DISK), opaque),
    row("wipefs", "", DestroysIf(|call| call.has("a all o offset") && !call.has("n no-act"), DISK), opaque),
    row("blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted", "", DestroysIf(changes_a_disk, DISK), opaque),
    row("cryptsetup nvme", "", DestroysIf(|call| call.starts_with_any("luksFormat luksErase erase format sanitize"), DISK), opaque),
    row("lvremove vgremove pvremove pvcreate", "", DestroysIf(always, DISK), opaque),
    row("zpool zfs", "", DestroysIf(|call| call.starts_with_any("destroy"), DISK), opaque),
    row("diskutil", "", DestroysIf(|call| call.starts_with_any("apfs:deleteContainer eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk reformat"), DISK), opaque),
    row("shutdown reboot halt poweroff", "", DestroysIf(|call| !call.has("c k"), POWER), opaque),
    row("init telinit", "", DestroysIf(|call| call.starts_with_any("0 6"), POWER), opaque),
    row("systemctl", "", ReadsFor("status show cat is-active is-enabled is-failed list-units list-unit-files list-timers"), wrappers::systemctl),
    row("kill", "+", DestroysIf(|call| call.arguments.len() > 1 && call.arguments.last().is_some_and(|last| last == "-1" || (last == "1" && call.has("9 K"))), "ends every process"), silent),
];

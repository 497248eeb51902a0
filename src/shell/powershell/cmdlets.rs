//! The cmdlets that we know, under their Windows aliases too, and how their parameters are bound.

use std::collections::BTreeMap;

use super::arguments::Word;
use super::value::{self, Item, Value};
use super::{Session, items};
use crate::shell::partial::{self, DOWNLOAD};
use crate::shell::{Means, Nature, is_among};

type Follow = fn(&mut Session, &Call) -> Value;

pub struct Cmdlet {
    names: &'static str,
    /// The parameters that take a value. Those before a `|` can also be given by position.
    parameters: &'static str,
    follow: Follow,
}

pub struct Call<'c> {
    pub name: &'c str,
    bound: BTreeMap<&'static str, Value>,
    /// The values that no parameter of the row takes.
    pub rest: Value,
    pub input: &'c [Item],
}

/// Any other parameter is taken to have a value.
const SWITCHES: &str = "recurse force append nonewline passthru whatif confirm verbose debug raw file directory noclobber \
    hidden container asbytestream wait usebasicparsing leaf parent leafbase extension resolve relative notypeinformation name";

#[rustfmt::skip]
static CMDLETS: &[Cmdlet] = &[
    row("set-content sc add-content ac clear-content clc", "path value | literalpath encoding include filter", items::set_content),
    row("out-file tee-object tee export-csv epcsv export-clixml", "filepath encoding | path literalpath inputobject variable", items::out_file),
    row("get-content gc cat type import-csv", "path | literalpath", items::get_content),
    row("new-item ni mkdir md", "path | name value itemtype type target", items::new_item),
    row("copy-item copy cp cpi move-item move mv mi", "path destination | literalpath include exclude filter", items::copy),
    row("rename-item ren rni", "path newname | literalpath", items::rename),
    row("remove-item rm del erase rd ri rmdir", "path | literalpath include exclude filter", items::remove),
    row("get-childitem gci ls dir", "path filter | literalpath include exclude", items::list),
    row("get-item gi resolve-path rvpa convert-path cvpa", "path | literalpath", items::get_item),
    row("set-location cd sl chdir push-location pushd pop-location popd", "path | literalpath", items::change_folder),
    row("get-location pwd gl", "|", |session, _| session.variable("$pwd")),
    row("join-path", "path childpath |", items::join),
    row("split-path", "path | literalpath", items::split),
    row("new-temporaryfile", "|", |session, _| vec![Item::File(session.machine.temporary_name() + ".tmp")]),
    row("write-output echo write", "| inputobject", |_, call| [call.get("inputobject"), &call.rest, call.input].concat()),
    row("set-variable sv new-variable nv", "name value |", set_variable),
    row("foreach-object foreach %", "| process begin end parallel", for_each),
    row("where-object where ?", "|", items::narrow),
    row("sort-object sort select-object select get-unique out-string", "property | expandproperty", select),
    row("invoke-expression iex", "command |", evaluate),
    row("invoke-command icm measure-command start-job", "scriptblock | computername", |session, call| session.run_blocks(call.get("scriptblock"), &value::unknown())),
    row("invoke-webrequest iwr invoke-restmethod irm", "uri | outfile", download),
    row("expand-archive", "path destinationpath |", unpack),
    row("new-object", "typename argumentlist |", |session, call| session.construct(&Item::of_type(&call.text("typename")), call.get("argumentlist"))),
    row("write-host write-error write-warning write-verbose write-debug write-information write-progress out-null out-host \
         start-sleep sleep set-strictmode clear-host cls", "|", |_, _| Vec::new()),
    row("test-path select-string sls measure-object measure group-object group compare-object compare diff format-table ft \
         format-list fl format-wide format-hex convertto-json convertfrom-json convertto-csv convertfrom-csv gcm gm gps ps gp gv \
         select-xml test-json join-string findstr where.exe tasklist", "|", inspect),
    row("format-volume clear-disk initialize-disk remove-partition", "|", |session, call| harm(session, call, "overwrites a disk")),
    row("stop-computer restart-computer", "|", |session, call| harm(session, call, "stops the machine")),
];

/// What follows `Get-` in the cmdlets that only look. Another module's might do anything.
const LOOKED_UP: &str = "acl alias ciminstance command computerinfo culture date eventlog executionpolicy filehash help history host itemproperty \
    itempropertyvalue job member module netadapter netipaddress nettcpconnection process psdrive random service timezone variable verb volume winevent wmiobject";
static GETTER: Cmdlet = row("", "|", inspect);

const fn row(names: &'static str, parameters: &'static str, follow: Follow) -> Cmdlet {
    Cmdlet { names, parameters, follow }
}

pub fn find(name: &str) -> Option<&'static Cmdlet> {
    let known = CMDLETS.iter().find(|row| is_among(row.names, name));
    known.or_else(|| {
        name.strip_prefix("get-").filter(|noun| is_among(LOOKED_UP, noun)).map(|_| &GETTER)
    })
}

impl Cmdlet {
    pub fn follow(
        &self,
        session: &mut Session,
        name: &str,
        words: Vec<Word>,
        input: &[Item],
    ) -> Value {
        let mut call = Call { name, bound: BTreeMap::new(), rest: Vec::new(), input };
        let mut unnamed = Vec::new();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let Word::Parameter(spelt, given) = word else {
                unnamed.extend(word.into_value());
                continue;
            };
            let start = spelt[1..].to_lowercase();
            // The last two are Unix's, for the systems where `rm` and `cp` are the real programs.
            let start = match start.as_str() {
                "lp" | "pspath" => "literalpath",
                "w" => "width",
                "rf" | "fr" => "recurse",
                "f" if is_among("rm cp mv", name) => "force",
                other => other,
            };
            let among = |names: &'static str| {
                names
                    .split(' ')
                    .find(|name| *name == start)
                    .or_else(|| names.split(' ').find(|name| name.starts_with(start)))
            };
            match (among(self.parameters), among(SWITCHES)) {
                (valued, Some(switch))
                    if valued.is_none() || (switch == start && valued != Some(switch)) =>
                {
                    if given.is_none_or(|given| value::truth(&given).unwrap_or(switch != "whatif"))
                    {
                        call.bound.insert(switch, Vec::new());
                    }
                }
                (valued, _) => {
                    let given = given
                        .or_else(|| {
                            words.next_if(|next| matches!(next, Word::Value(_)))?.into_value()
                        })
                        .unwrap_or_default();
                    match valued {
                        Some(name) => _ = call.bound.insert(name, given),
                        None if self.parameters == "|" => {
                            call.rest.extend(value::of(spelt).into_iter().chain(given));
                        }
                        None => {}
                    }
                }
            }
        }
        let mut unnamed = unnamed.into_iter();
        for name in self.parameters.split(' ').take_while(|name| *name != "|") {
            let is_named = call.has(name)
                || (matches!(name, "path" | "filepath")
                    && (call.has("literalpath") || call.has("path")));
            call.bound
                .extend((!is_named).then(|| unnamed.next()).flatten().map(|value| (name, value)));
        }
        call.rest.extend(unnamed.flatten());
        if call.has("whatif") { Vec::new() } else { (self.follow)(session, &call) }
    }
}

impl Call<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.bound.contains_key(name)
    }

    pub fn get(&self, name: &str) -> &[Item] {
        self.bound.get(name).map_or(&[], Vec::as_slice)
    }

    /// A parameter's value, or else what is piped in.
    pub fn or_input(&self, name: &str) -> &[Item] {
        self.bound.get(name).map_or(self.input, Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> String {
        value::text(self.get(name))
    }
}

/// Only looks, apart from what its script blocks do.
fn inspect(session: &mut Session, call: &Call) -> Value {
    session.run_blocks(&call.rest, &value::unknown());
    // Which of these are files depends on the cmdlet, so all are noted as places.
    session.paths(&call.rest, false);
    if matches!(call.name, "select-string" | "sls") && matches!(call.input, [Item::File(_), ..]) {
        // A match has the path of its file.
        return call
            .input
            .iter()
            .map(|file| Item::Table(vec![("path".to_owned(), vec![file.clone()])]))
            .collect();
    }
    let is_typed = call.input.iter().any(|item| matches!(item, Item::Text(_) | Item::Table(_)));
    if is_typed { value::unknown() } else { vec![Item::Printed(partial::unknown())] }
}

fn select(session: &mut Session, call: &Call) -> Value {
    session.run_blocks(call.get("property"), &value::unknown());
    if call.has("expandproperty") {
        super::methods::property(call.input, &call.text("expandproperty"))
    } else {
        call.input.to_vec()
    }
}

fn for_each(session: &mut Session, call: &Call) -> Value {
    let blocks =
        [call.get("begin"), call.get("process"), call.get("parallel"), &call.rest, call.get("end")]
            .concat();
    match &blocks[..] {
        [Item::Text(member)] if super::methods::is_property(member) => {
            super::methods::property(call.input, member)
        }
        [Item::Text(member), arguments @ ..] => {
            session.invoke(call.input, member, &[arguments.to_vec()])
        }
        _ => session.run_blocks(&blocks, call.input),
    }
}

fn set_variable(session: &mut Session, call: &Call) -> Value {
    session.variables.insert(call.text("name").to_lowercase(), call.or_input("value").to_vec());
    Vec::new()
}

fn evaluate(session: &mut Session, call: &Call) -> Value {
    let text = value::lines(call.or_input("command"));
    if text.starts_with(DOWNLOAD) {
        session.machine.runs_download();
    }
    if !partial::is_known(&text) {
        session.unknown_code(call.name);
    }
    if text.starts_with(partial::is_gap) { value::unknown() } else { session.run(&text) }
}

fn download(session: &mut Session, call: &Call) -> Value {
    session.unknown_code(call.name);
    session
        .paths(call.get("outfile"), false)
        .iter()
        .for_each(|path| session.machine.write(path, Means::Unauthored));
    vec![Item::Printed(DOWNLOAD.to_string())]
}

fn unpack(session: &mut Session, call: &Call) -> Value {
    let folder = session.paths(call.get("destinationpath"), false).pop();
    session.machine.fill_folder(folder.as_deref().unwrap_or("."));
    Vec::new()
}

fn harm(session: &mut Session, call: &Call, how: &'static str) -> Value {
    session.machine.starts(call.name, &[], Nature::Destructive(how));
    Vec::new()
}

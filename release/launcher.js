#!/usr/bin/env node
// Runs this platform's binary of the same name. Only typed commands come through here:
// `fable install` registers a copy of the binary itself as the hook.
"use strict";
const { spawn } = require("child_process");
const path = require("path");

const name = path.basename(__filename, ".js") + (process.platform === "win32" ? ".exe" : "");
const holder = `fable-gate-${process.platform}-${process.platform === "win32" ? "x64" : process.arch}`;

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`fable: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function locate() {
  try {
    return require.resolve(`${holder}/bin/${name}`);
  } catch {
    return fail(`the package ${holder} is missing. Install again without --omit=optional; if there is no such package, build fable from source.`);
  }
}

const child = spawn(locate(), process.argv.slice(2), { stdio: "inherit" });
// Ctrl-C reaches the child by itself.
process.on("SIGINT", () => {});
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(error.message));
child.on("exit", (code) => process.exit(code ?? 1));

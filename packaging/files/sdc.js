#!/usr/bin/env node
// Runs the sdc binary for this machine. Claude Code never runs this: `sdc install` gives it the binary.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { name, optionalDependencies } = require("../package.json");

function fail(message) {
  console.error(`sdc: ${message}`);
  process.exit(2);
}

function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const dependency = `${name}-${platform}`;
  if (!(dependency in optionalDependencies)) {
    fail(`there is no build for ${platform}. sdc runs on Linux, WSL and macOS, on x64 and arm64.`);
  }
  try {
    return require.resolve(`${dependency}/bin/sdc`);
  } catch {
    fail(`${dependency}, which holds the binary, is not installed. Install ${name} again with --include=optional.`);
  }
}

const binary = findBinary();
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });

for (const signal of ["SIGHUP", "SIGTERM"]) {
  process.on(signal, () => child.kill(signal));
}
for (const signal of ["SIGINT", "SIGQUIT"]) {
  process.on(signal, () => {
    // A terminal has sent it to the binary too.
    if (!isatty(0)) {
      child.kill(signal);
    }
  });
}
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  if (signal === null) {
    process.exit(code);
  }
  // End as the binary did. Node ignores some signals, and then the status has to say it.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});

// Builds dist/: the addon for this platform, and the JavaScript and types from lib/.
// DRIFT_WITNESS_PROFILE chooses cargo's profile, which is `release` by default.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const profile = process.env.DRIFT_WITNESS_PROFILE ?? "release";

const messages = execFileSync(
  "cargo",
  ["build", "--profile", profile, "--message-format", "json-render-diagnostics"],
  { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] },
);
const addon = messages
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .findLast((message) => message.target?.name === "drift_witness_node")
  .filenames.find((/** @type {string} */ name) => /\.(so|dylib|dll)$/.test(name));

rmSync("dist", { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc], { stdio: ["ignore", 2, 2] });
copyFileSync(addon, `dist/${process.platform}-${process.arch}.node`);

// Arguments, errors and modules, as users of node:fs expect them.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import whole, * as dw from "drift-witness";

import { kinds, sandbox } from "./support.mjs";

const require = createRequire(import.meta.url);
const needsUnix = { skip: process.platform === "win32" && "Windows has other names and errors" };

test("import and require give the same classes", () => {
  for (const [name, value] of Object.entries(require("drift-witness"))) {
    assert.equal(dw[name], value);
    assert.equal(whole[name], value);
  }
});

test("system errors have the code and path that node:fs gives", needsUnix, async (t) => {
  const box = sandbox(t, { "folder/file": "" });
  symlinkSync("loop", box.path("loop"));
  for (const name of ["missing", "folder", "loop"]) {
    const { code } = await readFile(box.path(name)).catch((error) => error);
    const error = await new dw.ReadSet(box.root).read(name).catch((error) => error);
    assert.ok(error instanceof dw.DriftWitnessError);
    assert.deepEqual([error.code, resolve(box.root, error.path)], [code, box.path(name)]);
    assert.match(error.stack, /manners\.test/);
  }
  assert.throws(() => new dw.ReadSet(box.path("missing")), { code: "ENOENT" });
});

test("a file URL or a Buffer is a file, whatever its name looks like", needsUnix, async (t) => {
  const box = sandbox(t, { "glob:*": "one", "é #%": "two" });
  const reads = new dw.ReadSet(box.root);
  assert.equal(await reads.read(Buffer.from("glob:*"), "utf8"), "one");
  assert.equal(await reads.read(pathToFileURL(box.path("é #%")), "utf8"), "two");
  await assert.rejects(reads.track("row:1"), /no source .* `row:`/);
});

test("content is any view of bytes, taken as it is at the call", async (t) => {
  const box = sandbox(t);
  const reads = new dw.ReadSet(box.root);
  const bytes = Buffer.from("..ab..");
  const writing = reads.write("view", new DataView(bytes.buffer, bytes.byteOffset + 2, 2));
  bytes.fill(0);
  await writing;
  await reads.write("hex", "ff00", "hex");
  await reads.write("empty", new Uint8Array());
  assert.deepEqual([box.get("view"), box.get("empty")], ["ab", ""]);
  assert.deepEqual([...readFileSync(box.path("hex"))], [255, 0]);
  assert.equal(await reads.read("hex", "base64"), "/wA=");
  assert.equal(await reads.readOptional("empty", "utf8"), "");
});

test("text keeps its BOM and line ends, and must be UTF-8", async (t) => {
  const large = Buffer.alloc(1 << 20, 255);
  const reads = new dw.ReadSet(sandbox(t, { saved: "\ufeffa\r\n", large }).root);
  assert.equal(await reads.read("saved", "utf8"), "\ufeffa\r\n");
  assert.deepEqual(await reads.read("large"), large);
  await assert.rejects(reads.read("large", "utf8"), { code: "EILSEQ" });
  await assert.rejects(reads.refresh("large", "utf8"), { code: "EILSEQ" });
});

test("a wrong argument rejects with its name, and changes nothing", async (t) => {
  const box = sandbox(t, { plan: "1" });
  const reads = new dw.ReadSet(box.root);
  await reads.read("plan");
  const calls = [
    ["path", () => reads.read(3)],
    ["path", () => reads.read(Buffer.from([255]))],
    ["content", () => reads.write("plan", undefined)],
    ["content", () => reads.write("plan", { text: "" })],
    ["content", () => reads.update("plan", () => {})],
    ["encoding", () => reads.write("plan", "", "utf9")],
    ["options.signal", () => reads.write("plan", "", { signal: new AbortController() })],
    ["subjects", () => reads.verifyOnly("plan")],
    ["first", () => reads.readLines("plan", { first: 0 })],
    ["other", () => reads.merge({})],
    ["witness", () => reads.insert(undefined)],
  ];
  for (const [name, call] of calls) {
    await assert.rejects(call, { code: "ERR_INVALID_ARG_TYPE", message: new RegExp(`"${name}"`) });
  }
  await assert.rejects(reads.verify({ trust: "blind" }), { code: "ERR_INVALID" });
  await assert.rejects(reads.read("a\0b"), dw.DriftWitnessError);
  assert.deepEqual([box.get("plan"), kinds(await reads.verify())], ["1", []]);
});

const { native } = require("../dist/native.js");

test("a panic is an exception", { skip: !native.panic && "it needs a debug build" }, async () => {
  const { run, runSync } = require("../dist/call.js");
  const expected = { code: "ERR_INTERNAL", message: /on purpose/ };
  await assert.rejects(run(native.panic()), expected);
  assert.throws(() => runSync(native.panic()), expected);
});

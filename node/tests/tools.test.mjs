import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { ReadSet, Tools } from "drift-witness";

import { kinds, lock, needsFlock, sandbox } from "./support.mjs";

const edit = (oldText, newText) => ({ path: "plan", edits: [{ oldText, newText }] });

test("the type ToolName lists the library's tools", () => {
  const types = readFileSync(new URL("../dist/tools.d.ts", import.meta.url), "utf8");
  const declared = /type ToolName = (.*);/
    .exec(types)[1]
    .split("|")
    .map((name) => JSON.parse(name));
  assert.deepEqual(
    declared.sort(),
    Tools.definitions()
      .map(({ name }) => name)
      .sort(),
  );
});

test("calls that are made together run in their order", async (t) => {
  const box = sandbox(t, { plan: "<0>\n" });
  const tools = new Tools(new ReadSet(box.root));
  const calls = [tools.call("read_text_file", '{"path": "plan"}')];
  for (let step = 0; step < 20; step++)
    calls.push(tools.call("edit_file", edit(`<${step}>`, `<${step + 1}>`)));
  assert.equal((await Promise.all(calls)).filter(({ written }) => written).length, 20);
  assert.equal(box.get("plan"), "<20>\n");
});

test("bad input is a reply, and verify gives its report", async (t) => {
  const box = sandbox(t, { plan: "line\n".repeat(1000) });
  const tools = new Tools(new ReadSet(box.root), { maxRead: 200 });
  for (const call of [["nope"], ["read_text_file", "{"], ["read_text_file", { path: "../x" }]]) {
    assert.equal((await tools.call(...call)).isError, true);
  }
  assert.ok((await tools.call("read_text_file", { path: "plan" })).text.length < 1000);
  box.put("plan", "theirs");
  const { isError, report } = await tools.verify();
  assert.deepEqual([isError, kinds(report)], [true, ["plan modified"]]);
});

test("an aborted call says that it wrote nothing, and later calls go on", needsFlock, async (t) => {
  const box = sandbox(t, { plan: "old\n" });
  const tools = new Tools(new ReadSet(box.root));
  await tools.call("read_text_file", { path: "plan" });
  const release = await lock(t, box.path("plan"));
  const options = { signal: AbortSignal.timeout(100) };
  const waiting = tools.call("edit_file", edit("old", "new"), options);
  await assert.rejects(tools.verify(options), { code: "ABORT_ERR" });
  assert.match((await waiting).text, /cancelled/);
  await release();
  assert.equal((await tools.call("edit_file", edit("old", "next"))).written, true);
});

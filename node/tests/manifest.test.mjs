import assert from "node:assert/strict";
import { test } from "node:test";

import { Manifest, Project, ReadSet } from "drift-witness";

import { kinds, sandbox } from "./support.mjs";

test("drift in an input makes stale what was derived from it", async (t) => {
  const box = sandbox(t, { notes: "1", summary: "s" });
  const project = await Project.init(box.root);
  const { manifest } = project;
  const reads = new ReadSet(box.root);
  await reads.read("notes");
  await manifest.derive("summary", reads);
  const plan = await manifest.plan({ site: ["summary", "./FREEZE"] });
  assert.deepEqual(plan.absentInputs, ["FREEZE"]);
  box.put("site", "");
  await plan.record();
  await assert.rejects(plan.record(), { code: "ERR_INVALID" });
  await project.scope("publish").track("site");
  manifest.staleSync().requireFresh();

  box.put("notes", "2");
  const { findings } = await manifest.stale();
  assert.deepEqual(
    findings.map(({ subject, chain }) => [subject, ...chain]),
    [
      ["summary", "notes"],
      ["site", "summary", "notes"],
    ],
  );
  assert.deepEqual(kinds(await manifest.staleAmong(["summary"])), ["summary modified"]);
  assert.deepEqual(await manifest.affected("notes"), ["summary", "site"]);
  assert.equal((await project.scope("publish").verify()).findings[0].cause, "notes");
  assert.equal((await manifest.graph()).nodes.at(-1).verdict, "drifted");
  assert.match(await manifest.draw("dot"), /^digraph/);
  assert.match(await manifest.draw("mermaid"), /^flowchart/);
  await manifest.underive("summary");
  (await manifest.stale()).requireFresh();
});

test("a value in memory can be derived, used and invalidated", async (t) => {
  const box = sandbox(t, { notes: "1" });
  const manifest = new Manifest(box.root);
  const [inputs, user] = [new ReadSet(box.root), new ReadSet(box.root)];
  await inputs.read("notes");
  await manifest.deriveValue("gist", "short", inputs);
  await user.insert(await manifest.adoptValue("gist", "short"));
  (await manifest.verify(user)).requireFresh();
  await manifest.invalidate("value:gist");
  assert.deepEqual(kinds(await manifest.verify(user)), ["value:gist invalidated"]);
});

test("a plan takes an input as a set read it", async (t) => {
  const box = sandbox(t, { notes: "1", summary: "s" });
  const [manifest, reads] = [new Manifest(box.root), new ReadSet(box.root)];
  await reads.read("notes");
  box.put("notes", "2");
  await (await manifest.plan(new Map([["summary", ["notes"]]]), { reads })).record();
  assert.deepEqual(kinds(await manifest.stale()), ["summary modified"]);
});

test("a pipeline records its values in one step, and finds its new documents", async (t) => {
  const box = sandbox(t, { "a.md": "1", "b.md": "2", "draft.md": "3" });
  const manifest = new Manifest(box.root);
  const fresh = await manifest.withoutOutput("*.md", { exclude: ["draft*"] });
  assert.deepEqual(fresh, ["a.md", "b.md"]);
  const plan = await manifest.plan(fresh.map((path) => [`value:${path}`, [path]]));
  await plan.record({ values: { "a.md": "one", "b.md": Buffer.from("two") } });
  assert.deepEqual(await manifest.outputs(), ["value:a.md", "value:b.md"]);
  assert.deepEqual(await manifest.withoutOutput("*.md"), ["draft.md"]);
  box.put("b.md", "changed");
  assert.deepEqual(kinds(await manifest.stale()), ["value:b.md modified"]);
  await manifest.underiveAll(await manifest.outputs());
  assert.deepEqual(await manifest.outputs(), []);
});

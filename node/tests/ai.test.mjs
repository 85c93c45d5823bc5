// The example agent, on the real AI SDK, with a scripted model.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MockLanguageModelV3 } from "ai/test";

import { work } from "../examples/ai-agent.mjs";
import { repository } from "./support.mjs";

/** Each turn gets the latest version that the model was given, and returns its calls. */
async function play(box, turns) {
  let results = [];
  const doGenerate = async ({ prompt }) => {
    const answers = prompt.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
    results = answers.map(({ output }) => output);
    const versions = results.flatMap(({ value }) => /version\W+(\w+)/i.exec(value)?.[1] ?? []);
    const calls = (turns.shift()?.(versions.at(-1)) ?? []).map(([toolName, input], index) => {
      const toolCallId = `${results.length + index}`;
      return { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) };
    });
    return {
      content: calls.length ? calls : [{ type: "text", text: "Done." }],
      finishReason: { unified: calls.length ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  };
  await work(new MockLanguageModelV3({ doGenerate }), box.root, "Scale up.");
  return { results, types: results.map(({ type }) => type) };
}

const FILES = { plan: "replicas = 2\n", limits: "most = 8\n" };
const read = (path) => ["read_text_file", { path }];
const write = (version) => ["write_file", { path: "plan", content: "replicas = 8\n", version }];
const commit = ["commit", { message: "Scale" }];

test("an ordinary run is not stopped", async (t) => {
  const box = repository(t, FILES);
  const { types } = await play(box, [
    () => [read("plan")],
    (version) => [write(version)],
    () => [commit],
  ]);
  assert.deepEqual(types, ["text", "text", "text"]);
  assert.equal(box.git("show", "HEAD:plan"), "replicas = 8");
});

test("a stale overwrite is stopped, and the model is shown the change", async (t) => {
  const box = repository(t, FILES);
  const overwrite = (version) => {
    box.put("plan", "replicas = 3\n");
    return [write(version)];
  };
  const { results, types } = await play(box, [() => [read("plan")], overwrite]);
  assert.deepEqual(types, ["text", "error-text"]);
  assert.match(results[1].value, /^Nothing was written[^]*replicas = 3/);
  assert.equal(box.get("plan"), "replicas = 3\n");
});

test("a write in the same turn as its read is stopped", async (t) => {
  const box = repository(t, FILES);
  const { types } = await play(box, [() => [read("plan"), write()]]);
  assert.deepEqual([types, box.get("plan")], [["text", "error-text"], FILES.plan]);
});

test("a stale commit is stopped until the change has been read", async (t) => {
  const box = repository(t, FILES);
  const { results, types } = await play(box, [
    () => [read("limits"), read("plan")],
    (version) => [write(version)],
    () => {
      box.put("limits", "most = 4\n");
      return [commit];
    },
    () => {
      assert.equal(box.git("log", "--format=%s"), "Start");
      return [read("limits")];
    },
    () => [commit],
  ]);
  assert.deepEqual(types.slice(3), ["error-text", "text", "text"]);
  assert.match(results[3].value, /limits/);
  assert.equal(box.git("log", "--format=%s"), "Scale\nStart");
});

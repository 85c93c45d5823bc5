import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { sandbox } from "./support.mjs";

const text = (url) => readFileSync(url, "utf8").replaceAll("\r\n", "\n");

test("the docs show the example, and what it prints", (t) => {
  const example = new URL("../examples/commit-gate.mjs", import.meta.url);
  const options = { cwd: sandbox(t).root, encoding: "utf8" };
  const printed = execFileSync(process.execPath, [fileURLToPath(example)], options);
  const docs = text(new URL("../../docs/node.md", import.meta.url));
  assert.ok(docs.includes("```js\n" + text(example) + "```"));
  assert.ok(docs.includes("```text\n" + printed + "```"), printed);
});

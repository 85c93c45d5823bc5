import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { test } from "node:test";

import { Project, ReadSet } from "drift-witness";

import { kinds, repository, sandbox } from "./support.mjs";

const { DRIFT_WITNESS_BINARY: binary, DRIFT_WITNESS_PYTHON: python } = process.env;

/** For each other front, how it tracks a file in a scope and how it verifies one. */
const fronts = {
  "the command": {
    skip: !binary && "DRIFT_WITNESS_BINARY is not set",
    track: (scope, path) => [binary, "--scope", scope, "track", path],
    verify: (scope) => [binary, "--scope", scope, "verify", "--json"],
  },
  Python: {
    skip: !python && "DRIFT_WITNESS_PYTHON is not set",
    track: (scope, path) => inPython("scope.track(sys.argv[2])", scope, path),
    verify: (scope) => inPython("print(json.dumps(scope.verify().to_dict()))", scope),
  },
};

function inPython(code, ...args) {
  const start =
    "import json, sys, drift_witness as dw; scope = dw.Project.discover().scope(sys.argv[1])";
  return [python, "-c", `${start}; ${code}`, ...args];
}

for (const [name, { skip, track, verify }] of Object.entries(fronts)) {
  test(`Node.js and ${name} verify each other's scopes`, { skip }, async (t) => {
    const box = repository(t, { plan: "1" });
    const project = await Project.around(box.root);
    const options = { cwd: tmpdir(), env: project.env(), encoding: "utf8" };
    const other = ([program, ...args]) => spawnSync(program, args, options);
    const verdicts = async () => [
      JSON.parse(other(verify("ours")).stdout).verdict,
      (await project.scope("theirs").verify()).freshness,
    ];
    await project.scope("ours").read("plan");
    assert.equal(other(track("theirs", box.path("plan"))).status, 0);
    assert.deepEqual(await verdicts(), ["fresh", "fresh"]);
    box.put("plan", "2");
    assert.deepEqual(await verdicts(), ["drifted", "drifted"]);
  });
}

test("scopes are listed, copied, saved by reference and pruned", async (t) => {
  const box = sandbox(t, { plan: "1" });
  assert.equal(await Project.around(box.root), null);
  const project = await Project.init(box.root);
  const saved = await project.scope("a").save();
  await Project.openSync(project.config).scope("a").track("plan");
  await project.copyScope("a", "b");
  box.put("plan", "2");
  const loaded = await ReadSet.load(saved);
  assert.deepEqual([loaded.scope, kinds(await loaded.verify())], ["a", ["plan modified"]]);

  const scopes = await (await Project.open(project.config)).scopes();
  assert.deepEqual(
    scopes.map(({ name, subjects }) => [name, subjects]),
    [
      ["a", 1],
      ["b", 1],
    ],
  );
  assert.ok(Math.abs(scopes[0].updated - Date.now()) < 3_600_000);
  assert.deepEqual(await project.pruneScopes(3_600_000), []);
  assert.equal((await project.pruneScopes(0)).length, 2);
});

test("the project is discovered from the working directory", async (t) => {
  const before = process.cwd();
  t.after(() => process.chdir(before));
  const box = repository(t, { "src/a": "" });
  process.chdir(box.path("src"));
  assert.deepEqual(
    [(await Project.discover()).root, Project.discoverSync().root],
    [box.root, box.root],
  );
});

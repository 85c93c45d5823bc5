// Aborts, updates and threads.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { EventEmitter, getEventListeners, once } from "node:events";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";

import { Http, ReadSet, update } from "drift-witness";

import { documents, lock, needsFlock, sandbox, serve } from "./support.mjs";

const ABORTED = { name: "AbortError", code: "ABORT_ERR" };
const entry = createRequire(import.meta.url).resolve("drift-witness");

/** A worker that runs `main(dw, data, port)`. */
function worker(main, data) {
  const source = `const { workerData, parentPort } = require("node:worker_threads");
    (${main})(require(${JSON.stringify(entry)}), workerData, parentPort);`;
  return new Worker(source, { eval: true, workerData: data });
}

test("a signal that is aborted already starts nothing, and none keeps a listener", async (t) => {
  const reads = new ReadSet(sandbox(t).root);
  const signal = AbortSignal.abort("why");
  await assert.rejects(reads.write("plan", "", { signal }), { ...ABORTED, cause: "why" });
  const unused = new AbortController().signal;
  assert.equal(await reads.readOptional("plan", { signal: unused }), null);
  assert.deepEqual(getEventListeners(unused, "abort"), []);
});

test("an aborted write that waited for a lock never lands", needsFlock, async (t) => {
  const box = sandbox(t, { plan: "old" });
  const reads = new ReadSet(box.root);
  await reads.read("plan");
  const release = await lock(t, box.path("plan"));
  await assert.rejects(reads.write("plan", "new", { signal: AbortSignal.timeout(100) }), ABORTED);
  await release();
  await sleep(100);
  assert.equal(box.get("plan"), "old");
});

test("writes that wait for locks leave node:fs its threads", needsFlock, async (t) => {
  const box = sandbox(t, { plan: "old" });
  const release = await lock(t, box.path("plan"));
  const writes = Array.from({ length: 8 }, () => update(box.path("plan"), (old) => `${old}.`));
  const others = Array.from({ length: 8 }, () => new ReadSet(box.root));
  others.forEach((reads) => reads.trackSync("plan"));
  const plain = Promise.allSettled(others.map((reads) => reads.write("plan", "old")));
  await sleep(50);
  assert.equal(await readFile(box.path("plan"), "utf8"), "old");
  await release();
  await Promise.all([...writes, plain]);
  assert.equal(box.get("plan"), "old........");
});

test("an aborted read does not wait for its server, and is not witnessed", async (t) => {
  const arrivals = new EventEmitter();
  const origin = await serve(t, (_, response) => arrivals.emit("request", response));
  const [reads, controller] = [new ReadSet(sandbox(t).root), new AbortController()];
  const reading = reads.read(`${origin}/slow`, { signal: controller.signal });
  const [response] = await once(arrivals, "request");
  controller.abort();
  await assert.rejects(reading, ABORTED);
  response.end("too late");
  await sleep(100);
  assert.deepEqual(await reads.subjects(), []);
});

test("an aborted request keeps no process alive", { timeout: 20_000 }, async (t) => {
  const origin = await serve(t, () => {});
  const script = `new (require(process.argv[1]).ReadSet)(".")
    .read(process.argv[2], { signal: AbortSignal.timeout(200) })
    .catch((error) => console.log(error.name))`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script, entry, origin]);
  assert.equal(stdout, "AbortError\n");
});

test("a write that is aborted on its way to a server reports that it landed", async (t) => {
  const [bodies, controller] = [new Map([["/flags", "old"]]), new AbortController()];
  const origin = await serve(t, (request, response) => {
    if (request.method === "PUT") controller.abort();
    documents(bodies)(request, response);
  });
  const reads = new ReadSet(sandbox(t).root);
  reads.attach(new Http({ enforces: { [origin]: { replace: true } } }));
  await reads.read(`${origin}/flags`);
  await reads.write(`${origin}/flags`, "new", { signal: controller.signal });
  assert.equal(String(bodies.get("/flags")), "new");
  (await reads.verify()).requireFresh();
});

test("a transform may await the library, throw, or be aborted", async (t) => {
  const box = sandbox(t, { step: "2" });
  const reads = new ReadSet(box.root);
  await reads.update("sum", async (old) => `${old}+${await reads.read("step")}`, "utf8");
  const mine = new RangeError("mine");
  await assert.rejects(
    reads.update("sum", () => Promise.reject(mine)),
    (error) => error === mine,
  );
  const signal = AbortSignal.timeout(50);
  await assert.rejects(
    reads.update("sum", () => new Promise(() => {}), { signal }),
    ABORTED,
  );
  assert.equal(box.get("sum"), "null+2");
});

test("workers that update one file lose nothing", async (t) => {
  const box = sandbox(t, { count: "0" });
  const count = async (dw, path) => {
    for (let step = 0; step < 25; step++) await dw.update(path, (old) => `${Number(old) + 1}`);
  };
  await Promise.all([0, 1, 2, 3].map(() => once(worker(count, box.path("count")), "exit")));
  assert.equal(box.get("count"), "100");
});

test("a worker can be ended in the middle of its calls", async (t) => {
  const box = sandbox(t, { plan: "old" });
  const arrivals = new EventEmitter();
  const url = await serve(t, (_, response) => arrivals.emit("request", response));
  const stall = (dw, { root, url }) => {
    const reads = new dw.ReadSet(root);
    reads.update("plan", () => reads.read(url));
  };
  const busy = worker(stall, { root: box.root, url });
  const [response] = await once(arrivals, "request");
  await busy.terminate();
  response.end("too late");
  await sleep(100);
  assert.equal(await new ReadSet(box.root).read("plan", "utf8"), "old");
});

test("a set crosses to a worker as a checkpoint, and its report comes back", async (t) => {
  const box = sandbox(t, { plan: "old" });
  const reads = new ReadSet(box.root);
  await reads.read("plan");
  box.put("plan", "new");
  const check = async (dw, json, port) =>
    port.postMessage(await dw.ReadSet.fromJSON(json).verify());
  const [report] = await once(worker(check, await reads.save()), "message");
  assert.deepEqual(report.findings, (await reads.verify()).findings);
  assert.equal(report.freshness, "drifted");
});

test("updates of many files at once do not take each other's freed inodes for aliases", async (t) => {
  const names = Array.from({ length: 700 }, (_, number) => `f${number}`);
  const box = sandbox(
    t,
    Object.fromEntries([...names.map((name) => [name, "old"]), ["next", "new"]]),
  );
  const reads = new ReadSet(box.root);
  await reads.refreshAll(names);
  await Promise.all(names.map((name) => reads.update(name, () => reads.read("next"))));
  (await reads.verify()).requireFresh();
});

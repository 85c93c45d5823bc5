import assert from "node:assert/strict";
import { test } from "node:test";

import { Git, Http, readFrom, ReadSet, Witness } from "drift-witness";

import { documents, kinds, repository, sandbox, serve } from "./support.mjs";

test("a commit is drift in git:HEAD", async (t) => {
  const box = repository(t);
  const reads = new ReadSet(box.root);
  await reads.track("git:HEAD");
  const git = new Git(box.root, { timeout: 20_000 });
  const loaded = Witness.fromJSON((await readFrom(git, "git:HEAD")).witness.toJSON());
  assert.equal((await loaded.verify()).freshness, "unknown");
  (await loaded.withSource(git).verify()).requireFresh();
  box.git("commit", "-q", "--allow-empty", "-m", "Next");
  assert.deepEqual(kinds(await reads.verify()), ["git:HEAD superseded"]);
});

test("a URL is read with no set-up, and written once its server has been probed", async (t) => {
  const bodies = new Map([["/flags", "old"]]);
  const url = new URL("/flags", await serve(t, documents(bodies)));
  const reads = new ReadSet(sandbox(t).root);
  assert.equal(await reads.read(url, "utf8"), "old");
  await assert.rejects(reads.write(url, "new"), { code: "ERR_UNENFORCED" });

  const http = new Http();
  assert.deepEqual((await http.probe(url)).preconditions, {
    create: true,
    replace: true,
    remove: true,
  });
  const probed = new ReadSet(reads.root);
  probed.attach(http);
  await probed.read(url);
  await probed.write(url, "new");
  assert.equal(String(bodies.get("/flags")), "new");
  assert.equal((await ReadSet.fromJSON(reads.toJSON()).verify()).freshness, "drifted");
});

test("the options of Http take effect, and a misspelled one is an error", async (t) => {
  const origin = await serve(t, ({ url, headers }, response) => {
    if (url !== "/slow") response.end(headers.authorization);
  });
  const headers = { [origin]: { Authorization: "dummy" } };
  assert.equal((await readFrom(new Http({ headers }), origin, "utf8")).content, "dummy");
  await assert.rejects(readFrom(new Http({ headers, maxBody: 2 }), origin), {
    code: "ERR_TOO_LARGE",
  });
  await assert.rejects(readFrom(new Http({ timeout: 50 }), `${origin}/slow`), {
    code: "ERR_TIMED_OUT",
  });
  assert.throws(() => new Http({ ca: "no certificate" }), { code: "ERR_INVALID" });
  assert.throws(() => new Http({ header: {} }), { code: "ERR_INVALID", message: /header/ });
});

test("an object is read from the endpoint that the environment names", async (t) => {
  const bodies = new Map([["/bucket/key", "old"]]);
  const endpoint = await serve(t, (request, response) => {
    response.setHeader("last-modified", new Date(0).toUTCString());
    response.setHeader("content-length", bodies.get(request.url).length);
    documents(bodies)(request, response);
  });
  for (const name of Object.keys(process.env))
    if (name.startsWith("AWS_")) delete process.env[name];
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ALLOW_HTTP: "true",
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
    AWS_EC2_METADATA_DISABLED: "true",
  });
  const reads = new ReadSet(sandbox(t).root);
  assert.equal(await reads.read("s3://bucket/key", "utf8"), "old");
  bodies.set("/bucket/key", "new");
  assert.equal((await reads.verify()).freshness, "drifted");
});

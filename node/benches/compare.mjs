// Times the package beside node:fs in one run, and prints a Markdown table.
//
//     npm ci && npm run build && node benches/compare.mjs [--tree FOLDER] [--scratch FOLDER]
//
// The tree is only read. Without one, 50,000 files of 6 KB are made in the scratch folder.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";

import { ReadSet } from "drift-witness";

const SAMPLE = 200;
const ROUNDS = 15;
const ROUND_MS = 50;
// A stamp earns trust once its file is three seconds old.
const SETTLING_MS = 3100;

/** @typedef {() => unknown} Work */

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
/** @param {number} ms */
const time = (ms) => (ms < 1 ? `${(ms * 1000).toFixed(0)} µs` : `${ms.toFixed(1)} ms`);

/** @param {Work} work */
async function round(work) {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() - start < ROUND_MS; calls++) await work();
  return (performance.now() - start) / calls;
}

/** @param {string} name @param {Work} ours @param {string} peer @param {Work} theirs */
async function row(name, ours, peer, theirs) {
  const [ourTimes, theirTimes] = /** @type {[number[], number[]]} */ ([[], []]);
  // The two take turns, so that a busy moment costs both.
  for (let turn = 0; turn <= ROUNDS; turn++) {
    ourTimes.push(await round(ours));
    theirTimes.push(await round(theirs));
  }
  const [our, their] = [median(ourTimes.slice(1)), median(theirTimes.slice(1))];
  const ratio = (their / our).toFixed(2);
  console.log(`| ${name} | ${time(our)} | ${peer} | ${time(their)} | ${ratio}x |`);
}

/** The longest time for which the event loop did not turn during `work`. @param {Work} work */
async function longestStall(work) {
  let [last, longest] = [performance.now(), 0];
  const tick = () => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
  };
  const timer = setInterval(tick, 1);
  await work();
  tick();
  clearInterval(timer);
  return longest;
}

/** @param {string} name @param {Work} work */
async function stalls(name, work) {
  const found = [];
  const start = performance.now();
  for (let turn = 0; turn < ROUNDS; turn++) found.push(await longestStall(work));
  const each = (performance.now() - start) / ROUNDS;
  console.log(`| ${name} | ${time(each)} | ${time(median(found))} | ${time(Math.max(...found))} |`);
}

/** @param {string} tree */
async function generate(tree) {
  for (let number = 0; number < 50_000; number++) {
    const folder = join(tree, String(number % 500));
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(join(folder, `${number}.txt`), `${number}\n`.padStart(60).repeat(100));
  }
  await sleep(SETTLING_MS);
}

/** @param {string} folder @returns {string[]} */
function filesIn(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === ".git" ? [] : filesIn(path);
    return entry.isFile() ? [path] : [];
  });
}

/** @param {string} tree */
async function compare(tree) {
  const files = filesIn(tree).sort();
  const step = files.length / SAMPLE;
  const sample = files.filter((_, index) => index % step < 1);
  const [few, all] = [new ReadSet(tree), new ReadSet(tree)];
  await few.refreshAll(sample);
  await all.refreshAll(files);

  const hash = () =>
    sample.map((path) => createHash("sha256").update(fs.readFileSync(path)).digest());
  const stat = () => sample.map((path) => fs.statSync(path));
  const verify = async () => (await few.verify()).requireFresh();
  const verifySync = () => few.verifySync().requireFresh();
  const { hashed } = (await few.verify()).work;
  console.log(
    `Node.js ${process.versions.node}, ${availableParallelism()} cores; ${hashed} of ${sample.length} files need a hash.\n`,
  );
  console.log("| Work | Time | Peer | Its time | Faster by |\n|---|---|---|---|---|");
  for (const [name, ours] of Object.entries({ verify, verifySync })) {
    await row(
      `\`${name}()\`, ${sample.length} files`,
      ours,
      "`readFileSync` and SHA-256 of each",
      hash,
    );
    await row(`\`${name}()\`, ${sample.length} files`, ours, "`statSync` of each", stat);
  }

  console.log(
    `\n| ${files.length} files | Time | Longest stall, median | Worst of ${ROUNDS} |\n|---|---|---|---|`,
  );
  await stalls("`verify()`", async () => (await all.verify()).requireFresh());
  await stalls("`verifySync()`", () => all.verifySync().requireFresh());
  await stalls("Idle, to show the timer's own step", () => sleep(50));
}

const { values } = parseArgs({
  options: { tree: { type: "string" }, scratch: { type: "string" } },
});
const scratch = fs.mkdtempSync(join(resolve(values.scratch ?? tmpdir()), "node-bench-"));
try {
  if (!values.tree) await generate(scratch);
  await compare(resolve(values.tree ?? scratch));
} finally {
  fs.rmSync(scratch, { recursive: true });
}

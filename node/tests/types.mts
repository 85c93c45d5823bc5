// Compiled and not run: the types that users rely on.

import { DriftWitnessError, read, ReadSet } from "drift-witness";
import type { Hunk } from "drift-witness";

const reads = new ReadSet(new URL(".", import.meta.url));
const signal = AbortSignal.timeout(1);

(await reads.read("a")) satisfies Buffer;
(await reads.read("a", { signal })) satisfies Buffer;
(await reads.read("a", "utf8")) satisfies string;
(await reads.readOptional("a", { encoding: "utf8", signal })) satisfies string | null;
(await reads.readLines("a", { first: 2 })) satisfies Buffer;
await reads.update("a", (old) => (old ?? "").toUpperCase(), "utf8");
await reads.update("a", (old) => old?.subarray(1) ?? "");
// @ts-expect-error: it may be absent
(await reads.readOptional("a")) satisfies Buffer;

const verdict = await (await read("a")).witness.verify();
if (verdict.kind === "modified") verdict.hunks satisfies readonly Hunk[];
if (verdict.freshness === "drifted") verdict.subject satisfies string;
// @ts-expect-error: only a modified file has hunks
void verdict.hunks;

await reads.write("a", "").catch((error: unknown) => {
  if (error instanceof DriftWitnessError && error.code === "ERR_REFUSED") void error.findings[0];
});

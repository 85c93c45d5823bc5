import { writeFile } from "node:fs/promises";
import { ReadSet } from "drift-witness";

await writeFile("plan.toml", "replicas = 2\n");

const reads = new ReadSet(".");
const plan = await reads.read("plan.toml", "utf8");
await reads.readOptional("FREEZE"); // absence is witnessed too
await reads.write("plan.toml", plan.replace("2", "3")); // compare-and-swap
(await reads.verify()).requireFresh(); // the set's own write is not drift

await writeFile("plan.toml", "replicas = 9\n"); // someone else's change
console.log((await reads.verify()).freshness);
await reads.write("plan.toml", plan).catch((error) => console.log(error.code, error.message));

// Both module systems get the same classes, so `instanceof` holds between them.
export * from "./index.js";
export * as default from "./index.js";

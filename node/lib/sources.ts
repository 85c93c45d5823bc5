import * as arg from "./arguments.js";
import { HANDLE } from "./arguments.js";
import type { Path } from "./arguments.js";
import { run, runSync } from "./call.js";
import { native } from "./native.js";
import type { Handle } from "./native.js";

/** Which conditions a server checks in one step with a write. */
export interface Preconditions {
  readonly create: boolean;
  readonly replace: boolean;
  readonly remove: boolean;
}

/** What a probe found out about a server. */
export interface Probe {
  readonly prefix: string;
  readonly preconditions: Preconditions;
  /** Why each of the others does not hold. */
  readonly reasons: readonly string[];
}

export interface GitOptions {
  /** The milliseconds that a read, a write or a whole check may take. The default is 30,000. */
  timeout?: number | undefined;
}

export interface HttpOptions extends GitOptions {
  /** For each origin, the headers that go to it and to no other. */
  headers?: Record<string, Record<string, string>> | undefined;
  /** Certificates in PEM, to trust beside the platform's. */
  ca?: string | Buffer | undefined;
  /** The most bytes that a body may have. The default is 1 GiB. */
  maxBody?: number | undefined;
  /** For each URL prefix, what its server enforces, which allows those writes. */
  enforces?: Record<string, Partial<Preconditions>> | undefined;
}

/** The refs of the repository that `folder` is in. A `ReadSet` has one for its root already. */
export class Git {
  /** @internal */
  readonly [HANDLE]: Handle<"source">;

  constructor(folder: Path, options: GitOptions = {}) {
    this[HANDLE] = runSync(native.gitNew(arg.path(folder), JSON.stringify(options)));
  }
}

/** URLs, with settings of your own. A `ReadSet` has one with the default settings already. */
export class Http {
  /** @internal */
  readonly [HANDLE]: Handle<"source">;
  readonly #http: Handle<"http">;

  constructor(options: HttpOptions = {}) {
    const settings = JSON.stringify({ ...options, ca: options.ca?.toString() });
    [this[HANDLE], this.#http] = runSync(native.httpNew(settings));
  }

  /** Races writes on a scratch name in the folder of `url`, and goes by the result from then on. */
  async probe(url: string | URL): Promise<Probe> {
    return run(native.httpProbe(this.#http, arg.url(url)));
  }
}

export type Source = Git | Http;

/** @internal */
export function sourceOf(source: Source): Handle<"source"> {
  if (source instanceof Git || source instanceof Http) return source[HANDLE];
  throw arg.wrongType("source", "an instance of Git or Http", source);
}
